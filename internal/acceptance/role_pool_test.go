package acceptance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const abandon = `on_undeploy_failure = "abandon"`

func TestAMemberWhoseBMCIsDeadIsReplacedInOneApply(t *testing.T) {
	e := newEnv(t)
	nodes := func(numbers string, lines ...string) string {
		return block(`resource "ironic_node" "n"`, append(lines, `for_each = toset(split("", "`+numbers+`"))`, `name = "NAME-${each.key}"`, `driver = "sim"`)...)
	}
	members := func(fields string, lines ...string) string {
		return role(append(lines, `size = 1`, pool(`resource_class = null`, `candidate_nodes = values(ironic_node.n)[*].id`, fields))...)
	}
	const replace = `member_triggers = { web-01 = "dead" }`
	e.config(nodes("12"), members("")).apply()
	e.node(1).set("extra/sim_setpower_fail", -1)
	e.config(nodes("12"), members("", replace, `max_fail_percentage = 100`)).applyFails().says(`Node NAME-1 is in "error"`, abandon).lacks("ironic_deployment")

	e.config(nodes("12"), members(abandon, replace)).saved().converge().erases("Role NAME/web").
		says("has abandoned nodes", "Its disks were not erased, and the machine may still be running")
	require.Equal(t, map[string]any{"web-01": e.name + "-2"}, e.members("node_name"))
	e.node(1).has("maintenance", true, cleans, 1)
	require.Contains(t, e.node(1).live()["maintenance_reason"], e.expand("The role NAME/web has abandoned this node"))

	e.config(nodes("2"), members(abandon, replace)).converge().says("Node NAME-1 is given up").harmless()
	e.sent()
	e.node(1).isGone()
}

func TestReplacingAMemberInMaintenanceFailsOrAbandonsIt(t *testing.T) {
	e := newEnv(t)
	e.rack(2)
	e.config(role(`size = 1`, pool())).apply()
	e.node(1).startMaintenance("the fan has stopped")
	lines := []string{`size = 1`, `member_triggers = { web-01 = 1 }`, `max_fail_percentage = 100`}
	e.config(role(append(lines, pool())...)).plan().says("If the machine is beyond repair")
	e.applyFails().says("the rollout has stopped", "the fan has stopped", abandon)
	const noSpare = "the pool has no spare for web-01"
	e.config(role(append(lines, pool(abandon, `candidate_nodes = ["NAME-1"]`))...)).plan().says(noSpare, "1 wanted, 0 found")
	e.config(role(append(lines, pool(abandon))...)).converge().says("Node NAME-1 is in maintenance, so it is abandoned").lacks(noSpare)
	e.sent("active")
	e.node(1).has(state, "active", "maintenance", true)
	require.Contains(t, e.node(1).live()["maintenance_reason"], "the fan has stopped")

	reclaim := block(`resource "ironic_node" "n"`, `name = "NAME-1"`, `driver = "sim"`, `maintenance = false`, `target_state = "manageable"`, `allow_undeploy = true`)
	e.config(role(append(lines, pool(abandon))...), reclaim, block("import", "to = ironic_node.n", `id = "NAME-1"`)).saved().converge().erases("Node NAME-1")
	e.node(1).has(state, "manageable", "maintenance", false)
}

func TestMembersSpreadOverRacksAndGetTheirNodesData(t *testing.T) {
	e := newEnv(t)
	e.rack(5)
	for i, rack := range []string{"r1", "r1", "r1", "r2", "r2"} {
		e.node(i+1).set("extra", lab.Object{"rack": rack, "address": fmt.Sprintf("192.0.2.%d/24", i+1), "vlan": 10 + i, "note": `a "b"`})
		for _, port := range []string{"b", "a"} {
			e.do(http.MethodPost, "ports", lab.Object{"node_uuid": e.node(i + 1).live()["uuid"], "address": e.expand(fmt.Sprintf("MAC:%d%s", i+1, port))})
		}
	}
	guide, err := os.ReadFile("../../templates/guides/role-pools.md")
	require.NoError(t, err)
	bond := regexp.MustCompile(`(?s)network_data_template = <<-EOT.*?\nEOT`).FindString(string(guide))
	configure := func(size int, userData string) *env {
		return e.config(provider(`progress_file = "progress.log"`), role(fmt.Sprint("size = ", size),
			pool(`spread_by = "extra.rack"`, `address_from = "extra.address"`, bond, fmt.Sprintf("user_data_template = %q", userData))))
	}
	const userData = "{{ .Name }} {{ .Index }} {{ .Node.Name }} {{ json .Node.Extra.note }}"
	configure(2, "{{ .Node.Extra.nte }}").applyFails().says("user_data_template fails for node NAME-1", `no entry for key "nte"`)
	require.Empty(t, e.writes())

	configure(2, userData).converge()
	require.Equal(t, map[string]any{"web-01": "192.0.2.1", "web-02": "192.0.2.4"}, e.members("address"))
	require.Equal(t, "http://127.0.0.1/one.qcow2", e.members("image")["web-02"])
	deploy := e.proxy.Requests(`^PUT .*"ip_address":"192.0.2.4"`)
	require.Len(t, deploy, 1)
	output{e: e, text: deploy[0].Body}.says(`"web-02 2 NAME-4 \"a \\\"b\\\"\""`, `"vlan_id":13`, `"id":"nic0","type":"phy","ethernet_mac_address":"MAC:4a"`)
	progress, _ := os.ReadFile(filepath.Join(e.Dir, "progress.log"))
	require.Regexp(t, e.expand(`(?m)^\d\d:\d\d:\d\d NAME/web web-02 \(NAME-4\): deploying, attempt 1 of 1$`), string(progress))

	configure(4, userData).converge()
	require.Equal(t, map[string]any{"web-01": "192.0.2.1", "web-02": "192.0.2.4", "web-03": "192.0.2.2", "web-04": "192.0.2.5"}, e.members("address"))
	configure(4, `{{ index .Node.Extra "no-such" }}`).applyFails().says("nothing was changed", "a value that the node does not have")
	e.sent()

	e.node(1).set("extra/address", "192.0.2.99")
	configure(4, userData).converge().says(`"1: change web-01"`).harmless()
	require.Equal(t, "192.0.2.99", e.members("address")["web-01"])
}

func TestAMistypedImageQuarantinesNoNode(t *testing.T) {
	e := newEnv(t)
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/os.qcow2" {
			http.NotFound(w, r)
		}
	}))
	defer images.Close()
	e.rack(3)
	for i := range 3 {
		e.node(i+1).set("extra/sim_checks_image", true)
	}
	from := func(name string) string {
		return pool(`instance_info = { image_source = "` + images.URL + name + `" }`)
	}
	out := e.config(role(`size = 2`, from("/so.qcow2"))).applyFails().says("web-01, web-02 (failed)", "no node was quarantined", "404")
	require.Equal(t, 1, strings.Count(out.flat(), "Validation of image href"))
	e.sent("active", "active")
	e.config(role(`size = 2`, from("/os.qcow2"))).converge()
	e.sent("active", "active")
}

func TestABrokenMachineDoesNotHoldUpARollback(t *testing.T) {
	e := newEnv(t)
	e.rack(3)
	configure := func(name string) *env {
		return e.config(role(`size = 3`, pool(image(name)), `max_fail_percentage = 34`))
	}
	configure("one").apply()
	e.node(2).set("extra/sim_deploy_fail", -1)
	configure("two").applyFails().says("The other members were not touched")
	configure("three").applyFails().says("The other members were not touched")
	configure("one").apply().says("1 of 3 members are not ready")
	e.node(1).has(state, "active", installed+"image_source", "http://127.0.0.1/one.qcow2")
	e.node(3).has(deploys, 1)
}

func TestAMemberWhoseRebuildHasFailedIsEvicted(t *testing.T) {
	e := &sshEnv{virtEnv: &virtEnv{env: newEnv(t)}}
	e.Env = append(e.Env, "HOME="+e.Dir)
	e.rack(1)
	e.config(role(`size = 1`, pool())).apply()
	e.node(1).set("extra/sim_deploy_fail", -1)
	e.config(role(`size = 1`, pool(image("two")))).applyFails()
	e.config(role(`size = 0`, pool(), e.logs("teardown", ""), e.logs("evict", ""), `run_on = { evict = "local" }`)).converge().says("removes unreachable members")
	e.ran("evict web-01")
}

func TestAMemberThatIsOffSaysSo(t *testing.T) {
	e := newSSHEnv(t)
	e.connect(sharedIronic(t))
	e.rack(1)
	e.config(e.provider(), role(fmt.Sprintf(`instances = { a = { address = "127.0.0.1", port = %d } }`, e.host("a").Port), pool(), e.logs("setup", ""))).apply()
	e.host("a").Close()
	e.do(http.MethodPut, "nodes/NAME-1/states/power", lab.Object{"target": "power off"})
	e.node(1).until(func(node lab.Object) bool { return node["power_state"] == "power off" && node["reservation"] == nil })
	e.node(1).startMaintenance("new disk")
	e.applyFails().says(`Its node NAME-1 is in "active", powered off, in maintenance (new disk)`)
}

func TestNoScriptRunsOnAnotherMachineAtTheInspectedAddress(t *testing.T) {
	e := newSSHEnv(t)
	e.connect(sharedIronic(t))
	require.NoError(t, e.Write("ssh_config", fmt.Sprintf("Host 192.0.2.*\nHostName 127.0.0.1\nPort %d\n", e.sshd.Port)))
	e.config(e.provider(`config_file = "ssh_config"`), node(`inspect = true`, `ports = [{ address = "MAC:01", pxe_enabled = true }]`),
		role(`instances = { a = { node = ironic_node.n.id } }`, pool(), e.logs("setup", ""))).applyFails().says("is another machine", "MAC:01", "address_from")
	e.ran()
}
