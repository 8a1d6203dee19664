package benchmark

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

var hardware = lab.Object{"sim_clean_wait": 3, "sim_deploy_wait": 7}

// fleet is a new Ironic, behind a proxy that counts requests.
type fleet struct {
	*runner
	*lab.Ironic
	proxy *lab.Proxy
}

func (r *runner) newFleet(available int, knobs lab.Object) fleet {
	ironic, err := lab.StartIronic(r.Context(), lab.IronicOptions{})
	require.NoError(r, err)
	f := fleet{r, ironic, lab.NewProxy(ironic.URL)}
	f.proxy.Start()
	r.Cleanup(f.close)
	if available > 0 {
		require.NoError(r, ironic.Stock(r.Context(), available, knobs))
	}
	return f
}

func (f fleet) close() {
	f.proxy.Close()
	f.Close()
}

func (f fleet) workspace(file string, size int) lab.Workspace {
	return f.runner.workspace(file, "IRONIC_ENDPOINT="+f.proxy.URL, fmt.Sprint("TF_VAR_size=", size))
}

func (f fleet) requests() int { return len(f.proxy.Requests("")) }

// deployed checks from Ironic's side that the work was done, and ends the fleet.
func (f fleet) deployed(machines int) {
	page, err := f.Do(f.Context(), http.MethodGet, "nodes?provision_state=active", nil)
	require.NoError(f, err)
	active, _ := page["nodes"].([]any)
	require.Equal(f, machines, len(active), "active nodes")
	f.Logf("requests for %d machines: %v", machines, f.profile())
	f.close()
}

var particulars = regexp.MustCompile(`\?.*|/[0-9a-f-]{36}|/m-\d+`)

// profile counts the requests by kind and status.
func (f fleet) profile() map[string]int {
	kinds := map[string]int{}
	for _, request := range f.proxy.Requests("") {
		kinds[fmt.Sprint(request.Method, " ", particulars.ReplaceAllString(request.URI, ""), " ", request.Status)]++
	}
	return kinds
}

// compareWithBareClient returns the most requests that the provider sent for each machine.
func compareWithBareClient(b *testing.B, most float64, file string, available, machines int, work bareWork, flags ...string) (requests float64) {
	r := newRunner(b)
	compare(b, most, func() time.Duration {
		f := r.newFleet(available, hardware)
		defer f.deployed(machines)
		took := r.terraform(f.workspace(file, machines), append([]string{"apply", "-auto-approve"}, flags...)...)
		requests = max(requests, float64(f.requests())/float64(machines))
		return took
	}, func() time.Duration { return r.bare(available, machines, work) })
	b.Logf("%.1f requests for each machine", requests) // a missed target would hide a metric
	return requests
}

// bare times the bare client on a new Ironic.
func (r *runner) bare(available, machines int, work bareWork) time.Duration {
	f := r.newFleet(available, hardware)
	defer f.deployed(machines)
	took, err := driveAll(r.Context(), f.proxy.URL, machines, work)
	require.NoError(r, err)
	return took
}

func BenchmarkThirtyMachines(b *testing.B) {
	for parallelism, most := range map[string]float64{"parallelism=10": 1.5, "parallelism=30": 1.25} {
		b.Run(parallelism, func(b *testing.B) {
			requests := compareWithBareClient(b, most, "nodes_and_role.tf", 0, 30, (*bareClient).enrollAndDeploy, "-"+parallelism)
			require.LessOrEqual(b, requests, 15.0, "requests for each machine")
		})
	}
}

func BenchmarkRoleOf300(b *testing.B) {
	requests := compareWithBareClient(b, 1.15, "role.tf", 300, 300, (*bareClient).deploy)
	require.LessOrEqual(b, requests, 5.0, "requests for each member")
}

// The baseline is ten times a role of 100.
func BenchmarkRoleOf1000(b *testing.B) {
	r, megabytes := newRunner(b), map[int]float64{}
	apply := func(members int) time.Duration {
		f := r.newFleet(members, hardware)
		defer f.deployed(members)
		r.peakBytes = 0
		took := r.terraform(f.workspace("role.tf", members), "apply", "-auto-approve")
		megabytes[members] = max(megabytes[members], float64(r.peakBytes)/1e6)
		return took
	}
	compare(b, 1.2, func() time.Duration { return apply(1000) }, func() time.Duration { return 10 * apply(100) })
	b.Logf("%.0f MB for 100 members, and %.0f MB for 1,000", megabytes[100], megabytes[1000])
	require.Less(b, megabytes[1000], min(200, 10*megabytes[100]), "the provider's peak memory, in MB")
}
