package acceptance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestOneOfTwoConductorsDiesDuringTheDeploys(t *testing.T) {
	const size = 5
	e := ownIronic(t, lab.IronicOptions{Conductors: 2})
	nodes := block(`resource "ironic_node" "n"`, `count = 5`, `name = "NAME-${count.index}"`, `driver = "sim"`, `driver_info = { sim_deploy_delay = 8 }`)
	single := deployment(`node_uuid = ironic_node.n[0].id`)
	members := role(`size = 4`, pool(`resource_class = null`, `candidate_nodes = slice(ironic_node.n[*].id, 1, 5)`, `max_attempts = 2`))
	apply := e.config(nodes, single, members).start("apply", "-auto-approve")
	for i := range size {
		e.node(i).until(func(node lab.Object) bool { return at(node, deploys) != nil })
	}
	// The hash ring decides who has which node: the one to die is one that is at work.
	var victim string
	for _, node := range e.do(http.MethodGet, "nodes/detail?provision_state=deploying", nil)["nodes"].([]any) {
		victim, _ = at(node, "reservation").(string)
	}
	require.NotEmpty(t, victim)
	e.ironic.KillConductor(victim)
	cutShort := map[any]bool{}
	for _, node := range e.do(http.MethodGet, "nodes/detail?provision_state=deploying", nil)["nodes"].([]any) {
		cutShort[at(node, "name")] = at(node, "reservation") == victim
	}

	apply.exits(0)
	e.planIsEmpty()
	repeated := 0
	for i := range size {
		if m := e.node(i); cutShort[m.name] {
			m.has(state, "active", cleans, 1, deploys, 2)
			repeated++
		} else {
			m.has(state, "active", cleans, 1, deploys, 1)
		}
	}
	require.Positive(t, repeated)
}
