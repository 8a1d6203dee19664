package acceptance

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Both workspaces find the same nodes free, and no write of either arrives before each has sent one for every member.
func TestTwoWorkspacesThatRaceForOnePoolShareNoMachine(t *testing.T) {
	first := newEnv(t)
	first.rack(5)
	second := first.another()
	first.config(provider(`owner_id = "first"`), role(`size = 2`, pool()))
	second.config(provider(`owner_id = "second"`), role(`size = 2`, pool(image("two"))))

	var arrived sync.WaitGroup
	arrived.Add(4)
	together := make(chan struct{})
	go func() { arrived.Wait(); close(together) }()
	first.proxy.Hold(`^PATCH .*"/instance_uuid"`, 4, func() {
		arrived.Done()
		select {
		case <-together:
		case <-t.Context().Done():
		}
	})
	applies := []running{first.start("apply", "-auto-approve"), second.start("apply", "-auto-approve")}
	for _, apply := range applies {
		apply.exits(0)
	}
	contested := first.proxy.Requests(`^PATCH .*"/instance_uuid"`)
	require.Greater(t, len(contested), 4, "nobody lost a race")

	taken := map[any]bool{}
	for name, e := range map[string]*env{"one": first, "two": second} {
		e.planIsEmpty()
		for _, id := range e.members("machine_id") {
			live := e.do(http.MethodGet, "nodes/"+id.(string), nil)
			require.EqualValues(t, []any{"active", 1.0, "http://127.0.0.1/" + name + ".qcow2"}, []any{live[state], at(live, deploys), at(live, installed+"image_source")})
			taken[id] = true
		}
	}
	require.Len(t, taken, 4)

	first.destroy()
	second.planIsEmpty()
}
