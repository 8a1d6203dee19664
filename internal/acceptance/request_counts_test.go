package acceptance

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// accepted counts the requests that match, without those that met a lock and were sent again.
func (e *env) accepted(pattern string) int {
	return len(slices.DeleteFunc(e.proxy.Requests(pattern), func(r lab.Request) bool { return r.Status >= http.StatusBadRequest }))
}

// unmarked counts the active nodes whose marker does not say that their role's create has finished.
func (e *env) unmarked() (count int) {
	for _, node := range e.do(http.MethodGet, "nodes?provision_state=active&fields=extra", nil)["nodes"].([]any) {
		member := node.(lab.Object)["extra"].(lab.Object)[marker.DeploymentKey].(lab.Object)["member"].(lab.Object)
		if member["unfinished"] == true {
			count++
		}
	}
	return count
}

const largeRole, witnesses = 9, 5

// largeRole has more members than a create marks as finished.
func (e *env) largeRole(first int, lines ...string) *env {
	instances := fmt.Sprintf(`instances = { for i in range(%d, %d) : "w-${i}" => {} }`, first, largeRole)
	return e.config(role(append(lines, instances, `serial = "100%"`, pool(`resource_class = "rack"`))...))
}

func withLargeRole(t *testing.T) *env {
	e := ownIronic(t, lab.IronicOptions{})
	require.NoError(t, e.ironic.Stock(t.Context(), largeRole, lab.Object{}))
	e.largeRole(0).apply()
	return e
}

func (e *env) refusesACopy() {
	e.Helper()
	e.another().largeRole(0).applyFails().says("terraform import")
	require.Empty(e, e.writes())
}

// Reads depend on how long the machines take, so the benchmarks count those.
func TestARoleTakesThreeWritesForEachMember(t *testing.T) {
	e := withLargeRole(t)
	require.Equal(t, largeRole, e.accepted(`^PUT `))
	require.Equal(t, 2*largeRole+witnesses, e.accepted(`^(PATCH|POST|DELETE) `))
	require.Equal(t, largeRole-witnesses, e.unmarked())

	e.proxy.Forget()
	e.planIsEmpty()
	require.LessOrEqual(t, e.accepted(`^GET /v1/nodes`), 2, "the pool, and the markers of reserved nodes")
	e.refusesACopy()
}

func TestALargeRoleIsMarkedAsFinishedBeforeAnyMemberLeaves(t *testing.T) {
	t.Run("update", func(t *testing.T) {
		e := withLargeRole(t)
		e.largeRole(witnesses).plan()
		e.stallDuring(`"deleted"`, lab.IronicError(http.StatusServiceUnavailable, "no free conductor workers"), func() {
			require.Zero(t, e.unmarked())
		}).exits(0)
		e.refusesACopy()
	})
	t.Run("killed rename", func(t *testing.T) {
		e := withLargeRole(t)
		renamed := []string{`name = "control"`, `previous_id = "NAME/web"`}
		e.largeRole(witnesses, renamed...).plan()
		e.breakAt(`"deleted"`, running.kill)
		require.Zero(t, e.unmarked())
		e.converge()
		require.Len(t, e.members("machine_id"), largeRole-witnesses)
		require.Len(t, e.do(http.MethodGet, "nodes?provision_state=active", nil)["nodes"], largeRole-witnesses)
	})
	t.Run("killed rename that is taken back", func(t *testing.T) {
		e := withLargeRole(t)
		e.largeRole(1, `name = "control"`, `previous_id = "NAME/web"`).breakAt(`"deleted"`, running.kill)
		e.largeRole(1).converge()
		require.NotContains(t, fmt.Sprint(e.do(http.MethodGet, "nodes?provision_state=active&fields=extra", nil)), "role:control")
	})
	t.Run("a witness takes no write", func(t *testing.T) {
		e := ownIronic(t, lab.IronicOptions{})
		require.NoError(t, e.ironic.Stock(t.Context(), largeRole, lab.Object{}))
		const finishedMember = `^PATCH .*"token":"[^"]+"}` // "unfinished" would follow the token
		e.proxy.Inject(finishedMember, 1, lab.IronicError(http.StatusForbidden, "not now"))
		e.largeRole(0).apply()
		require.Zero(t, e.unmarked())
	})
	t.Run("update with no work", func(t *testing.T) {
		e := withLargeRole(t)
		e.largeRole(0, `skip = ["w-8"]`).apply()
		require.Zero(t, e.unmarked())
	})
	t.Run("failed destroy", func(t *testing.T) {
		e := withLargeRole(t)
		e.do(http.MethodPatch, "nodes/m-8", []lab.Object{{"op": "add", "path": "/protected", "value": true}})
		e.run(1, "destroy", "-auto-approve")
		require.Zero(t, e.unmarked())
		e.refusesACopy()
	})
}

func TestANodeTakesFiveWritesToEnroll(t *testing.T) {
	e := newEnv(t)
	e.config(node(`ports = [{ address = "MAC:01" }]`)).apply()
	for pattern, writes := range map[string]int{`^POST `: 2, `^PUT `: 2, `^(PATCH|DELETE) `: 1} {
		require.Equal(t, writes, e.accepted(pattern), pattern)
	}
}
