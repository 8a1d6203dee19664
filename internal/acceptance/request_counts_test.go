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

// finishedMembers counts the nodes whose marker says that their role's create has finished.
func (e *env) finishedMembers() (count int) {
	for _, node := range e.do(http.MethodGet, "nodes?provision_state=active&fields=extra", nil)["nodes"].([]any) {
		member := node.(lab.Object)["extra"].(lab.Object)[marker.DeploymentKey].(lab.Object)["member"].(lab.Object)
		if member["unfinished"] == nil {
			count++
		}
	}
	return count
}

// Reads depend on how long the machines take, so the benchmarks count those.
func TestALargeRoleTakesThreeWritesAMemberAndIsNeverTakenForUnfinished(t *testing.T) {
	const members, witnesses = 16, 5
	e := ownIronic(t, lab.IronicOptions{})
	require.NoError(t, e.ironic.Stock(t.Context(), members, lab.Object{}))
	from := func(first int) string {
		return role(fmt.Sprintf(`instances = { for i in range(%d, %d) : "w-${i}" => {} }`, first, members), `serial = "100%"`, pool(`resource_class = "rack"`))
	}
	e.config(from(0)).apply()
	require.Equal(t, members, e.accepted(`^PUT `))
	require.Equal(t, 2*members+witnesses, e.accepted(`^(PATCH|POST|DELETE) `))
	require.Equal(t, witnesses, e.finishedMembers())

	e.proxy.Forget()
	e.planIsEmpty()
	require.LessOrEqual(t, e.accepted(`^GET /v1/nodes`), 2, "the pool, and the markers of reserved nodes")

	// The members that say so leave, and others say it in their place.
	e.config(from(witnesses)).apply()
	require.Equal(t, witnesses, e.finishedMembers())
	other := e.another().config(from(witnesses))
	other.applyFails().says("terraform import")
	require.Empty(t, e.writes())

	// An import changes every marker's token, so the first state can no longer erase any member.
	other.run(0, "import", theRole, "NAME/web")
	other.converge().harmless()
	require.Equal(t, members-witnesses, e.finishedMembers())
	e.sent()
}

func TestANodeTakesFiveWritesToEnroll(t *testing.T) {
	e := newEnv(t)
	e.config(node(`ports = [{ address = "MAC:01" }]`)).apply()
	for pattern, writes := range map[string]int{`^POST `: 2, `^PUT `: 2, `^(PATCH|DELETE) `: 1} {
		require.Equal(t, writes, e.accepted(pattern), pattern)
	}
}
