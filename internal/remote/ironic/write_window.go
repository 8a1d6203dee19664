package ironic

import (
	"context"
	"slices"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// writeWindow bounds the writes under way. A semaphore would serve them in order of arrival,
// and on a busy Ironic every read would then be stale by its turn, and be made again.
type writeWindow struct {
	mu      sync.Mutex
	free    int
	waiting []*waiter
}

type waiter struct {
	// seen is the read that the write rests on. It is nil if that read is yet to be made.
	seen     *Node
	admitted chan struct{}
}

// enter waits for a place, which leave gives back.
func (w *writeWindow) enter(ctx context.Context, seen *Node) error {
	if ctx.Err() != nil {
		return &wait.ExpiredError{Cause: ctx.Err()}
	}
	self := &waiter{seen: seen, admitted: make(chan struct{})}
	w.mu.Lock()
	w.waiting = append(w.waiting, self)
	w.admit()
	w.mu.Unlock()

	err := wait.For(ctx, self.admitted)
	if err != nil && !w.withdraw(self) {
		w.leave()
	}
	return err
}

// withdraw reports whether the waiter was still in line.
func (w *writeWindow) withdraw(self *waiter) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := len(w.waiting)
	w.waiting = slices.DeleteFunc(w.waiting, func(other *waiter) bool { return other == self })
	return len(w.waiting) < before
}

func (w *writeWindow) leave() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.free++
	w.admit()
}

// congested reports whether any write is waiting for a place.
func (w *writeWindow) congested() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting) > 0
}

// admit serves writes with a fresh read first, then other writes, and last the reads that begin new work.
func (w *writeWindow) admit() {
	for ; w.free > 0 && len(w.waiting) > 0; w.free-- {
		next := slices.IndexFunc(w.waiting, func(each *waiter) bool { return each.seen != nil && !each.seen.Stale() })
		if next < 0 {
			next = max(0, slices.IndexFunc(w.waiting, func(each *waiter) bool { return each.seen != nil }))
		}
		close(w.waiting[next].admitted)
		w.waiting = slices.Delete(w.waiting, next, next+1)
	}
}
