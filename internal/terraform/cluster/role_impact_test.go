package cluster_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "70")
	_ = flag.Set("rapid.shrinktime", "3s")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// about returns the summaries of the warnings that have this line.
func about(plan offline.Result, line string) (summaries []string) {
	for _, d := range plan.Succeeds().Diagnostics {
		if strings.Contains(d.Detail, line) {
			summaries = append(summaries, strings.TrimPrefix(d.Summary, "Role lab/web: this plan "))
		}
	}
	return summaries
}

// flags returns the may_ attributes that a pipeline finds in after_unknown.
func flags(attributes any) (set []string) {
	object, _ := attributes.(map[string]any)
	return slices.DeleteFunc(slices.Clone(permit.Names), func(name string) bool { return object[name] != offline.Unknown })
}

func memberFlags(plan offline.Result, name string) []string {
	members, _ := plan.Changes[theRole].After["members"].(map[string]any)
	return flags(members[name])
}

func TestEachWarningNamesEachMachineAndWhatHappensToIt(t *testing.T) {
	w := stored(t, of(onNode("a", "n1"), onNode("b", "n2"), onNode("e", "n5")), `instances = { a = { node = "n1" }, b = {}, e = {} }`, pool())
	plan := w.Plan(web(`instances = { a = { node = "n3" }, b = { user_data = "new" }, c = { node = "n4" }, d = {}, e = {} }`, pool()))
	require.Equal(t, []string{"erases disks"}, about(plan, "- a on node n1: replace (node)"))
	require.Equal(t, []string{"installs new members, which reinstalls their nodes"}, about(plan, "- a on node n3: replace (node)"))
	require.Equal(t, []string{"reinstalls members"}, about(plan, "- b on node n2: reinstall"))
	require.Equal(t, []string{"installs new members, which reinstalls their nodes"}, about(plan, "- c on node n4: add"))
	require.Equal(t, []string{"installs new members, which reinstalls nodes of the pool, and erases disks if an attempt fails"}, about(plan, "- d on a node of the pool: add"))
	plan.Lacks("- e").Says(impact.NoSecureErase)

	require.Equal(t, permit.Names, flags(plan.Changes[theRole].After))
	require.Equal(t, permit.Names, memberFlags(plan, "a"))
	require.Equal(t, []string{"may_reinstall", "may_lose_data"}, memberFlags(plan, "b"))
	require.Equal(t, []string{"may_reinstall"}, memberFlags(plan, "c"))
	require.Equal(t, []string{"may_erase_disks", "may_reinstall"}, memberFlags(plan, "d"))
	require.Empty(t, memberFlags(plan, "e"))

	require.Len(t, about(w.Plan(web(`instances = unknown`, pool())), "- b on node n2: it may be"), 1)
}

func TestAFirstDeployThatIsRetriedLosesNoData(t *testing.T) {
	failed := onNode("a", "n1", func(m *role.Member) {
		m.Status, m.Entered, m.Joined, m.Setup, m.Machine.State = rollout.Failed, false, false, "", role.Down
		m.Machine.Node.Node = provision.Node{State: provision.DeployFailed, Claimed: true}
	})
	plan := stored(t, of(failed), `instances = { a = {} }`, pool()).Plan(web(`instances = { a = {} }`, pool()))
	plan.Says("- a on node n1, or another node of the pool: retry")
	require.Equal(t, []string{"may_erase_disks", "may_reinstall"}, flags(plan.Changes[theRole].After))
}

// hinted is a member that was installed on the disk s1.
func hinted(now string) func(*role.Member) {
	hint := func(serial string) disks.Hint { return disks.HintOf(map[string]any{"serial": serial}) }
	return func(m *role.Member) {
		m.Machine.Node.Disks = disks.Node{Installed: disks.Root{Hint: hint("s1")}, Hint: hint(now)}
	}
}

func TestARebuildOfMembersSaysWhichKeepTheirOtherDisks(t *testing.T) {
	const a = `instances = { a = {} }`
	rebuild := func(m *role.Member, blocks ...string) offline.Result {
		return stored(t, of(m), a, pool()).Plan(blocks...).Succeeds()
	}
	two := web(a, pool(image("two")))
	rebuild(onNode("a", "n1", hinted("s1")), two).Says(disks.Kept).Lacks("erases disks")
	rebuild(onNode("a", "n1", hinted("s2")), two).Says("reinstalls members, and erases disks", "hint has changed").Lacks(disks.Kept)
	rebuild(onNode("a", "n1"), two).Says("To pin the root disk").Lacks(disks.Kept, "erases disks")
	rebuild(onNode("a", "n1", hinted("s1")), web(a, pool(`instance_info = { image_source = "one", root_device = { serial = "s2" } }`))).Says("erases disks")

	raid := offline.Block(`resource "ironic_deploy_template" "t"`, `name = "CUSTOM_RAID"`,
		`steps = [{ interface = "raid", step = "apply_configuration", args = {}, priority = 90 }]`)
	rebuild(onNode("a", "n1", hinted("s1")), raid, web(a, pool(`instance_info = { image_source = "one", traits = ["CUSTOM_RAID"] }`))).
		Says("reinstalls members, and erases disks", "raid.apply_configuration").Lacks(disks.Kept)
}

func TestAnotherSpellingOfAMembersSettingsIsNoChange(t *testing.T) {
	m := onNode("a", "n1")
	m.Machine.Node.Image = digest(`{"instance_info":{"image_source":"one"},"user_data":"x\ny\n"}`)
	w := stored(t, of(m), `instances = { a = {} }`, pool(`user_data = "x\ny\n"`))
	require.Empty(t, batches(w.Plan(web(`instances = { a = {} }`, pool(`user_data = "x\r\ny\r\n"`))).Harmless()))
	require.Empty(t, batches(w.Plan(web(`instances = { a = { user_data = "x\r\ny\r\n" } }`, pool())).Harmless()))
}

func TestDeletionProtectionRefusesADestroyAndEveryReplacement(t *testing.T) {
	const a, on, refused = `instances = { a = {} }`, `deletion_protection = true`, "Role lab/web has deletion_protection"
	w := stored(t, of(onNode("a", "n1")), a, pool(), on)
	w.Plan().Fails(refused)
	w.PlanReplacing(theRole, web(a, pool(), on)).Fails(refused)
	w.PlanReplacing(theRole, web(a, pool())).Fails(refused)
	w.Plan(web(a, pool(), `name = "db"`)).Fails(refused)
	w.Plan(web(a, pool())).Does(offline.Update, theRole).Harmless()

	plan := stored(t, of(onNode("a", "n1")), a, pool()).PlanReplacing(theRole, web(a, pool(), on)).Does(offline.Replace, theRole)
	require.Equal(t, permit.Names, flags(plan.Changes[theRole].After))
}

const nodeUUID = "0b7a3c1e-6f0d-4d55-9a53-3f1f2f1d7c02"

// anyMember has been deployed with the image "one", or has failed on the way.
func anyMember(t *rapid.T) *role.Member {
	m := onNode("a", "n1", hinted(rapid.SampledFrom([]string{"s1", "s1", "s2"}).Draw(t, "hint")))
	m.Machine.ID, m.Machine.Node.UUID = nodeUUID, nodeUUID
	node := &m.Machine.Node.Node
	node.State = rapid.SampledFrom([]provision.State{provision.Active, provision.Active, provision.DeployFailed, provision.Deploying, "rescue"}).Draw(t, "state")
	node.WasActive = node.State.Running() || rapid.Bool().Draw(t, "was active")
	node.Protected = node.WasActive && rapid.IntRange(0, 5).Draw(t, "protected") == 5
	if !node.State.Running() {
		m.Status, m.Machine.State = rollout.Failed, role.Down
	}
	return m
}

var instanceInfos = []string{
	`{ image_source = "one" }`, `{ image_source = "two" }`, `{ image_source = "one", root_device = { serial = "s2" } }`, `{ image_source = "one", traits = ["CUSTOM_A"] }`,
}

// harm reads the permits in a plan's private state.
func harm(permits ...any) (all impact.Harm) {
	for _, each := range permits {
		object, _ := each.(map[string]any)
		number, _ := object["harm"].(float64)
		all |= impact.Harm(number)
	}
	return all
}

func memberHarm(plan offline.Result) impact.Harm {
	task, _ := plan.Changes[theRole].Private["tasks"].(map[string]any)["a"].(map[string]any)
	return harm(task["erase"], task["install"])
}

func TestAMemberAndADeploymentWithTheSameSettingsGetTheSameImpact(t *testing.T) {
	const theDeployment = "ironic_deployment.d"
	w := offline.New(t)
	deployment := func(lines ...string) string { return offline.Block(`resource "ironic_deployment" "d"`, lines...) }
	seen := map[impact.Harm]bool{}
	rapid.Check(t, func(t *rapid.T) {
		m := anyMember(t)
		pin, onFailure := `node = "n1"`, `on_failure = "keep"`
		if rapid.Bool().Draw(t, "from the pool") {
			pin, onFailure = "", `on_failure = "manageable"`
		}
		instances := "instances = { a = { " + pin + " } }"
		info := "instance_info = " + rapid.SampledFrom(append(instanceInfos, "unknown", "{ image_source = unknown }")).Draw(t, "instance_info")
		onChange := "on_change = " + rapid.SampledFrom([]string{`"rebuild"`, `"replace"`}).Draw(t, "on_change")

		store(w, of(m), instances, pool())
		w.Store(theDeployment, withDefaults(nil, `id = "`+nodeUUID+`"`, `node_uuid = "`+nodeUUID+`"`, image("one"), `claim_id = "token"`, `incomplete = false`, `provision_state = "active"`),
			map[string]any{"deployment": map[string]any{
				"uuid": nodeUUID, "name": "n1", "node": m.Machine.Node.Node, "disks": m.Machine.Node.Disks,
				"installed": digest(`{"instance_info":{"image_source":"one"},"node":"` + nodeUUID + `"}`),
			}})
		plan := w.Plan(web(instances, pool(info, onChange)), deployment(`node_uuid = "`+nodeUUID+`"`, info, onChange, onFailure)).Succeeds()

		for _, words := range []string{"reinstalls", "erases disks", disks.Kept} {
			says := func(address string) bool { return strings.Contains(plan.Of(address).String(), words) }
			require.Equal(t, says(theDeployment), says(theRole), "%q in:\n%s", words, plan)
		}
		// The private state of a replaced deployment is that of its create.
		if change := plan.Changes[theDeployment]; change.Action != offline.Replace {
			require.Equal(t, harm(change.Private["intent"].(map[string]any)["apply"]), memberHarm(plan), "%s", plan)
			require.Equal(t, flags(change.After), flags(plan.Changes[theRole].After), "%s", plan)
		} else {
			require.True(t, memberHarm(plan).Covers(impact.Installs) && memberHarm(plan).Any(impact.Undeploys|impact.Discards), "%s", plan)
		}
		seen[memberHarm(plan)] = true
	})
	require.Greater(t, len(seen), 5)
}

func TestNoValueThatIsUnknownInThePlanCanDoMoreHarm(t *testing.T) {
	choices := map[string][]string{
		"node": {`null`, `"n1"`, `"n2"`}, "adopt": {`false`, `false`, `true`}, "own user_data": {`null`, `"x"`}, "network_data": {`null`, `"{}"`},
		"instance_info": instanceInfos, "user_data": {`null`, `"y"`}, "on_change": {`"rebuild"`, `"replace"`, `"ignore"`},
		"trigger": {`""`, `"1"`}, "skip": {`[]`, `[]`, `[]`, `["a"]`}, "domain": {`null`, `"lab.test"`},
	}
	config := func(v map[string]string) string {
		return web(fmt.Sprintf("instances = { a = { node = %s, adopt = %s, user_data = %s, network_data = %s } }", v["node"], v["adopt"], v["own user_data"], v["network_data"]),
			pool("instance_info = "+v["instance_info"], "user_data = "+v["user_data"], "on_change = "+v["on_change"]),
			"member_triggers = { a = "+v["trigger"]+" }", "skip = "+v["skip"], "domain = "+v["domain"])
	}
	w := offline.New(t)
	rapid.Check(t, func(t *rapid.T) {
		store(w, of(anyMember(t)), `instances = { a = {} }`, pool())
		final := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(choices)) {
			final[name] = rapid.SampledFrom(choices[name]).Draw(t, name)
		}
		if final["node"] == "null" {
			final["adopt"] = "false"
		}
		first := maps.Clone(final)
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(choices))), 1, 3).Draw(t, "unknown") {
			first[name] = "unknown"
		}
		read, applied := w.Plan(config(first)).Succeeds(), w.Plan(config(final)).Succeeds()
		for _, words := range []string{"reinstalls", "erases disks"} {
			if strings.Contains(applied.String(), words) {
				require.Contains(t, read.String(), words)
			}
		}
		require.Subset(t, flags(read.Changes[theRole].After), flags(applied.Changes[theRole].After))
		if read.Changes[theRole].After["members"] != offline.Unknown {
			require.Subset(t, memberFlags(read, "a"), memberFlags(applied, "a"))
			require.True(t, memberHarm(read).Covers(memberHarm(applied)), "%s\n%s", read, applied)
		}
	})
}
