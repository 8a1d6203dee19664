package machine

import (
	"context"
	"errors"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// result is how a turn of a loop ends, or a part of one. A part that is not done ends its turn.
type result struct {
	// err ends the loop, unless it asks to wait.
	err error
	// again starts the next turn without a pause.
	again reason
}

type reason int

const (
	wrote reason = iota + 1
	// waited follows a wait, which the deadline bounds.
	waited
)

var done = result{}

func (r result) isDone() bool { return r.err == nil && r.again == 0 }

// ended is done, unless there is an error.
func ended(err error) result { return result{err: err} }

// afterWrite ends a turn that has sent a write.
func afterWrite(err error) result { return after(wrote, err) }

func after(again reason, err error) result {
	if err != nil {
		return ended(err)
	}
	return result{again: again}
}

// loop calls turn on a fresh read of this one node, until it neither writes nor asks to wait.
func (m *Machine) loop(ctx context.Context, turn func() result) error {
	m.fresh = m.fresh && !m.Node.Listed
	return m.repeat(ctx, func() error { return m.reload(ctx) }, turn)
}

// loopOnMarkers is loop for a turn that writes only markers. Many machines' reads can then be one list.
func (m *Machine) loopOnMarkers(ctx context.Context, turn func() result) error {
	return m.repeat(ctx, func() error { return m.seeRead(m.client.BatchedRead(ctx, m.Node.UUID, m.Node.ResourceClass)) }, turn)
}

func (m *Machine) repeat(ctx context.Context, read func() error, turn func() result) error {
	// A server that takes a write and does not keep it must not be asked for ever.
	const mostWrites = 1000
	for writes := 0; writes < mostWrites; {
		var last result
		err := ironic.Retry(ctx, func() error {
			if !m.fresh || m.Node.Stale() {
				if err := read(); err != nil {
					return err
				}
			}
			m.fresh = false
			if last = m.endTrial(ctx); last.isDone() {
				last = turn()
			}
			return last.err
		})
		switch {
		case err != nil || last.isDone():
			return m.Quote(ctx, err)
		case last.again == wrote:
			writes++
		default:
			writes = 0
		}
	}
	return errors.New("the provider's changes to the node keep being undone. Check whether another tool or workspace manages the node")
}

// patch ends the turn, unless there is nothing to patch.
func (m *Machine) patch(ctx context.Context, ops []declared.Op) result {
	if len(ops) == 0 {
		return done
	}
	if err := m.settled(); err != nil {
		return ended(err)
	}
	if state := m.Node.ProvisionState; state == provision.CleanHold || state == provision.DeployHold {
		return ended(m.refused(provision.OnHold)) // Ironic takes no edit there, and its 409 reads like a lock
	}
	node, err := m.client.PatchNode(ctx, m.Node, ops)
	m.unanswered = ironic.Unanswered(err)
	return afterWrite(m.seeRead(node, err))
}

// settled asks to wait while Ironic works on the node.
func (m *Machine) settled() error {
	switch {
	case m.Node.Reservation != "":
		return wait.Againf("the node is locked by host %s", m.Node.Reservation)
	case m.Node.ProvisionState.Busy():
		return stillIn(m.Node.ProvisionState)
	}
	return nil
}

func stillIn(state provision.State) error { return wait.Againf("the node is still in %q", state) }
