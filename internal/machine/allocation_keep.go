package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// Ironic deletes a node's allocation when it undeploys the node. The provider
// notes the allocation on the node first, and makes it again, with the same
// UUID, once the node is available.

// keepAllocation runs before each step of a reconciler that may undeploy.
func (m *Machine) keepAllocation(ctx context.Context, step provision.Step) result {
	if step.Verb != provision.VerbUndeploy {
		if m.Node.ProvisionState != provision.Available {
			return done
		}
		return m.restoreAllocation(ctx)
	}
	id := m.Node.AllocationUUID
	if id == "" || m.holdsOwnAllocation() {
		return done
	}
	if m.kept == nil || m.kept.UUID != id {
		allocation, err := m.client.Get(ctx, ironic.Allocations, id)
		if err != nil {
			return ended(err)
		}
		m.kept = &marker.Allocation{UUID: id, Fields: declared.Object{}}
		for _, field := range []string{"name", "resource_class", "traits", "extra", "owner"} {
			if allocation[field] != nil {
				m.kept.Fields[field] = allocation[field]
			}
		}
		return result{again: wrote} // the verb needs a read that nothing has come after
	}
	if m.Node.ProvisionState.Busy() {
		return done // it takes no note now, and waiting for a deploy that hangs would be worse
	}
	return m.patch(ctx, marker.Write(m.Node.Extra, marker.AllocationKey, *m.kept))
}

func (m *Machine) restoreAllocation(ctx context.Context) result {
	if m.Markers.Allocation != nil {
		m.kept = m.Markers.Allocation
	}
	kept := m.kept
	switch {
	case kept == nil:
		return done
	case m.Node.AllocationUUID == kept.UUID:
		m.kept = nil
		return m.patch(ctx, marker.Erase(m.Node.Extra, marker.AllocationKey))
	}
	const advice = "The next plan makes a new allocation, which may pick another node."
	if m.Node.InstanceUUID != "" || m.Node.ProvisionState != provision.Available {
		return ended(m.failure(advice, "Ironic deleted its allocation %s with the undeploy, and the node is not free to be allocated again", kept.UUID))
	}
	fields := maps.Clone(kept.Fields)
	fields["candidate_nodes"] = []string{m.Node.UUID}
	if traits, isList := fields["traits"].([]any); isList {
		// The criteria have chosen the node already: one that it has lost since must not lose it the allocation.
		fields["traits"] = slices.DeleteFunc(slices.Clone(traits), func(trait any) bool { return !slices.Contains(m.Node.Traits, fmt.Sprint(trait)) })
	}
	_, err := allocate(ctx, m.client, kept.UUID, fields)
	if ironic.IsDuplicate(err) {
		if earlier, readErr := m.client.Get(ctx, ironic.Allocations, kept.UUID); readErr == nil {
			_, err = awaitAllocation(ctx, m.client, earlier)
		}
	}
	if errors.Is(err, ErrNoNode) || ironic.Rejected(err) {
		_ = m.patch(ctx, marker.Erase(m.Node.Extra, marker.AllocationKey))
		return ended(m.failure(advice, "Ironic deleted its allocation %s with the undeploy, and the allocation could not be made again: %w", kept.UUID, err))
	}
	return afterWrite(err)
}

// RestoreAllocation makes the allocation that an undeploy has deleted, if there is one.
func (m *Machine) RestoreAllocation(ctx context.Context) error {
	if m.kept == nil && m.Markers.Allocation == nil {
		return nil
	}
	return m.explain(m.loop(ctx, func() result {
		if !m.Node.ProvisionState.Deployed() {
			if err := m.settled(); err != nil {
				return ended(err)
			}
		}
		return m.restoreAllocation(ctx)
	}))
}

// Awaits reports whether the node is to get back the allocation with this UUID.
func (m *Machine) Awaits(allocation string) bool {
	kept, state := m.Markers.Allocation, m.Node.ProvisionState
	return kept != nil && kept.UUID == allocation && m.Node.InstanceUUID == "" && (!state.Deployed() || state == provision.Error)
}

// Deallocate deletes the node's allocation, or the note that would bring it back.
func (m *Machine) Deallocate(ctx context.Context, allocation string) error {
	return m.explain(m.loop(ctx, func() result {
		if m.Awaits(allocation) {
			return m.patch(ctx, marker.Erase(m.Node.Extra, marker.AllocationKey))
		}
		if m.Node.AllocationUUID == allocation {
			// In maintenance Ironic would do it, and leave a running instance that nobody holds.
			if m.Observe().WasActive {
				return ended(m.failure("Destroy the node's deployment first.", "its allocation cannot be deleted while it holds a running instance"))
			}
			if err := m.settled(); err != nil {
				return ended(err)
			}
		}
		return ended(m.client.Delete(ctx, ironic.Allocations, allocation))
	}))
}
