package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAHostLosesItsMarkerThoughTheConnectionBreaksAfterTeardown(t *testing.T) {
	v := newVirtEnv(t)
	// While the file exists, the next command ends its own connection.
	cut := filepath.Join(v.Dir, "cut")
	e := v.withSSHD(fmt.Sprintf(`ForceCommand if rm %s 2>/dev/null; then kill -9 $PPID; else exec $SSH_ORIGINAL_COMMAND; fi`, cut))
	e.onHosts("a", `setup = "true"`, `teardown = "touch `+cut+`"`).apply()
	markers := filepath.Join(e.libvirt.Dir, "home/.terraform-provider-ironic", e.name+",*")
	made, _ := filepath.Glob(markers)
	require.Len(t, made, 1)

	e.destroy()
	require.NoFileExists(t, cut)
	require.NoFileExists(t, made[0])
}

// marker is the path of a host's marker.
func (e *sshEnv) marker(member string) string {
	found, _ := filepath.Glob(filepath.Join(e.libvirt.Dir, "home/.terraform-provider-ironic", e.name+",web,"+member+",*"))
	require.Len(e, found, 1)
	return found[0]
}

func TestAHostThatWasTornDownGetsSetupWhenItIsTakenBack(t *testing.T) {
	e := newSSHEnv(t)
	// b leaves whole, and the apply is killed while c is leaving.
	scripts := strings.Join([]string{e.logs("setup", "$ROLE_PHASE"), `serial = 1`,
		fmt.Sprintf(`teardown = "cd %s; if [ $MEMBER_NAME = c ]; then touch waiting; sleep 600; fi"`, e.Dir)}, "\n")
	e.onHosts("abc", scripts).apply()
	e.ran("setup a bootstrap", "setup b join", "setup c join")
	run := e.onHosts("a", scripts).start("apply", "-auto-approve")
	require.Eventually(t, func() bool { _, err := os.Stat(filepath.Join(e.Dir, "waiting")); return err == nil }, 2*time.Minute, 100*time.Millisecond)
	run.kill()
	e.onHosts("abc", scripts).converge()
	e.ran("setup c update", "setup b join")

	const newer = `{"version": 2}`
	require.NoError(t, os.WriteFile(e.marker("a"), []byte(newer), 0o600))
	e.applyFails().says("a (failed): cannot read", "upgrade the provider")
	require.Equal(t, "failed", e.members("status")["a"])
	kept, _ := os.ReadFile(e.marker("a"))
	require.Equal(t, newer, string(kept))
}

func TestADestroyThatReachesNoMemberWarns(t *testing.T) {
	e := newSSHEnv(t)
	e.onHosts("a", e.logs("evict", ""), e.logs("teardown", "")).apply()
	e.host("a").Close()
	e.plan("-destroy").says("removes members with no script")
	e.apply("saved").says("has removed members with no script", "a was unreachable")
	require.NoFileExists(t, filepath.Join(e.Dir, "log"))
}
