package ironic

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func always(r rank) func() rank { return func() rank { return r } }

func enter(t *testing.T, window *writeWindow) *place {
	p, err := window.enter(t.Context(), always(newWork))
	require.NoError(t, err)
	return p
}

func TestTheOrderInWhichWaitingRequestsAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window := newWriteWindow()
		blocking := []*place{enter(t, window), enter(t, window)}
		var served []string
		join := func(name string, rank func() rank) {
			go func() {
				p, err := window.enter(t.Context(), rank)
				assert.NoError(t, err)
				served = append(served, name)
				p.leave()
			}()
			synctest.Wait()
		}
		write := func(age time.Duration, postponable bool, timeout time.Duration) func() rank {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			t.Cleanup(cancel)
			if postponable {
				ctx = Postponable(ctx)
			}
			seen := &Node{ReadAt: time.Now().Add(-age), Listed: true}
			return func() rank { return rankOf(ctx, seen) }
		}
		join("marker", write(2*FreshFor, true, time.Hour))
		join("read 1", always(newWork))
		join("gone stale in line", write(FreshFor, false, time.Hour))
		join("read 2", always(newWork))
		join("marker that has waited long", write(longestPostponement, true, time.Hour))
		join("marker near its deadline", write(2*FreshFor, true, longestPostponement))
		time.Sleep(time.Millisecond)
		join("fresh", write(0, false, time.Hour))
		join("fresh marker", write(0, true, time.Hour))
		join("create", func() rank { return rankOf(t.Context(), nil) })
		require.Empty(t, served)

		blocking[0].leave()
		synctest.Wait()
		require.Equal(t, []string{
			"fresh", "fresh marker", "create",
			"gone stale in line", "marker that has waited long", "marker near its deadline",
			"read 1", "read 2", "marker",
		}, served)
		require.Equal(t, blocking[1:], window.admitted)
	})
}

func TestAWriteThatIsCalledOffKeepsNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window := newWriteWindow()
		other := enter(t, window)
		for range 100 {
			blocking := enter(t, window)
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				if p, err := window.enter(ctx, always(newWork)); err == nil {
					p.leave()
				}
			}()
			synctest.Wait()
			cancel()
			blocking.leave() // races with the waiter, which may be admitted as it gives up
			synctest.Wait()
			require.Equal(t, []*place{other}, window.admitted)
			require.Empty(t, window.waiting)
			_, err := window.enter(ctx, always(newWork))
			require.ErrorIs(t, err, context.Canceled)
		}
	})
}

func TestRequestsThatHangHoldUpTheOthersOnlyForAMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window, began := newWriteWindow(), time.Now()
		for hanging := range mostWrites {
			enter(t, window)
			require.Equal(t, time.Duration(hanging/fewestWrites)*overdueAfter, time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err := window.enter(ctx, always(freshWrite))
		require.ErrorIs(t, err, context.DeadlineExceeded, "no more than mostWrites are ever under way")
	})
}

func TestTheCleanUpAfterAnInterruptDoesNotWaitForTheWindowToGrow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window, began := newWriteWindow(), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		for range mostWrites {
			_, err := window.enter(ctx, always(staleWrite))
			require.NoError(t, err)
		}
		require.Zero(t, time.Since(began))
		_, err := window.enter(ctx, always(staleWrite))
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

// queueing describes a server by the mean times that a write takes on it. The slowest writes take five times as long as the quickest.
type queueing struct {
	workers int
	// working is spent on one of the workers, and waiting in the network or on another service.
	working, waiting time.Duration
}

// serve sends all writes at once through a window. It returns how long that took, and how many were under way on average.
func (q queueing) serve(t *testing.T, writes int) (took time.Duration, underWay float64) {
	window, workers, began := newWriteWindow(), make(chan struct{}, q.workers), time.Now()
	random, latencies := rand.New(rand.NewPCG(1, 2)), make(chan time.Duration, writes) //nolint:gosec // seeded, to be repeatable
	var group sync.WaitGroup
	for range writes {
		factor := (1 + 4*random.Float64()) / 3
		group.Go(func() {
			p, err := window.enter(t.Context(), always(freshWrite))
			assert.NoError(t, err)
			defer p.leave()
			sent := time.Now()
			time.Sleep(time.Duration(factor * float64(q.waiting)))
			workers <- struct{}{}
			time.Sleep(time.Duration(factor * float64(q.working)))
			<-workers
			p.measure("write", time.Since(sent))
			latencies <- time.Since(sent)
		})
		synctest.Wait()
	}
	group.Wait()
	close(latencies)
	took = time.Since(began)
	for latency := range latencies {
		underWay += float64(latency) / float64(took)
	}
	return took, underWay
}

func TestTheWindowKeepsAnyServerBusyWithFewWrites(t *testing.T) {
	const ms, writes = time.Millisecond, 2000
	for name, server := range map[string]queueing{
		"one process":                {1, 50 * ms, ms},
		"one process, far away":      {1, 50 * ms, 150 * ms},
		"eight processes":            {8, 50 * ms, ms},
		"eight processes, far away":  {8, 50 * ms, 150 * ms},
		"waits for a slow service":   {3, 50 * ms, 800 * ms},
		"waits for a slower service": {3, 50 * ms, 5000 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				// enough is how many writes must be under way to keep all workers busy.
				alone := float64(server.working + server.waiting)
				enough := min(float64(server.workers)*alone/float64(server.working), mostWrites)
				took, underWay := server.serve(t, writes)
				assert.Less(t, float64(took), 1.35*writes*alone/enough, "the time, against the shortest that is possible")
				assert.Less(t, underWay, 2*enough+fewestWrites, "writes under way")
			})
		})
	}
}
