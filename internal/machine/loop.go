package machine

import (
	"cmp"
	"context"
	"errors"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Both end a turn, and the next starts without a pause.
var (
	errWrote = errors.New("the node has changed")
	// errWaited follows a wait, which the deadline bounds.
	errWaited = errors.New("the node may have changed")
)

// loop calls turn on a fresh read of this one node, until it neither writes nor asks to wait.
func (m *Machine) loop(ctx context.Context, turn func() error) error {
	m.fresh = m.fresh && !m.Node.Listed
	return m.repeat(ctx, func() error { return m.reload(ctx) }, turn)
}

// loopOnMarkers is loop for a turn that writes only markers. Many machines' reads can then be one list.
func (m *Machine) loopOnMarkers(ctx context.Context, turn func() error) error {
	return m.repeat(ctx, func() error { return m.seeRead(m.client.BatchedRead(ctx, m.Node.UUID, m.Node.ResourceClass)) }, turn)
}

func (m *Machine) repeat(ctx context.Context, read, turn func() error) error {
	// A server that takes a write and does not keep it must not be asked for ever.
	const mostWrites = 1000
	for writes := 0; writes < mostWrites; {
		err := ironic.Retry(ctx, func() error {
			if !m.fresh || m.Node.Stale() {
				if err := read(); err != nil {
					return err
				}
			}
			m.fresh = false
			return turn()
		})
		switch {
		case errors.Is(err, errWrote):
			writes++
		case errors.Is(err, errWaited):
			writes = 0
		default:
			return err
		}
	}
	return errors.New("the node keeps losing what is written to it: is something else managing it?")
}

// wrote ends a turn after a write.
func wrote(err error) error { return cmp.Or(err, errWrote) }

// patch ends the turn, unless there is nothing to patch.
func (m *Machine) patch(ctx context.Context, ops []declared.Op) error {
	if len(ops) == 0 {
		return nil
	}
	if err := m.settled(); err != nil {
		return err
	}
	node, err := m.client.PatchNode(ctx, m.Node, ops)
	if m.unanswered = ironic.Unanswered(err); err != nil {
		return err
	}
	return wrote(m.see(node))
}

// settled asks to wait while Ironic works on the node.
func (m *Machine) settled() error {
	switch {
	case m.Node.Reservation != "":
		return wait.Againf("the node is locked by host %s", m.Node.Reservation)
	case m.Node.ProvisionState.Busy():
		return wait.Againf("the node is still in %q", m.Node.ProvisionState)
	}
	return nil
}
