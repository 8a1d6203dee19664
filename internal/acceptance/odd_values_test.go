package acceptance

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestSixStarsAreTextWhereIronicMasksNothing(t *testing.T) {
	e := newEnv(t)
	configure := func(note string) *env {
		return e.config(node(`target_state = "enroll"`, `extra = { note = "`+note+`" }`), port(onNode, `address = "MAC:01"`, `extra = { note = "`+note+`" }`))
	}
	configure("plain").apply()
	configure("******").converge()
	e.has("extra/note", "******")
	require.Equal(t, "******", at(e.macs("01")["01"], "extra/note"))
}

func TestANodeWithInfinityOrANewerMarkerBlocksNoOther(t *testing.T) {
	e := ownIronic(t, lab.IronicOptions{})
	for _, name := range []string{"plain", "infinite", "newer"} {
		e.do(http.MethodPost, "nodes", lab.Object{"name": e.name + "-" + name, "driver": "sim", "resource_class": e.name})
	}
	e.machine("newer").set("extra/terraform_ironic_node", lab.Object{"version": 2})
	// The operator's client cannot read the answer to this.
	_, _ = e.ironic.Do(e.Context(), http.MethodPatch, "nodes/"+e.name+"-infinite", []lab.Object{{"op": "add", "path": "/extra/n", "value": json.Number("1e999")}})

	e.config(block(`data "ironic_nodes" "all"`, inClass), block(`data "ironic_node" "one"`, `name = "NAME-infinite"`),
		block(`output "names"`, `value = data.ironic_nodes.all.nodes[*].name`), block(`output "one"`, `value = jsonencode(data.ironic_node.one)`)).apply()
	require.Len(t, e.output("names"), 3)
	require.Contains(t, e.output("one"), "Infinity")

	if e.CLI == "terraform" {
		query := block(`list "ironic_node" "all"`, `provider = ironic`, block("config", inClass))
		require.NoError(t, e.Write("main.tfquery.hcl", e.expand(query)))
		e.config(provider()).run(0, "query", "-generate-config-out=generated.tf").says("NAME-plain", "NAME-infinite", "Node NAME-newer is left out of the list")
	}
}

func TestACandidateWithANewerMarkerBlocksNoRole(t *testing.T) {
	e := newEnv(t)
	e.rack(2)
	e.node(1).set("extra/terraform_ironic_node", lab.Object{"version": 2})
	e.config(role(`size = 1`, pool(`candidate_nodes = ["NAME-1", "NAME-2"]`))).converge()
	e.node(2).has(state, "active")

	e.node(2).set("extra/terraform_ironic_node", lab.Object{"version": 2})
	e.run(1, "plan").says(e.node(2).live()["uuid"].(string), "a newer release of this provider")
}

// A module's unset variable is a null that has a type, which Terraform tells from a plain null in an attribute of any type.
func TestANullWithATypeIsAsGoodAsNone(t *testing.T) {
	for name, nulls := range map[string][]string{"typed first": {"typed", "plain"}, "plain first": {"plain", "typed"}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.rack(1)
			for _, kind := range nulls {
				list, object := "var.list", "var.object"
				if kind == "plain" {
					list, object = "null", "null"
				}
				e.config(
					block(`variable "list"`, "type = list(string)", "default = null"), block(`variable "object"`, "type = map(string)", "default = null"),
					node("driver_info = "+object, "properties = "+object, "extra = "+object, "raid = "+object, "bios_settings = "+object, "network_data = "+object),
					deployment("deploy_steps = "+list, "metadata = "+object, "network_data = "+object),
					role("size = 1", "serial = "+list, pool("deploy_steps = "+list, "bios_settings = "+object)),
				).converge()
				if kind != nulls[0] {
					e.sent()
				}
			}
		})
	}
}
