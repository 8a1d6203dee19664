package benchmark

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// The deploys never end by themselves. Ironic takes 250 of them, and turns the others away.
func BenchmarkWaitingOn300(b *testing.B) {
	const machines, taken, window, changes = 300, 250, 30 * time.Second, 5
	r := newRunner(b)
	var rate float64
	var slowest time.Duration
	for b.Loop() {
		f := r.newFleet(machines, lab.Object{"sim_deploy_wait": -1})
		apply := f.workspace("role.tf", machines).Command(b.Context(), "apply", "-auto-approve")
		require.NoError(b, apply.Start())
		var waiting []any
		require.Eventually(b, func() bool {
			page, _ := f.Do(b.Context(), http.MethodGet, "nodes?provision_state=wait+call-back", nil)
			waiting, _ = page["nodes"].([]any)
			return len(waiting) >= taken && len(f.proxy.Requests(`^PUT `)) >= machines
		}, 15*time.Minute, 5*time.Second)
		time.Sleep(window / 3)

		f.proxy.Forget()
		time.Sleep(window)
		rate = max(rate, float64(f.requests())/window.Seconds())

		// The provider has seen that a deploy has ended when it reads that one node.
		for _, node := range waiting[:changes] {
			uuid := fmt.Sprint(node.(lab.Object)["uuid"])
			f.proxy.Forget()
			_, err := f.Do(b.Context(), http.MethodPut, "nodes/"+uuid+"/states/provision", lab.Object{"target": "deleted"})
			require.NoError(b, err)
			changed := time.Now()
			require.Eventually(b, func() bool { return len(f.proxy.Requests(`^GET /v1/nodes/`+uuid)) > 0 }, time.Minute, 20*time.Millisecond)
			slowest = max(slowest, time.Since(changed))
		}
		require.NoError(b, apply.Cancel())
		_ = apply.Wait()
		f.close()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate, "requests/s")
	b.ReportMetric(slowest.Seconds(), "s-to-see-a-change")
	require.Less(b, rate, 1.0, "requests a second")
	require.Less(b, slowest, 5*time.Second)
}
