package ironic

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

const (
	// FreshFor is how long a write may rest on a read.
	FreshFor = time.Second
	// longestPostponement bounds how long a postponedWrite gives way. It gives none in the same time before its deadline.
	longestPostponement = time.Minute
)

const (
	// freshWrite goes first, or its read would have to be made again.
	freshWrite rank = iota
	staleWrite
	// newWork is the read with which the work on a machine begins.
	newWork
	// postponedWrite is stale and Postponable. Ironic has time for it while the last machines are deploying.
	postponedWrite
)

type postponableKey struct{}

// Postponable lets a write give way to new work, unless it has its turn while its read is fresh.
func Postponable(ctx context.Context) context.Context {
	return context.WithValue(ctx, postponableKey{}, true)
}

// rankOf ranks a write by the read that it rests on, which is nil for a create.
func rankOf(ctx context.Context, seen *Node) rank {
	switch {
	case seen == nil || !seen.Stale():
		return freshWrite
	case ctx.Value(postponableKey{}) != nil && time.Since(seen.ReadAt) < longestPostponement && !endsWithin(ctx, longestPostponement):
		return postponedWrite
	}
	return staleWrite
}

func endsWithin(ctx context.Context, limit time.Duration) bool {
	deadline, bounded := ctx.Deadline()
	return bounded && time.Until(deadline) <= limit
}

// unsentError is a write that was called off.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// throttled sends a write that was decided on seen, unless that read has gone stale and the node has changed.
// The window compares the time that it takes with that of other writes of its kind.
func (c *Client) throttled(ctx context.Context, kind string, seen *Node, write func() error) error {
	place, err := c.shared.writes.enter(ctx, func() rank { return rankOf(ctx, seen) })
	if err != nil {
		return unsentError{err}
	}
	defer place.leave()
	if seen != nil && seen.Stale() {
		now, err := c.Node(ctx, seen.UUID)
		if err != nil {
			return unsentError{err}
		}
		if !reflect.DeepEqual(now.grounds(), seen.grounds()) {
			return unsentError{wait.Againf("the node has changed while a write to it waited")}
		}
	}
	began := time.Now()
	if err := write(); err != nil {
		return err
	}
	place.measure(kind, time.Since(began))
	return nil
}

// NodeForWrite is Node for a read that a write follows. It waits until that write has room, so that the read is still fresh then.
func (c *Client) NodeForWrite(ctx context.Context, ident string) (*Node, error) {
	place, err := c.shared.writes.enter(ctx, func() rank { return newWork })
	if err != nil {
		return nil, err
	}
	defer place.leave()
	return c.Node(ctx, ident)
}

// Stale reports whether the node must be read again before a write.
func (n *Node) Stale() bool { return time.Since(n.ReadAt) > FreshFor }

// grounds is what decides whose a node is, whether it may be taken, and what a verb does to its disks.
func (n *Node) grounds() []any {
	return []any{
		n.ProvisionState, n.ProvisionUpdatedAt, n.InstanceUUID, n.AllocationUUID, n.Extra,
		n.Maintenance, n.Protected, n.Retired, n.ResourceClass, slices.Sorted(slices.Values(n.Traits)), n.Fields["automated_clean"],
	}
}
