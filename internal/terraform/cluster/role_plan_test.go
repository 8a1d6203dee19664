package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
)

func batches(plan offline.Result) any { return plan.Succeeds().Changes[theRole].After["rollout"] }

func TestAnAdoptedMachineIsNeverErasedToBeAdoptedAgain(t *testing.T) {
	const a, empty = `instances = { a = { node = "n1", adopt = true } }`, "node n1 would be wiped, and a would then adopt it empty"
	w := stored(t, of(onNode("a", "n1", adopted)), a, pool())
	w.Plan(web(a, pool(), `name = "db"`)).Fails(empty)
	w.Plan(web(a, pool(), `cluster = unknown`)).Fails("adopt it empty")
	w.PlanReplacing(theRole, web(a, pool())).Fails(empty)
	w.PlanReplacing(theRole, web(`instances = { b = { node = unknown, adopt = true } }`, pool())).Fails("b would then adopt it empty")
	w.PlanReplacing(theRole, web(`instances = unknown`, pool())).Fails("known only after apply")
	w.Plan(web(`instances = { b = { node = "N1", adopt = true } }`, pool())).Harmless().Says("a cannot take this change", "b would then adopt it empty")

	w.Plan(web(`instances = { a = { node = "n1" } }`, pool(), `name = "db"`)).Does(offline.Replace, theRole).Says("erases disks")
	w.Plan(web(`instances = { a = { node = "n2", adopt = true } }`, pool(), `name = "db"`)).Does(offline.Replace, theRole)
}

func TestAReplacementThatCannotSucceedIsRefusedFirst(t *testing.T) {
	const both, skip = `instances = { a = {}, b = { node = "n2" } }`, `skip = ["b"]`
	w := stored(t, of(onNode("a", "n1"), onNode("b", "n2")), both, pool(), skip)
	w.PlanReplacing(theRole, web(both, pool(), skip)).Fails("skip would leave b behind", "exists already")
	w.PlanReplacing(theRole, web(both, pool())).Fails("Take b out of skip, and apply that first")
	w.Plan(web(both, pool(), `name = "db"`)).Fails("skip would leave b behind on node n2")
	w.Plan(web(both, pool(), skip, `name = "db"`)).Does(offline.Replace, theRole).Says("leaves skipped members behind")

	retired := func(m *role.Member) { m.Machine.Node.Node.Retired = true }
	w = stored(t, of(onNode("a", "n1"), onNode("b", "n2", retired)), both, pool())
	w.PlanReplacing(theRole, web(both, pool())).Fails("node n2 is retired")
	w.Plan().Does(offline.Delete, theRole)

	// Hosts with no setup keep no marker that could refuse the new role.
	stored(t, of(onHost("a"), onHost("b")), `instances = { a = {}, b = {} }`, skip).
		PlanReplacing(theRole, web(`instances = { a = {}, b = {} }`, skip)).Does(offline.Replace, theRole)
}

func TestANameThatOutlastsItsMemberFailsNoPlan(t *testing.T) {
	lines := []string{`instances = { a = {} }`, `limit = ["b"]`, `member_triggers = { b = 1 }`, `skip = ["c"]`}
	w := stored(t, of(onHost("a")), lines...)
	w.Plan(web(lines...)).Succeeds().Says("limit names no member", "member_triggers names no member", "skip names no member")
	w.Plan().Does(offline.Delete, theRole)
	w.Plan(web(`instances = { a = {} }`, `skip = ["aa"]`)).FailsOn("skip", `"aa" is not a member`)
}

func TestADomainThatMovesAnAddressRunsSetup(t *testing.T) {
	given := onHost("b")
	given.Given = "192.0.2.2"
	const both = `instances = { a = {}, b = { address = "192.0.2.2" } }`
	w := stored(t, of(onHost("a"), given), both, `domain = "old.test"`)
	require.Empty(t, batches(w.Plan(web(both, `domain = "OLD.test."`))))
	address := func(plan offline.Result) any {
		return plan.Changes[theRole].After["members"].(map[string]any)["a"].(map[string]any)["address"]
	}
	plan := w.Plan(web(both, `domain = "new.test"`))
	require.Equal(t, []any{"1: change a"}, batches(plan))
	require.Equal(t, "a.lab.new.test", address(plan))
	require.Equal(t, "a.lab.old.test", address(w.Plan(web(both, `domain = "new.test"`, `skip = ["a"]`))))

	w = stored(t, of(onNode("a", "n1")), `instances = { a = {} }`, pool())
	require.Equal(t, []any{"1: change a"}, batches(w.Plan(web(`instances = { a = {} }`, pool(), `domain = "new.test"`)).Harmless()))
}

func TestADestroyThatCanRunNoScriptSaysSo(t *testing.T) {
	a := onHost("a")
	a.Status = rollout.Unreachable
	lines := []string{`instances = { a = {}, b = {} }`, `evict = "true"`}
	stored(t, of(a), lines...).Plan().Says("removes members with no script", "- a: remove")
	stored(t, of(a, onHost("b")), lines...).Plan().Says("evict runs for them").Lacks("no script")
}

func TestADrainThatWasTakenBackIsFollowedBySetup(t *testing.T) {
	w := stored(t, of(onNode("a", "n1", func(m *role.Member) { m.Setup = "drained" })), `instances = { a = {} }`, pool())
	require.Equal(t, []any{"1: change a"}, batches(w.Plan(web(`instances = { a = {} }`, pool())).Harmless()))
}

func TestABaseVolumeIsTheSameByItsIDAndByItsName(t *testing.T) {
	const a = `instances = { a = {} }`
	guests := func(base string) string {
		return `libvirt = { pool = "p", network = "n", base_volume = "` + base + `" }`
	}
	m := onHost("a")
	m.Machine.Guest = &role.GuestFacts{Disk: "/srv/p/a.lab.qcow2", DiskBase: "/srv/p/base", BaseName: "p/base"}
	m.Machine.Guest.Marker.Pool, m.Machine.Guest.Marker.Base = "p", "/srv/p/base"
	w := stored(t, of(m), a, guests("/srv/p/base"))
	require.Empty(t, batches(w.Plan(web(a, guests("base"))).Harmless()))
	w.Plan(web(a, guests("other"))).Says("erases disks", "- a on /srv/p/a.lab.qcow2: replace")
}
