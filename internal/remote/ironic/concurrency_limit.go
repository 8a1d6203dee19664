package ironic

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// IsAtConcurrencyLimit reports whether a verb was turned away because Ironic has all the work that it takes at once.
func IsAtConcurrencyLimit(err error) bool {
	return openstack.Says(err, http.StatusInternalServerError, "concurrent action limit") ||
		openstack.Says(err, http.StatusServiceUnavailable, "concurrent action limit", "free conductor workers")
}

// queue lets the verbs that met Ironic's concurrency limit try again one at a time.
type queue struct {
	length atomic.Int64
	// head is held by the first in line, and moved is signalled when Ironic takes a verb.
	head  *semaphore.Weighted
	moved chan struct{}
}

func newQueue() *queue {
	return &queue{head: semaphore.NewWeighted(1), moved: make(chan struct{}, 1)}
}

func (q *queue) advance() {
	select {
	case q.moved <- struct{}{}:
	default:
	}
}

// AwaitCapacity returns when it is the caller's turn to try again a verb that has been refused so many times.
func (c *Client) AwaitCapacity(ctx context.Context, refusals int) error {
	const pausePerVerb, longestPause = 500 * time.Millisecond, 4 * time.Second
	q := c.shared.verbs
	q.length.Add(1)
	defer q.length.Add(-1)
	if err := wait.Acquire(ctx, q.head); err != nil {
		return err
	}
	defer q.head.Release(1)
	pause, cancel := context.WithTimeout(ctx, min(time.Duration(max(q.length.Load(), int64(refusals)))*pausePerVerb, longestPause))
	defer cancel()
	if err := wait.For(pause, q.moved); ctx.Err() != nil {
		return err
	}
	return nil
}
