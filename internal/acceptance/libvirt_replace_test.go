package acceptance

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAVolumeThatSomeoneHasSwappedIsTheirs(t *testing.T) {
	e := newHypervisor(t)
	const raw = `format = "raw"`
	e.config(e.pool(), e.volume("format", "size_gib = 1"), e.volume("smaller", "size_gib = 1"), e.volume("overlay", "size_gib = 1"),
		e.volume("image", raw, "size_gib = 0.001"), e.volume("unlisted", raw, "size_gib = 0.001"), e.volume("grown", "size_gib = 1")).apply()
	for _, theirs := range []string{
		"format 2G --format raw --allocation 0", "smaller 8M --format qcow2", "image 3G --format qcow2",
		"overlay 2G --format qcow2 --backing-vol format --backing-vol-format raw",
	} {
		e.virshEach("vol-delete --pool NAME " + strings.Fields(theirs)[0] + "; vol-create-as NAME " + theirs)
	}
	e.virsh("vol-resize", e.inPool("grown"), "2G")
	require.NoError(t, os.Remove(e.inPool("unlisted")))
	require.NoError(t, exec.CommandContext(t.Context(), "qemu-img", "create", "-f", "qcow2", e.inPool("unlisted"), "1G").Run())

	theirs := []string{"format", "image", "overlay", "smaller", "unlisted"}
	refreshed := e.planIsEmpty().lacks("Volume grown has been")
	planned := e.plan("-destroy").says("Volume grown: this plan erases disks")
	for _, name := range theirs {
		refreshed.says("Volume " + name + " has been taken over")
		planned.lacks("Volume " + name + ": this plan erases disks")
	}
	e.apply("saved")
	require.Equal(t, theirs, e.filesInPool())

	// An import makes it this workspace's.
	e.config(e.pool()).apply()
	e.config(e.pool(), e.volume("format", "size_gib = 2"), block("import", "to = ironic_libvirt_volume.format", `id = "NAME/format"`)).apply()
	e.planIsEmpty().lacks("taken over")
}
