package offline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
)

// storedNode is node() as a finished apply has left it.
func storedNode(t *testing.T, state string, lines ...string) *offline.Workspace {
	return offline.New(t).Store(theNode, storedNodeAttributes(state, lines...), nil)
}

func storedNodeAttributes(state string, lines ...string) string {
	attributes := withDefaults(lines, `id = "`+nodeUUID+`"`, `name = "m1"`, `driver = "ipmi"`, `provision_state = "`+state+`"`,
		`target_state = "`+state+`"`, `on_failure = "error"`, `max_attempts = 3`, `inspect = false`, `allow_undeploy = false`,
		`claim_id = "token"`, `incomplete = false`, `provision_route = []`)
	return strings.Join(attributes, "\n")
}

func TestANewNodeShowsItsRouteAndWarnsOfCleaning(t *testing.T) {
	plan := offline.New(t).Plan(node()).Does(offline.Create, theNode).Says("Node m1", "erases disks")
	require.Subset(t, plan.Changes[theNode].After["provision_route"], []any{"manageable", "cleaning", "available"})
	require.Equal(t, offline.Unknown, plan.Changes[theNode].After["id"])
}

func TestAnUnknownTargetStateWarnsOfCleaning(t *testing.T) {
	w := storedNode(t, "manageable")
	w.Plan(node(`target_state = "manageable"`)).Harmless().IsEmpty()
	plan := w.Plan(node(`target_state = unknown`)).Does(offline.Update, theNode).Says("erases disks")
	require.Equal(t, offline.Unknown, plan.Changes[theNode].After["provision_route"])
}

func TestTheReplacementOfATaintedNodeWarnsOfCleaning(t *testing.T) {
	w := storedNode(t, "available")
	w.PlanReplacing(theNode, node()).Does(offline.Replace, theNode)
	w.Taint(theNode).Plan(node()).Does(offline.Replace, theNode).Says("erases disks")
}

func TestAskingForEnrollAgainIsAPlanError(t *testing.T) {
	storedNode(t, "manageable").Plan(node(`target_state = "enroll"`)).FailsOn("target_state", `"manageable" or "available"`)
}

func TestTheAnsibleInventoryRefusesTwoValuesForOneHost(t *testing.T) {
	inventory := func(secondRack string) (any, error) {
		return offline.New(t).Eval(`provider::ironic::ansible_inventory([for name, rack in { a = "r1", b = "` + secondRack + `" } : {
			name = name, groups = [], members = { h = { fqdn = "h.lab", address = "192.0.2.5", port = 22, status = "ready", vars = { rack = rack } } }
		}])`)
	}
	text, err := inventory("r1")
	require.NoError(t, err)
	require.Contains(t, text, `ansible_host: "192.0.2.5"`)
	_, err = inventory("r2")
	require.ErrorContains(t, err, "rack")
}
