package offline_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
)

func read(t *testing.T, file string) string {
	text, err := os.ReadFile(filepath.Clean(file))
	require.NoError(t, err)
	return string(text)
}

// earlierFleet returns two deployed machines as the earlier provider stored them, and their configuration.
func earlierFleet(t *testing.T) (*offline.Workspace, string) {
	const dir = "../acceptance/testdata/earlier-provider/"
	return offline.New(t).Load(read(t, dir+"state.json")), strings.ReplaceAll(read(t, dir+"main.tf"), `"sim"`, `"ipmi"`)
}

func TestAnEarlierStateOpensAndMovesNoMachine(t *testing.T) {
	w, config := earlierFleet(t)
	plan := w.Plan(config).Harmless().Says("taken on trust")
	for _, index := range []string{"[0]", "[1]"} {
		plan.Does(offline.Update, "ironic_node_v1.master"+index)
		require.Equal(t, []any{}, plan.Changes["ironic_node_v1.master"+index].After["provision_route"])
		plan.Does(offline.NoOp, "ironic_allocation_v1.master"+index)
		plan.Does(offline.NoOp, "ironic_deployment.master"+index)
	}
}

func TestAMigrationSwitchesNoRunningMachineOff(t *testing.T) {
	w, config := earlierFleet(t)
	const address = "ironic_node_v1.master[0]"
	// As a refresh after the deploy has it.
	stored := strings.NewReplacer(`"power_state": "power off"`, `"power_state": "power on"`, `"provision_state": "available"`, `"provision_state": "active"`).
		Replace(string(w.State[address].Attributes))
	storedPower := regexp.MustCompile(`"target_power_state": *null`)
	require.Regexp(t, storedPower, stored)
	config = strings.Replace(config, "clean ", "target_power_state = \"power off\"\nclean ", 1)

	w.State[address].Attributes = []byte(storedPower.ReplaceAllString(stored, `"target_power_state": "power off"`))
	w.Plan(config).Harmless().Lacks("powered off")
	w.State[address].Attributes = []byte(storedPower.ReplaceAllString(stored, `"target_power_state": "power on"`))
	w.Plan(config).Harmless().Of(address).Says("powered off")
}

func TestANewImageOverAnEarlierStateWarnsOfAReinstall(t *testing.T) {
	w, config := earlierFleet(t)
	plan := w.Plan(strings.ReplaceAll(config, "os.qcow2", "new.qcow2"))
	for _, address := range []string{"ironic_deployment.master[0]", "ironic_deployment.master[1]"} {
		plan.Does(offline.Update, address).Of(address).Says("reinstalls")
	}
}

func TestDestroyingAnEarlierStateWarnsOfAnErase(t *testing.T) {
	w, _ := earlierFleet(t)
	plan := w.Plan()
	for _, address := range []string{"ironic_deployment.master[0]", "ironic_deployment.master[1]"} {
		plan.Does(offline.Delete, address).Of(address).Says("erases disks")
	}
}

func TestTheMovedBlocksOfTheMigrationGuideReplaceNothing(t *testing.T) {
	w, config := earlierFleet(t)
	guide := regexp.MustCompile("(?s)```terraform\n(.*?)```").FindAllStringSubmatch(read(t, "../../templates/guides/migration.md"), -1)
	deployments := strings.ReplaceAll(regexp.MustCompile(`(?s)resource "ironic_deployment".*`).FindString(config), "_v1", "")
	plan := w.Plan(block(`variable "bmc_password"`, `default = "test-password"`), guide[1][1], deployments).Harmless()
	require.Len(t, plan.Changes, 6)
	plan.Does(offline.Update, "ironic_node.master[0]").Does(offline.NoOp, "ironic_allocation.master[0]").Does(offline.NoOp, "ironic_deployment.master[0]")
}

func TestAnEarlierPortOpensAndMoves(t *testing.T) {
	w := offline.New(t).Load(`{"resources": [{"mode": "managed", "type": "ironic_port_v1", "name": "p", "instances": [{"schema_version": 0,
		"attributes": {"id": "7d1c1c57-0b0e-4a6b-8f0f-1f6a5f3b9c11", "node_uuid": "` + nodeUUID + `", "address": "52:54:00:00:00:01", "port_group_uuid": "",
		"physical_network": "", "pxe_enabled": null, "is_smart_nic": false, "local_link_connection": {}, "extra": null}}]}]}`)
	lines := []string{`node_uuid = "` + nodeUUID + `"`, `address = "52:54:00:00:00:01"`}
	w.Plan(resource("ironic_port_v1.p", lines)).IsEmpty()
	w.Plan(block("moved", "from = ironic_port_v1.p", "to = ironic_port.p"), resource("ironic_port.p", lines, `pxe_enabled = false`)).IsEmpty()
}
