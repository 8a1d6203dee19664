package acceptance

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

var (
	stopSharedLibvirt = func() {}
	sharedLibvirt     = sync.OnceValues(func() (*lab.Libvirt, error) {
		libvirt, err := lab.StartLibvirt(context.Background())
		if err == nil {
			stopSharedLibvirt = libvirt.Close
		}
		return libvirt, err
	})
)

// virtEnv is a workspace that has a libvirtd, and no Ironic.
type virtEnv struct {
	*env
	libvirt *lab.Libvirt
}

func newVirtEnv(t *testing.T) *virtEnv {
	t.Parallel()
	libvirt, err := sharedLibvirt()
	require.NoError(t, err)
	return newVirtEnvOn(t, chosenCLI(), libvirt)
}

func newVirtEnvOn(t *testing.T, cli string, libvirt *lab.Libvirt) *virtEnv {
	e := &virtEnv{newEnvOn(t, cli, nil), libvirt}
	e.Env = append(e.Env, "IRONIC_ENDPOINT=", "LIBVIRT_DEFAULT_URI="+libvirt.URI, "HOME="+t.TempDir())
	return e
}

// ownLibvirt is for a test that must see all that a hypervisor holds, or needs a second one.
func ownLibvirt(t *testing.T) *lab.Libvirt {
	libvirt, err := lab.StartLibvirt(t.Context())
	require.NoError(t, err)
	t.Cleanup(libvirt.Close)
	return libvirt
}

// virsh must succeed. NAME and MAC are expanded in its arguments.
func (e *virtEnv) virsh(args ...string) string {
	e.Helper()
	for i := range args {
		args[i] = e.expand(args[i])
	}
	out, err := e.libvirt.Virsh(e.Context(), args...)
	require.NoError(e, err)
	return out
}
