package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// ansible runs a program of the real Ansible on the output "inventory".
func (e *env) ansible(program string, args ...string) []byte {
	require.NoError(e, e.Write("inventory.yaml", e.output("inventory").(string)))
	cmd := exec.CommandContext(e.Context(), program, append([]string{"-i", "inventory.yaml"}, args...)...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = e.Dir, &complaints
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8", "HOME=" + e.Dir, "ANSIBLE_INVENTORY_UNPARSED_FAILED=true"}
	out, err := cmd.Output()
	require.NoError(e, err, "%s%s", out, &complaints)
	require.Empty(e, complaints.String())
	return out
}

func TestAnsibleReadsTheInventory(t *testing.T) {
	e := newSSHEnv(t)
	roles, err := os.ReadFile("testdata/inventory.tf")
	require.NoError(t, err)
	e.host("dead").Close()
	e.config(e.provider(), string(roles)).apply("-var", fmt.Sprint("dead_port=", e.host("dead").Port))

	var listed lab.Object
	require.NoError(t, json.Unmarshal(e.ansible("ansible-inventory", "--list"), &listed))
	for path, expected := range map[string][]any{
		"all_nodes/children":      {"compute_nodes", "controller_nodes"},
		"controller_nodes/hosts":  {"controller-01.okd.kubeinit.local", "controller-02.okd.kubeinit.local"},
		"compute_nodes/hosts":     nil,
		"control/children":        {"infra_nodes"},
		"network/children":        {"infra_nodes"},
		"monitoring/children":     {"infra_nodes"},
		"compute/children":        {"hyper_visor_nodes"},
		"storage/children":        {"hyper_visor_nodes", "infra_nodes"},
		"infra_nodes/hosts":       {"aio"},
		"hyper_visor_nodes/hosts": {"aio"},
		"broken_nodes/hosts":      {"down"},
		"degraded/hosts":          {"down"},
	} {
		require.ElementsMatch(t, expected, at(listed, path), path)
	}
	require.Equal(t, lab.Object{"os": "coreos"}, at(listed, "_meta/hostvars/controller-01.okd.kubeinit.local"))
	require.Subset(t, at(listed, "_meta/hostvars/aio"), lab.Object{"ansible_host": "192.0.2.5", "ansible_port": 2222.0, "mode": "0644", "switch": "no", "rack": "r1"})

	e.ansible("ansible", "aio", "-m", "copy", "-c", "local", "-a", `{"content": "{{ awkward }}", "dest": "`+e.Dir+`/got"}`)
	got, _ := os.ReadFile(filepath.Join(e.Dir, "got"))
	require.Equal(t, "it's \"$(id)\": {{ 6 * 7 }}\n- é # too", string(got))
}
