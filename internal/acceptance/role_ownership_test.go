package acceptance

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestADeposedRoleErasesNoMemberOfItsSuccessor(t *testing.T) {
	e := newEnv(t)
	e.rack(2, 2)
	e.config(role(`instances = { a = { node = "NAME-1" }, b = { node = "NAME-2" } }`, pool(), `lifecycle { create_before_destroy = true }`))
	e.applyFails()
	e.applyFails()
	e.node(2).set("extra/sim_deploy_fail", nil)
	e.proxy.Inject(`^PATCH /v1/nodes/`+e.node(1).live()["uuid"].(string), lab.Always, lab.IronicError(http.StatusBadRequest, "no write is taken"))
	e.applyFails().says("cannot take over the unfinished create's member a")
	e.node(1).has(state, "active")

	e.proxy.Heal()
	e.converge()
	require.Len(t, e.state(), 1)
	e.node(1).has(state, "active", deploys, 1, cleans, 1)
	e.node(2).has(state, "active")
}

func TestAnOlderStateDeploysNoMemberTwice(t *testing.T) {
	e := newEnv(t)
	e.rack(2)
	e.config(role(`size = 1`, pool(), `max_fail_percentage = 100`)).apply()
	older := e.stateText()
	e.apply("-replace=" + theRole)
	e.sent("active", "deleted", "active")

	require.NoError(t, e.Write("terraform.tfstate", older))
	const held = "another Terraform state holds web-01 of the role NAME/web, on node NAME-1"
	e.plan().says(held).harmless()
	e.applyFails("saved").says(held)
	e.destroy()
	require.Empty(t, e.writes())
}

func TestAMemberTakesNoNodeThatItMayNotHave(t *testing.T) {
	e := newEnv(t)
	e.rack(2)
	e.config(role(`size = 1`, pool(`candidate_nodes = []`))).applyFails().says("candidate_nodes is empty")

	e.do(http.MethodPost, "allocations", lab.Object{"name": e.name + "-theirs", "resource_class": e.name, "candidate_nodes": []string{e.node(1).name}})
	e.node(1).until(func(node lab.Object) bool { return node["allocation_uuid"] != nil })
	e.config(role(`instances = { a = { node = "NAME-1" } }`, pool())).applyFails().says("node NAME-1 is held by the allocation NAME-theirs")
	require.Empty(t, e.writes())

	ours := block(`resource "ironic_allocation" "a"`, `name = "NAME-ours"`, `resource_class = "NAME"`)
	e.config(ours, role(`instances = { a = { node = ironic_allocation.a.node_uuid } }`, pool())).apply()
	e.node(2).has(state, "active")
}

func TestAMemberKeepsARetiredNodeUntilItHasAnother(t *testing.T) {
	e := newEnv(t)
	e.rack(2)
	const both = `instances = { a = { node = "NAME-1" }, b = {} }`
	e.config(role(both, pool())).apply()
	e.node(1).set("retired", true)
	e.node(2).set("retired", true)
	e.config(role(both, pool(), `member_triggers = { a = 1 }`)).applyFails().says("a cannot be replaced, so nothing was changed", "NAME-1 is retired")
	e.sent()
	e.config(role(both, pool(), `member_triggers = { b = 1 }`)).applyFails().says("b cannot be replaced, so nothing was changed", "too few free nodes", "cannot be used again: NAME-2 is retired")
	e.sent()
}

func TestAMembersOwnUserDataIsMasked(t *testing.T) {
	e := newEnv(t)
	e.rack(1)
	e.proxy.Inject(`^PUT .*"active"`, lab.Always, lab.IronicError(http.StatusBadRequest, "cannot use the config drive {'user_data': 'password: hunter22'}"))
	e.config(role(`instances = { a = { node = "NAME-1", user_data = "password: hunter22" } }`, pool())).applyFails().says("cannot use the config drive").lacks("hunter22")
	require.NotContains(t, e.members("last_error")["a"], "hunter22")
}

func TestAMemberThatAnOperatorHasRebuiltIsInstalledAgain(t *testing.T) {
	e := newEnv(t)
	e.rack(1)
	e.node(1).set("properties/root_device", lab.Object{"serial": "root"})
	e.config(role(`size = 1`, pool())).apply()
	e.node(1).set("instance_info/image_source", "http://127.0.0.1/theirs.qcow2")
	e.planIsEmpty()
	e.node(1).move("rebuild", "active")
	e.plan().says("- web-01 on node NAME-1: reinstall (someone else has rebuilt it", "Other disks are kept").lacks("erases disks")

	// The saved plan has promised the other disks.
	e.node(1).set("properties/root_device", lab.Object{"serial": "data"})
	e.applyFails("saved").says("which the plan did not warn about")
	e.node(1).has(deploys, 2)
	e.plan().says("Role NAME/web: this plan reinstalls members, and erases disks", "- web-01 on node NAME-1: reinstall", "hint has changed")
	e.apply("saved")
	e.node(1).has(deploys, 3, installed+"image_source", "http://127.0.0.1/one.qcow2")
	e.planIsEmpty()
}

func TestAProtectedRoleResumesAndIsNotDestroyed(t *testing.T) {
	e := newEnv(t)
	e.rack(2, 2)
	const both = `instances = { a = { node = "NAME-1" }, b = { node = "NAME-2" } }`
	e.config(role(both, pool(), `deletion_protection = true`)).applyFails()
	e.applyFails("-destroy").says("has deletion_protection")
	e.node(2).set("extra/sim_deploy_fail", nil)
	e.apply()
	e.applyFails("-replace=" + theRole).says("has deletion_protection")
	e.sent("active", "active", "active")
	e.config(role(both, pool())).apply()
	e.destroy()
}

func TestAMemberWhoseAdoptionFailedCanBeInstalledAfresh(t *testing.T) {
	e := newEnv(t)
	e.rack(1)
	e.node(1).move("manage", "manageable")
	e.node(1).set("extra/sim_adopt_fail", -1)
	e.config(role(`instances = { a = { node = "NAME-1", adopt = true } }`, pool())).applyFails()
	e.node(1).has(state, "adopt failed")
	e.config(role(`instances = { a = { node = "NAME-1" } }`, pool())).plan().says("Role NAME/web: this plan reinstalls members, and erases disks", "- a on node NAME-1: reinstall")
	e.apply("saved")
	e.node(1).has(state, "active", deploys, 1)
	e.planIsEmpty()
}

func TestASecondProviderAliasDoesNotTakeOverARoleThatIsBeingCreated(t *testing.T) {
	e := newEnv(t)
	e.rack(1)
	// The deploy stands still until the second role has looked for its members.
	looked := make(chan struct{})
	release := sync.OnceFunc(func() { close(looked) })
	t.Cleanup(release)
	e.proxy.Hold(`^PUT .*"active"`, 1, func() { <-looked })
	// Its first resource shows that the second alias has started.
	up := block(`resource "ironic_cluster_role" "up"`, `provider = ironic.second`, `cluster = "NAME"`, `name = "up"`, `size = 0`)
	later := block(`resource "terraform_data" "later"`, block(`provisioner "local-exec"`, `command = "while [ ! -e go ]; do sleep 0.2; done"`))
	second := strings.Replace(role(`provider = ironic.second`, `depends_on = [terraform_data.later]`, `size = 1`, pool(image("two"))), `"r"`, `"second"`, 1)
	apply := e.config(provider(), provider(`alias = "second"`), up, later, second, role(`size = 1`, pool(), `depends_on = [ironic_cluster_role.up]`)).start("apply", "-auto-approve")
	e.node(1).until(func(node lab.Object) bool { return node["instance_uuid"] != nil })
	e.proxy.Forget()
	require.NoError(t, e.Write("go", ""))
	require.Eventually(t, func() bool { return len(e.proxy.Requests(`^GET .*resource_class=`)) > 1 }, 2*time.Minute, 100*time.Millisecond)
	release()
	apply.exits(1).says("holds web-01 on node NAME-1")
	e.node(1).has(state, "active", deploys, 1, installed+"image_checksum", "sum-one")
}
