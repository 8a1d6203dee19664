package acceptance

import (
	"fmt"
	"path/filepath"
	"testing"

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
