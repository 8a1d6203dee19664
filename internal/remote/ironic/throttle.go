package ironic

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

const (
	// mostWrites keeps a large role's writes waiting here, where they can be called off, and not in Ironic's backlog.
	mostWrites = 32
	// FreshFor is how long a write may rest on a read.
	FreshFor = time.Second
)

// unsentError is a write that was called off.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// throttled sends a write that was decided on seen, unless that read has gone stale and the node has changed.
func (c *Client) throttled(ctx context.Context, seen *Node, write func() error) error {
	if err := c.shared.writes.enter(ctx, seen); err != nil {
		return unsentError{err}
	}
	defer c.shared.writes.leave()
	if seen.Stale() {
		now, err := c.Node(ctx, seen.UUID)
		if err != nil {
			return unsentError{err}
		}
		if !reflect.DeepEqual(now.grounds(), seen.grounds()) {
			return unsentError{wait.Againf("the node has changed while a write to it waited")}
		}
	}
	return write()
}

// NodeForWrite is Node for a read that a write follows. It waits until that write has room, so that the read is still fresh then.
func (c *Client) NodeForWrite(ctx context.Context, ident string) (*Node, error) {
	if err := c.shared.writes.enter(ctx, nil); err != nil {
		return nil, err
	}
	defer c.shared.writes.leave()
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
