package role

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/excerpt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// preflight has the first member prefer the first node. It fails if a member would lose its
// node and find no other, or if the lack of nodes alone would break the budget.
func (n *nodes) preflight(ctx context.Context, members Members, tasks Tasks) error {
	var homeless, displaced []*Member
	var unusable []string
	for _, m := range members.Sorted() {
		wanted, task := n.Wanted[m.Name], tasks[m.Name]
		if node := m.Machine.Node; node != nil && task.Work != rollout.Remove {
			n.pool.spread.ofMember[m.Name] = n.settings.SpreadBy.in(node.Fields)
		}
		if err := n.checkFields(ctx, m, task); err != nil {
			return fmt.Errorf("%s cannot be installed again, so nothing was changed: %w", m.Key, err)
		}
		switch {
		case task.Work == rollout.None, task.Work == rollout.Remove:
		case wanted.Node == "" && !m.Machine.Held():
			homeless = append(homeless, m)
		case wanted.Node == "" && task.Erases:
			if why := n.displaces(ctx, m); why != "" {
				displaced, unusable = append(displaced, m), append(unusable, why)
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
		return fmt.Errorf("%s cannot be replaced, so nothing was changed. The pool has too few free nodes: %d wanted, %d found.%s\n\n"+
			"A member needs another node because its own cannot be used again: %s. Add or repair nodes, and apply again",
			Names(displaced), len(displaced), len(free), others, excerpt.Names(unusable))
	case n.Policy.Budget.Exceeded(len(takers)-len(free), len(n.Wanted)) && !degraded:
		return fmt.Errorf("too few free nodes: %d wanted, %d found. Nothing was changed.%s\n\n%s", len(takers), len(free), others, poolAdvice)
	}
	for _, m := range takers[:min(len(takers), len(free))] {
		uuid := n.pool.spread.pick(m.Name, free)
		n.pool.prefer(m.Name, uuid)
		free = slices.DeleteFunc(free, func(other string) bool { return other == uuid })
	}
	return nil
}

// displaces returns why a member that is replaced cannot have its present node again, or "".
func (n *nodes) displaces(ctx context.Context, m *Member) string {
	node, err := n.load(ctx, m.Machine.ID)
	switch {
	case err != nil:
		return "" // the member's turn reports a node that cannot be read
	case n.settings.Abandon && stuckInMaintenance(node.Observe()):
		return node.Name() + " is in maintenance"
	case n.outside(node) != "":
		return node.Name() + " is " + n.outside(node)
	}
	return ""
}

// checkFields fails if a member would be taken down for an install that address_from or a template then stops.
// For a member that may get another node of the pool, its present one stands for those.
func (n *nodes) checkFields(ctx context.Context, m *Member, task Task) error {
	wanted, b := n.Wanted[m.Name], n.settings
	if task.Work != rollout.Reinstall && task.Work != rollout.Replace || m.Machine.Node == nil || string(b.AddressFrom)+b.UserDataTemplate+b.NetworkDataTemplate == "" {
		return nil
	}
	ident := m.Machine.ID
	if !b.pins(wanted, m) {
		ident = wanted.Node
	}
	node, err := n.load(ctx, ident)
	if err != nil {
		return nil //nolint:nilerr // the member's turn, or checkPin, reports a node that cannot be read
	}
	if _, err := n.nodeAddress(ctx, m, node); err != nil {
		return err
	}
	_, err = n.configDrive(ctx, m, node)
	return err
}

const poolAdvice = "Add or repair nodes, and apply again. A member that leaves frees its node only after the others have joined, so to reuse that node, remove the member in a separate apply first"

// checkPin fails if a member's `node` would take no deploy once the member's present node has been erased.
func (n *nodes) checkPin(ctx context.Context, wanted Wanted, m *Member) error {
	node, err := n.load(ctx, wanted.Node)
	moves := !n.settings.pins(wanted, m) || err == nil && node.Node.UUID != m.Machine.ID
	switch {
	case !moves && errors.Is(err, ironic.ErrNotFound):
		err = fmt.Errorf("node %s is called %s now. Set the member's node to the new name", wanted.Node, m.Machine.Node.Name)
	case err != nil:
	case node.Node.Retired:
		err = fmt.Errorf("node %s is retired. Set retired = false on its ironic_node, or use another node", node.Name())
	case moves && node.Node.Maintenance:
		err = fmt.Errorf("node %s is in maintenance. End the maintenance, or use another node", node.Name())
	case moves && node.Holder() != "" && (!wanted.Adopt || !node.Inheritable(n.Owner)):
		err = node.Unavailable(n.Owner)
	case moves && node.Admission(n.Owner) != machine.Free && (!wanted.Adopt || !node.Adoptable() && !node.Inheritable(n.Owner)):
		err = fmt.Errorf("node %s is in %q, and is not free. Make the node available, or use another node", node.Name(), node.Node.ProvisionState)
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
