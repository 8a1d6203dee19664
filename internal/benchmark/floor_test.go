package benchmark

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// A floor is the bare client under the constraints that the provider cannot shed, against the bare client without them.
// It has no target, and leaves out the time of Terraform itself.

func BenchmarkFloorOf300(b *testing.B) {
	r := &runner{B: b}
	compare(b, math.Inf(1),
		func() time.Duration { return r.bare(300, 300, (*bareClient).deploySafely) },
		func() time.Duration { return r.bare(300, 300, (*bareClient).deploy) })
}

func BenchmarkFloorOf30(b *testing.B) {
	for _, parallelism := range []int{10, 30} {
		b.Run(fmt.Sprint("parallelism=", parallelism), func(b *testing.B) {
			r := &runner{B: b}
			compare(b, math.Inf(1),
				func() time.Duration { return r.bare(0, 30, asTheProviderMust(30, parallelism)) },
				func() time.Duration { return r.bare(0, 30, (*bareClient).enrollAndDeploy) })
		})
	}
}

// The floors leave out the time in which Terraform starts and plans, and in which it saves its state and exits.
// This overstates that time a little: it includes the provider's first reads, and Ironic's work on the last write.
func BenchmarkIdleTimeOf30(b *testing.B) {
	r := newRunner(b)
	var before, after []float64
	for b.Loop() {
		f := r.newFleet(0, hardware)
		var first, last atomic.Int64
		f.proxy.Hold(`^(POST|PUT|PATCH) `, lab.Always, func() {
			now := time.Now().UnixNano()
			first.CompareAndSwap(0, now)
			last.Store(now)
		})
		workspace := f.workspace("nodes_and_role.tf", 30)
		began := time.Now()
		took := r.terraform(workspace, "apply", "-auto-approve", "-parallelism=30")
		f.deployed(30)
		before = append(before, time.Unix(0, first.Load()).Sub(began).Seconds())
		after = append(after, began.Add(took).Sub(time.Unix(0, last.Load())).Seconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(before), "s-before-the-first-write")
	b.ReportMetric(median(after), "s-after-the-last-write")
}

// asTheProviderMust enrolls so many machines at a time, and deploys once the last is available, as a role that depends on its nodes does.
func asTheProviderMust(machines, parallelism int) bareWork {
	var enrolled sync.WaitGroup
	enrolled.Add(machines)
	places := make(chan struct{}, parallelism)
	return func(c *bareClient, ctx context.Context, i int) error {
		places <- struct{}{}
		err := c.enrollSafely(ctx, i)
		<-places
		enrolled.Done()
		enrolled.Wait()
		if err != nil {
			return err
		}
		return c.deploySafely(ctx, i)
	}
}

// enrollSafely reads the node before the verb that erases it, because a list may be stale.
// Afterwards it marks the enrollment as finished, without which a killed apply cannot resume.
func (c *bareClient) enrollSafely(ctx context.Context, i int) error {
	err := c.register(ctx, i)
	if err == nil {
		err = c.read(ctx, i)
	}
	if err == nil {
		err = c.provide(ctx, i)
	}
	if err != nil {
		return err
	}
	return c.markFinished(ctx, i, "node")
}

// deploySafely reads the node first, because someone else may have taken it. Afterwards it records that the machine has been active.
// Ironic keeps no such record, and without one a failed rebuild would pass for a failed first deploy, which cleaning may recover.
func (c *bareClient) deploySafely(ctx context.Context, i int) error {
	err := c.read(ctx, i)
	if err == nil {
		err = c.deploy(ctx, i)
	}
	if err != nil {
		return err
	}
	return c.markFinished(ctx, i, "deployment")
}

// read takes a write's turn, as the provider's read before a write does.
func (c *bareClient) read(ctx context.Context, i int) error {
	_, err := c.write(ctx, http.MethodGet, fmt.Sprint("nodes/m-", i), nil)
	return err
}

func (c *bareClient) markFinished(ctx context.Context, i int, key string) error {
	_, err := c.write(ctx, http.MethodPatch, fmt.Sprint("nodes/m-", i), []lab.Object{{"op": "add", "path": "/extra/" + key, "value": "finished"}})
	return err
}
