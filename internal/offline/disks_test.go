package offline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
)

const theDeployment = "ironic_deployment.d"

// runningNode is the snapshot of an active node that was installed under a hint.
func runningNode(hint disks.Hint) plan.Snapshot {
	return plan.Snapshot{
		UUID: nodeUUID, Name: "m1", Instance: "instance", Node: provision.Node{State: provision.Active, WasActive: true, Claimed: true},
		Disks: disks.Node{Hint: hint, Installed: disks.Root{Hint: hint}},
	}
}

// storeDeployment stores deployment() as a finished apply has left it. Given a snapshot, the node runs something else.
func storeDeployment(w *offline.Workspace, seen *plan.Snapshot, lines ...string) *offline.Workspace {
	var private map[string]any
	if seen != nil {
		private = map[string]any{"deployment": seen}
	}
	return w.Store(theDeployment, strings.Join(withDefaults(lines, `id = "`+nodeUUID+`"`, `node_uuid = "`+nodeUUID+`"`, anImage,
		`provision_state = "active"`, `instance_uuid = "instance"`, `max_attempts = 3`, `retry_via = "redeploy"`, `on_failure = "keep"`,
		`on_change = "rebuild"`, `adopt = false`, `claim_id = "token"`, `incomplete = false`), "\n"), private)
}

// flags lists the may_ attributes that a plan leaves unknown.
func flags(result offline.Result, address string) (set []string) {
	for _, name := range []string{"may_erase_disks", "may_reinstall", "may_lose_data"} {
		if result.Changes[address].After[name] == offline.Unknown {
			set = append(set, name)
		}
	}
	return set
}

func TestARebuildSaysWhatIsKnownOfTheOtherDisks(t *testing.T) {
	pinned := storeDeployment(offline.New(t), new(runningNode(`{"serial":"root"}`)))
	kept := pinned.Plan(deployment()).Says("Node m1: this plan reinstalls it", "Other disks are kept").Lacks("erases disks")
	require.Equal(t, []string{"may_reinstall", "may_lose_data"}, flags(kept, theDeployment))

	for _, step := range []string{`interface = "raid", step = "apply_configuration"`, `interface = "deploy", step = "our_own"`} {
		erases := pinned.Plan(deployment(`deploy_steps = [{ `+step+`, priority = 95 }]`)).
			Says("Node m1: this plan reinstalls it, and erases disks", "from deploy_steps").Lacks("Other disks are kept")
		require.Equal(t, []string{"may_erase_disks", "may_reinstall", "may_lose_data"}, flags(erases, theDeployment))
	}

	storeDeployment(offline.New(t), new(runningNode(disks.NoHint))).Plan(deployment()).
		Says("smallest disk of 4 GiB or more", `root_device = { serial = "..." }`).Lacks("Other disks are kept", "erases disks")
}

func TestADestroyTellsLostFromSecurelyErased(t *testing.T) {
	storeDeployment(offline.New(t), new(runningNode(disks.NoHint))).Plan().
		Says("Node m1: this plan erases disks", "all data on the machine is lost", "can still be read from the raw disks")
}

func TestAReplacedDeploymentShowsItsUndeployInItsAttributes(t *testing.T) {
	replaced := storeDeployment(offline.New(t), new(runningNode(disks.NoHint))).PlanReplacing(theDeployment, deployment())
	require.Equal(t, []string{"may_erase_disks", "may_reinstall", "may_lose_data"}, flags(replaced, theDeployment))
}

func TestADeploymentOnAnUnknownNodeWarnsOfCleaning(t *testing.T) {
	result := offline.New(t).Plan(deployment(`node_uuid = unknown`))
	require.Contains(t, result.Diagnostics[0].Summary, "erases disks")
	require.Contains(t, result.Diagnostics[0].Summary, "reinstalls")
}

func TestOtherLineEndsInUserDataAreNoChange(t *testing.T) {
	w := storeDeployment(offline.New(t), nil, `user_data = "#cloud-config\nhostname: a\n"`)
	w.Plan(deployment(`user_data = "#cloud-config\r\nhostname: a\r\n"`)).Harmless().IsEmpty()
	w.Plan(deployment(`user_data = "#cloud-config\r\nhostname: b\r\n"`)).Says("reinstalls")
}

func TestDeletionProtectionRefusesEveryWayOfDestroyingADeployment(t *testing.T) {
	const protected, refusal = `deletion_protection = true`, "The deployment on node m1 has deletion_protection"
	w := storeDeployment(offline.New(t), new(runningNode(disks.NoHint)), protected)
	w.Plan().Fails(refusal)
	w.PlanReplacing(theDeployment, deployment(protected)).Fails(refusal)
	w.PlanReplacing(theDeployment, deployment(`deletion_protection = false`)).Fails(refusal)
	w.Plan(deployment(`on_change = "replace"`)).Fails(refusal)
	w.Plan(deployment(`node_uuid = unknown`)).Fails(refusal)
	w.Plan(deployment(`deletion_protection = false`)).Does(offline.Update, theDeployment)
}

func TestGivingARunningNodeAnotherMachinesIdentityIsAnnounced(t *testing.T) {
	machine := func(name, bmc, mac string) []string {
		return []string{`name = "` + name + `"`, `driver_info = { ipmi_address = "` + bmc + `" }`, `ports = [{ address = "52:54:00:00:00:` + mac + `" }]`}
	}
	w := storedNode(t, "active", append(machine("m1", "192.0.2.1", "01"), `target_state = "available"`)...)
	w.Plan(node(machine("m2", "192.0.2.2", "02")...)).Says("Node m1 may be given another machine's identity", "its name and its BMC and its MACs", "for_each")
	w.Plan(node(machine("renamed", "192.0.2.1", "01")...)).Lacks("identity")
	w.Plan(node(machine("m1", "192.0.2.1", "03")...)).Lacks("identity")
}

func TestOnlyAMachineThatMayHoldDataCountsAsLosingIt(t *testing.T) {
	require.Contains(t, flags(offline.New(t).Plan(node()), theNode), "may_lose_data", "a new node may be a running machine")
	require.Contains(t, flags(storedNode(t, "manageable").Plan(node()), theNode), "may_lose_data")

	const target = `target_state = "available"`
	require.Contains(t, flags(storedNode(t, "manageable", target, `retired = true`).Plan(node(`retired = false`)), theNode), "may_lose_data", "no plan has cleaned it yet")
	uncleaned := storedNode(t, "available", `automated_clean = false`).Plan(node(`automated_clean = false`), deployment())
	require.Contains(t, flags(uncleaned, theDeployment), "may_lose_data")

	tried := map[string]any{"name": "m1", "node": provision.Node{State: provision.Enroll}, "given_up": true}
	w := offline.New(t).Store(theNode, storedNodeAttributes("enroll", target), map[string]any{"node": tried})
	deadBMC := w.Plan(node(), deployment()).Says("erases disks")
	require.Equal(t, []string{"may_erase_disks"}, flags(deadBMC, theNode))
	require.Equal(t, []string{"may_reinstall"}, flags(deadBMC, theDeployment))
}
