package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// This is the configuration of make demo-cluster.
func TestOneApplyBootsAClusterOverIPMIAndIPXE(t *testing.T) {
	e, netboot := newNetbootEnv(t)
	require.NoError(t, netboot.WriteCluster(e.Dir, e.proxy.URL))

	e.converge()
	require.Equal(t, []any{"web-1", "web-2"}, e.output("registered"))
	require.Len(t, e.proxy.Requests(`/states/provision .*"active"`), 3, "two deploys and one retry")
	for i := 1; i <= 2; i++ {
		machine, mac := fmt.Sprint("metal-", i), fmt.Sprint("52:54:00:aa:00:0", i)
		page, err := netboot.Page(t.Context(), fmt.Sprint("192.0.2.1", i))
		require.NoError(t, err)
		require.Regexp(t, fmt.Sprintf(`^web-%d, image one on %s-root, MAC %s, peers web-1=\S+,web-2=\S+$`, i, machine, mac), page)
		require.Equal(t, []any{machine + "-root", machine + "-data"}, at(e.output("inspected_disks"), machine))
		require.Subset(t, holdings(t, netboot), []string{"node " + machine + ": active, power on", "guest " + machine, "network provisioning",
			"disk " + machine + "-root: 2 partitions", "disk " + machine + "-data: 0 partitions",
			fmt.Sprint("BMC 127.0.0.1:623", i)})

		failures, err := netboot.Failures(t.Context(), machine)
		require.NoError(t, err)
		if machine == "metal-2" {
			require.Contains(t, fmt.Sprint(failures), "IPMI call failed: power on")
		} else {
			require.Empty(t, failures)
		}
	}

	e.destroy()
	require.Empty(t, holdings(t, netboot))
}

func TestTheRamdiskInterfaceBootsAMachineAndWritesNoDisk(t *testing.T) {
	m := newMetal(t)
	boot := fmt.Sprintf(`instance_info = { kernel = "%s/vmlinuz", ramdisk = "%[1]s/initrd", kernel_append_params = %q }`,
		lab.NetbootURL, `console=ttyS0 quiet no_timer_check sshkey="`+m.netboot.PublicKey()+`"`)
	m.config(m.node(rootDisk, `deploy_interface = "ramdisk"`, `automated_clean = false`), deployment(boot))

	m.plan()
	require.Empty(t, m.applySaved(0))
	m.planIsEmpty()
	require.Equal(t, metalMAC, m.onMachine("cat /sys/class/net/eth0/address"))
	script := "iPXE script " + strings.ReplaceAll(metalMAC, ":", "-")
	require.Contains(t, holdings(t, m.netboot), script)

	m.destroy()
	require.NotContains(t, holdings(t, m.netboot), script)
}
