package acceptance

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// fleet enrolls NAME-0 to NAME-4, more than a page, in the class NAME. The last is active.
func (e *env) fleet() {
	for i := range 5 {
		m := e.machine(strconv.Itoa(i))
		id := m.do(http.MethodPost, "nodes", lab.Object{
			"name": m.name, "driver": "sim", "resource_class": e.name, "properties": lab.Object{"cpus": i, "root_device": lab.Object{"name": "/dev/sda"}},
			"driver_info": lab.Object{"ipmi_username": "admin", "ipmi_password": "fleet-password", "snmp_community": "fleet-community"},
		})["uuid"]
		m.do(http.MethodPost, "ports", lab.Object{"node_uuid": id, "address": fmt.Sprintf("%s:0%d", e.mac, i)})
		e.do(http.MethodPost, "nodes", lab.Object{"name": m.name + "-other", "driver": "sim"})
	}
	last := e.machine("4")
	last.do(http.MethodPut, "nodes/NAME/traits/CUSTOM_GPU", nil)
	last.move("manage", "manageable", "provide", "available")
	last.set("instance_info", lab.Object{"image_source": "http://127.0.0.1/one.qcow2"})
	last.move("active", "active")
}

func TestNodeDataSources(t *testing.T) {
	onBothCLIs(t, func(e *env) {
		e.fleet()
		names := func(name string, filters ...string) string {
			return block(`data "ironic_nodes" "`+name+`"`, filters...) +
				block(`output "`+name+`"`, `value = "<${join(",", data.ironic_nodes.`+name+`.nodes[*].name)}>"`)
		}
		e.config(names("class", inClass), names("idle", inClass, `provision_state = "Enroll"`, `maintenance = false`),
			names("gpu", inClass, `traits = ["custom_gpu"]`), names("none", inClass, `owner = "nobody"`),
			names("classless", `resource_class = ""`, `name_regex = "^NAME-[01]"`),
			block(`data "ironic_node" "by_name"`, `name = "NAME-4"`), block(`data "ironic_node" "by_id"`, `id = upper(data.ironic_node.by_name.id)`),
			block(`output "one"`, `value = join(" ", [for n in [data.ironic_node.by_id] : "${n.name} ${n.provision_state} ${n.ports[0].address} `+
				`${n.properties.cpus} ${jsondecode(n.properties.root_device).name} ${n.driver_info.ipmi_username}"])`),
		).converge().says(`class = "<NAME-0,NAME-1,NAME-2,NAME-3,NAME-4>"`, `idle = "<NAME-0,NAME-1,NAME-2,NAME-3>"`, `gpu = "<NAME-4>"`, `none = "<>"`,
			`classless = "<NAME-0-other,NAME-1-other>"`, `one = "NAME-4 active MAC:04 4 /dev/sda admin"`)
		require.NotContains(e, e.stateText(), "fleet-")
		require.Empty(e, e.writes())
		e.config(block(`data "ironic_node" "n"`, `name = "NAME"`)).run(1, "plan").says("there is no such node")
	})
}

func TestQueryTurnsAFleetIntoConfiguration(t *testing.T) {
	e := newEnv(t).needsTerraform("query command")
	e.fleet()
	query := ""
	for _, kind := range []string{"ironic_node", "ironic_deployment"} {
		query += block(`list "`+kind+`" "all"`, `provider = ironic`, block("config", inClass))
	}
	require.NoError(t, e.config(provider()).Write("fleet.tfquery.hcl", e.expand(query)))
	e.run(0, "query", "-generate-config-out=fleet.tf").says("NAME-0", "NAME-4").lacks("other")
	e.converge().harmless().says("6 imported, 0 added").says("0 destroyed")
	e.sent()

	require.NoError(t, e.Write("fleet.tfquery.hcl", e.expand(block(`list "ironic_node" "all"`, `provider = ironic`, `limit = 2`, block("config", inClass)))))
	e.run(0, "query").says("5 nodes match").lacks("NAME-2")
}
