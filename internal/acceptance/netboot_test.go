package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// This is the configuration of make demo-cluster.
func TestOneApplyBootsAClusterOverIPMIAndIPXE(t *testing.T) {
	t.Parallel()
	netboot, err := lab.StartNetboot(t.Context())
	require.NoError(t, err)
	t.Cleanup(netboot.Close)
	e := newEnvOn(t, "terraform", netboot.Ironic)
	e.Env, e.patience = append(e.Env, "HOME="+t.TempDir()), 10*time.Minute
	require.NoError(t, netboot.WriteCluster(e.Dir, e.proxy.URL))
	holdings := func() []string {
		held, err := netboot.Holdings(t.Context())
		require.NoError(t, err)
		return held
	}

	e.converge()
	require.Equal(t, []any{"web-1", "web-2", "web-3"}, e.output("registered"))
	require.Len(t, e.proxy.Requests(`/states/provision .*"active"`), 4, "three deploys and one retry")
	for i := 1; i <= 3; i++ {
		machine, mac := fmt.Sprint("metal-", i), fmt.Sprint("52:54:00:aa:00:0", i)
		page, err := netboot.Page(t.Context(), fmt.Sprint("192.0.2.1", i))
		require.NoError(t, err)
		require.Regexp(t, fmt.Sprintf(`^web-%d, Linux \S+ on %s, peers web-1=\S+,web-2=\S+,web-3=\S+$`, i, mac), page)
		require.Subset(t, holdings(), []string{"node " + machine + ": active, power on", "guest " + machine, "network provisioning",
			fmt.Sprint("BMC 127.0.0.1:623", i), fmt.Sprint("iPXE script 52-54-00-aa-00-0", i)})

		failures, err := netboot.Failures(t.Context(), machine)
		require.NoError(t, err)
		if machine == "metal-2" {
			require.Contains(t, fmt.Sprint(failures), "IPMI call failed: power on")
		} else {
			require.Empty(t, failures)
		}
	}

	e.destroy()
	require.Empty(t, holdings())
}
