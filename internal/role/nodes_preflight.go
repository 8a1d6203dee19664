package role

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// preflight has the first member prefer the first node. It fails if a member would lose its
// node and find no other, or if the lack of nodes alone would break the budget.
func (n *nodes) preflight(ctx context.Context, members Members, tasks Tasks) error {
	var homeless, displaced []*Member
	for _, m := range members.Sorted() {
		wanted, task := n.Wanted[m.Name], tasks[m.Name]
		switch {
		case task.Work == rollout.None, task.Work == rollout.Remove:
		case wanted.Node == "" && !m.Machine.Held():
			homeless = append(homeless, m)
		case wanted.Node == "" && task.Erases:
			if node, err := n.load(ctx, m.Machine.ID); err == nil && n.outside(node) != "" {
				displaced = append(displaced, m)
			}
		case task.Erases:
			if err := n.checkPin(ctx, wanted, m); err != nil {
				return err
			}
		}
	}
	takers := slices.Concat(displaced, homeless)
	if len(takers) == 0 {
		return nil
	}
	free, others, err := n.free(ctx)
	degraded := slices.ContainsFunc(members.Sorted(), func(m *Member) bool { return m.Status.Degraded() })
	switch {
	case err != nil:
		return err
	case len(free) < len(displaced):
		return fmt.Errorf("%s cannot be replaced, so nothing was changed: their nodes are retired or have left the pool, and it has too few free nodes: %d wanted, %d found.%s\n\n%s",
			Names(displaced), len(displaced), len(free), others, poolAdvice)
	case n.Policy.Budget.Exceeded(len(takers)-len(free), len(n.Wanted)) && !degraded:
		return fmt.Errorf("too few free nodes: %d wanted, %d found. Nothing was changed.%s\n\n%s", len(takers), len(free), others, poolAdvice)
	}
	for i, m := range takers[:min(len(takers), len(free))] {
		n.pool.prefer(m.Name, free[i])
	}
	return nil
}

const poolAdvice = "Add or repair nodes, and apply again. A member that leaves frees its node only after the others have joined, so remove it in an apply of its own"

// checkPin fails if a member's `node` would take no deploy once the member's present node has been erased.
func (n *nodes) checkPin(ctx context.Context, wanted Wanted, m *Member) error {
	node, err := n.load(ctx, wanted.Node)
	moves := !n.settings.pins(wanted, m) || err == nil && node.Node.UUID != m.Machine.ID
	switch {
	case !moves && errors.Is(err, ironic.ErrNotFound):
		err = fmt.Errorf("node %s is called %s now. Give the member that name", wanted.Node, m.Machine.Node.Name)
	case err != nil:
	case node.Node.Retired:
		err = fmt.Errorf("node %s is retired. Set retired = false on its ironic_node, or use another node", node.Name())
	case moves && node.Node.Maintenance:
		err = fmt.Errorf("node %s is in maintenance", node.Name())
	case moves && node.Admission(n.Owner) != machine.Free && (!wanted.Adopt || !node.Adoptable()):
		err = fmt.Errorf("node %s is in %q, and is not free", node.Name(), node.Node.ProvisionState)
	default:
		err = n.checkAllocation(ctx, node, wanted.Node)
	}
	switch {
	case err == nil:
		return nil
	case moves:
		return fmt.Errorf("%s cannot move, so nothing was changed: %w", m.Key, err)
	}
	return fmt.Errorf("%s cannot be replaced, so nothing was changed: %w", m.Key, err)
}

// checkAllocation fails if someone else's allocation holds a pinned node. An ironic_allocation marks
// itself with its owner_id if it has a name. One with no name can only be pinned by its node_uuid.
func (n *nodes) checkAllocation(ctx context.Context, node *machine.Machine, pin string) error {
	if node.Node.AllocationUUID == "" {
		return nil
	}
	client, err := n.Ironic(ctx)
	if err != nil {
		return err
	}
	var allocation ironic.Record
	err = ironic.Retry(ctx, func() (err error) {
		allocation, err = client.Get(ctx, ironic.Allocations, node.Node.AllocationUUID)
		return err
	})
	if err != nil {
		return err
	}
	marks, _ := marker.Read(allocation.Object("extra"))
	name := allocation.Text("name")
	if marks.Claim != nil && marks.Claim.Owner == n.Owner.ID() || marks.Claim == nil && name == "" && pin == node.Node.UUID {
		return nil
	}
	return fmt.Errorf("node %s is held by the allocation %s, which this workspace did not make, and was left as it is. Delete that allocation, or use another node",
		node.Name(), strings.TrimSpace(name+" "+node.Node.AllocationUUID))
}
