package acceptance

import (
	"fmt"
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

func TestNothingIsDestroyedForAVolumeThatCannotBeMade(t *testing.T) {
	e := newHypervisor(t)
	require.NoError(t, e.Write("os.img", strings.Repeat("x", 1<<20)))
	require.NoError(t, exec.CommandContext(t.Context(), "qemu-img", "create", "-f", "qcow2", e.Dir+"/large.qcow2", "2G").Run())
	configure := func(base string, disk ...string) *env {
		return e.config(e.pool(), e.volume("base", base), e.volume("disk", append(disk, overlaysIt)...), e.domain(noPatience, isOff, onTheDisk))
	}
	configure(source("os.img"), "size_gib = 1").apply()
	e.virsh("vol-create-as NAME theirs 1M")
	before := e.state()
	refused := func(reason string, args ...string) {
		t.Helper()
		e.applyFails(args...).says("was not destroyed, because its replacement cannot be made", reason).lacks("Destruction complete")
		require.Equal(t, before, e.state())
	}

	configure(source("missing.img"), "size_gib = 1").plan().says("Volume base: its replacement cannot be made", "missing.img")
	refused("missing.img", "saved")
	for reason, change := range map[string][]string{
		"less than the 2 GiB of its base": {source("large.qcow2"), "size_gib = 1"},
		"is a qcow2 image":                {source("large.qcow2") + "\nformat = \"raw\""},
		"the checksum of large.qcow2":     {source("large.qcow2") + "\nsource_checksum = \"" + strings.Repeat("0", 64) + `"`},
		`there is no pool "missing"`:      {source("os.img"), `pool = "missing"`},
		"terraform import":                {source("os.img"), `name = "theirs"`},
	} {
		configure(change[0], change[1:]...)
		refused(reason)
	}
	require.NoError(t, os.Remove(e.Dir+"/os.img"))
	configure(source("os.img"), "size_gib = 1")
	refused("os.img", "-replace=ironic_libvirt_volume.base")

	// A pool that the same apply makes is not missing, and nothing here blocks a destroy.
	second := strings.Replace(e.pool(`name = "second"`, fmt.Sprintf("path = %q", e.libvirt.Dir+"/second")), `"p"`, `"second"`, 1)
	e.config(second, e.pool(), e.volume("base", source("os.img")), e.volume("disk", overlaysIt, "pool = ironic_libvirt_pool.second.name"),
		e.domain(noPatience, isOff, onTheDisk)).apply().says("3 added, 0 changed, 2 destroyed").lacks("cannot be made")
	e.virsh("vol-delete --pool NAME theirs")
	configure(source("missing.img"))
	e.destroyAll()
}

func TestADomainIsNotDestroyedForOneThatCannotBeMade(t *testing.T) {
	e := newHypervisor(t)
	e.config(e.domain(noPatience)).apply()
	e.defineByHand("define", `<domain type='qemu'><name>theirs</name><memory>65536</memory><os><type>hvm</type></os></domain>`)
	process := e.virshEach("domuuid NAME; domid NAME")
	for reason, lines := range map[string][]string{
		`machine "q53"`:       {`machine = "q53"`},
		"a vcpu of at most":   {`machine = "pc"`, "vcpu = 4000"},
		"terraform import":    {`name = "theirs"`},
		"volume /missing/vda": {`name = "new"`, `disks = [{ volume_id = "/missing/vda" }]`},
		"network missing":     {`name = "new"`, `network_interfaces = [{ network = "missing" }]`},
	} {
		e.config(e.domain(append(lines, noPatience)...)).applyFails().says("was not destroyed, because its replacement cannot be made", reason)
		require.Equal(t, process, e.virshEach("domuuid NAME; domid NAME"))
	}
	e.config(e.network(), e.domain(noPatience, `name = "new"`, `firmware = "uefi"`, card())).apply().says("2 added, 0 changed, 1 destroyed")
}

func TestAnotherSpellingOfAVolumeOrADomainIsNoChange(t *testing.T) {
	e := newHypervisor(t)
	require.NoError(t, e.Write("os.img", "image"))
	configure := func(image, base, metaData string, vcpu int) *env {
		return e.config(e.pool(), e.volume("base", source(image)), e.volume("disk", "base_volume_id = "+base),
			e.domain(noPatience, onTheDisk, fmt.Sprintf("vcpu = %d\ncloud_init = { user_data_wo = \"#cloud-config\", meta_data = %q }", vcpu, metaData)))
	}
	configure("./os.img", "ironic_libvirt_volume.base.id", `{"a":1,"b":2}`, 1).apply()
	files := e.filesInPool()
	const respelt = "{\r\n  \"b\": 2,\r\n  \"a\": 1\r\n}\r\n"
	configure("file://"+e.Dir+"/os.img", `"/${ironic_libvirt_volume.base.id}"`, respelt, 1).planIsEmpty()
	// Beside another change, the guest keeps the seed that it has.
	configure(e.Dir+"/os.img", "ironic_libvirt_volume.base.id", respelt, 2).converge().says("Changed: vcpu.", "0 added, 1 changed")
	require.Equal(t, files, e.filesInPool())
}

func TestAProtectedVolumeOutlivesEveryWayToEraseIt(t *testing.T) {
	e := newHypervisor(t)
	configure := func(lines ...string) *env {
		return e.config(e.pool(), e.volume("disk", append(lines, "size_gib = 1")...), e.domain(noPatience, isOff, onTheDisk))
	}
	const refusal = "Volume disk has deletion_protection"
	configure("deletion_protection = true").apply()
	before := e.state()
	e.applyFails("-destroy").says(refusal)
	e.applyFails("-replace=" + theDisk).says(refusal)
	configure(`name = "new"`).applyFails().says(refusal)
	require.Equal(t, before, e.state())

	configure("deletion_protection = true").run(0, "taint", theDisk)
	e.applyFails().says(refusal)
	require.Equal(t, []string{"disk"}, e.filesInPool())
	e.run(0, "untaint", theDisk)

	// A volume that is gone has nothing left to protect.
	e.virsh("vol-delete", e.inPool("disk"))
	configure("deletion_protection = true").converge().lacks(refusal)
	configure().converge()
	e.destroyAll()
}

// An ephemeral value is the one input that can be known in the saved plan, and still differ in its apply.
func TestAnApplyRestartsNoGuestThatItsSavedPlanLeftRunning(t *testing.T) {
	e := newHypervisor(t)
	configure := func(line string) *env {
		return e.config(block(`variable "ignition"`, "ephemeral = true"), e.pool(),
			e.domain(noPatience, line, "seed_pool = "+thePool+".name", "ignition_wo = var.ignition"))
	}
	configure("").apply("-var=ignition={}")
	process := e.virshEach("domuuid NAME; domid NAME")
	configure("autostart = true").plan("-var=ignition={}").lacks("restarts")
	e.applyFails("-var=ignition=", "saved").says("may_restart")
	require.Equal(t, process, e.virshEach("domuuid NAME; domid NAME"))
}
