package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func port(lines ...string) string { return block(`resource "ironic_port" "p"`, lines...) }

const onNode = `node_uuid = ironic_node.n.id`

func TestPortsAndPortgroups(t *testing.T) {
	onBothCLIs(t, func(e *env) {
		manageable := node(`target_state = "manageable"`)
		bond := func(lines ...string) string {
			return block(`resource "ironic_portgroup" "g"`, append(lines, onNode, `name = "NAME"`)...)
		}
		e.config(manageable, bond(`mode = "802.3AD"`, `properties = { miimon = 100 }`, `address = upper("MAC:0a")`),
			port(onNode, `address = replace("MAC:0A", ":", "-")`, `portgroup_uuid = ironic_portgroup.g.id`, `pxe_enabled = false`,
				`local_link_connection = { switch_id = "AA:BB:CC:00:00:01", port_id = "Gi0/1" }`, `extra = { a = 1, b = [true] }`)).converge()
		made := e.macs("0a")["0a"]
		require.Equal(e, e.state()["ironic_portgroup.g"]["id"], made["portgroup_uuid"])
		require.Equal(e, lab.Object{"a": 1.0, "b": []any{true}}, made["extra"])

		e.do(http.MethodPatch, fmt.Sprint("ports/", made["uuid"]), []lab.Object{
			{"op": "add", "path": "/extra/theirs", "value": "kept"}, {"op": "add", "path": "/extra/a", "value": 2},
		})
		changed := []string{manageable, bond(`standalone_ports_supported = false`), port(onNode, `address = "MAC:0b"`, `extra = { a = 1 }`)}
		e.config(changed...).converge().says("0 added, 2 changed, 0 destroyed")
		now := e.macs("0b")["0b"]
		require.Equal(e, []any{made["uuid"], nil, true, lab.Object{}, lab.Object{"a": 1.0, "theirs": "kept"}},
			[]any{now["uuid"], now["portgroup_uuid"], now["pxe_enabled"], now["local_link_connection"], now["extra"]})
		group := e.do(http.MethodGet, "portgroups/NAME", nil)
		require.Equal(e, []any{"802.3ad", nil, lab.Object{}}, []any{group["mode"], group["address"], group["properties"]})

		e.run(0, "state", "rm", "ironic_port.p", "ironic_portgroup.g")
		e.applyFails().says("the MAC belongs to node NAME", "terraform import <address> MAC:0b", "terraform import <address> NAME")
		e.run(0, "import", "ironic_port.p", "MAC:0B")
		e.run(0, "import", "ironic_portgroup.g", "NAME")
		e.converge().says("0 added")
		e.destroy()
	})
}

func TestAPortOutlastsFaultsAndWarnsOfAStateThatForbidsAChange(t *testing.T) {
	e := newEnv(t)
	owner := e.enroll(nil)
	e.proxy.Inject(`^POST /v1/ports`, 1, lab.LoseReply)
	e.config(port(owner, `address = "MAC:01"`)).converge()
	id := e.macs("01")["01"]["uuid"]
	require.Equal(t, id, e.state()["ironic_port.p"]["id"])

	e.config(port(owner, `address = "MAC:01"`, `pxe_enabled = false`)).applyFails().
		says("Node NAME cannot take this change of a port", "can not have any connectivity attributes")
	require.Nil(t, e.state()["ironic_port.p"]["pxe_enabled"])

	e.proxy.Inject(`^GET /v1/ports/`, 1, lab.Answer(http.StatusNotFound, "<html>no such page</html>"))
	e.config(port(owner, `address = "MAC:01"`)).applyFails().says("It stays in the state")
	e.do(http.MethodDelete, fmt.Sprint("ports/", id), nil)
	e.converge().says("1 added")
}

func TestDeployTemplates(t *testing.T) {
	e := newEnv(t)
	template := func(steps string) string {
		return block(`resource "ironic_deploy_template" "t"`, `name = "custom_`+e.name+`"`, `steps = `+steps)
	}
	const coreos = `{ interface = "deploy", step = "install_coreos", priority = 70, args = { stream = "%s" } }`
	const off = `{ interface = "RAID", step = "apply_configuration", priority = "0" }`
	e.config(template(fmt.Sprintf("["+off+", "+coreos+"]", "one"))).converge()
	e.config(template(fmt.Sprintf("jsonencode(["+coreos+", "+off+"])", "one"))).planIsEmpty()

	trait := strings.ToUpper("custom_" + e.name)
	final := template(fmt.Sprintf("["+coreos+"]", "two"))
	e.config(final, node(`traits = [ironic_deploy_template.t.name]`), deployment(`instance_info = { traits = ["`+trait+`"] }`)).converge().says("1 changed")
	e.has("driver_internal_info/sim_stream", "two")

	e.do(http.MethodPatch, "deploy_templates/"+trait, []lab.Object{{"op": "replace", "path": "/steps/0/priority", "value": 5}})
	e.converge().says("5 -> 70")
	copied := e.another().config(final)
	copied.applyFails().says("terraform import <address> " + trait)
	copied.run(0, "import", "ironic_deploy_template.t", trait)
	copied.planIsEmpty()
	e.destroy()
	copied.plan().says("1 to add")
}
