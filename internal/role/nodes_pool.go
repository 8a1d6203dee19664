package role

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// nodePool hands out free nodes. Setting a node's instance_uuid, which Ironic does atomically, is what reserves it.
type nodePool struct {
	mu sync.Mutex
	// preferred has the node that each member tries first, and spare the others.
	preferred map[string]string
	spare     []string
	// handed has each node that a member has been offered.
	handed map[string]bool
	// pins never changes.
	pins map[string]bool
}

func (p *nodePool) prefer(member, uuid string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.preferred[member], p.handed[uuid] = uuid, true
}

func newNodePool(wanted map[string]Wanted) *nodePool {
	p := &nodePool{preferred: map[string]string{}, handed: map[string]bool{}, pins: map[string]bool{}}
	for _, w := range wanted {
		p.pins[strings.ToLower(w.Node)] = w.Node != ""
	}
	return p
}

// isAmong takes names and UUIDs in lower case.
func isAmong(node *machine.Machine, idents map[string]bool) bool {
	return idents[node.Node.UUID] || idents[strings.ToLower(node.Node.Name)]
}

// unfit returns why a node of the pool cannot be taken, or "".
func (n *nodes) unfit(m *machine.Machine) string {
	node, b := m.Node, n.settings
	switch {
	case b.ResourceClass != "" && node.Fields["resource_class"] != b.ResourceClass:
		return "of another resource class"
	case slices.ContainsFunc(b.Traits, func(trait string) bool { return !slices.Contains(node.Traits, trait) }):
		return "without a trait that is asked for"
	case node.InstanceUUID != "" || node.ProvisionState.Deployed():
		return "in use"
	case m.Markers.Quarantine != nil:
		return "quarantined"
	case m.Markers.Allocation != nil:
		return "kept for an allocation"
	case node.Maintenance:
		return "in maintenance"
	case node.Retired:
		return "retired"
	case node.ProvisionState != provision.Available:
		return fmt.Sprintf("in %q", node.ProvisionState)
	case isAmong(m, n.pool.pins):
		return "pinned to a member"
	}
	return ""
}

// free returns the nodes that can be taken, and says why the others cannot.
func (n *nodes) free(ctx context.Context) (uuids []string, others string, err error) {
	machines, err := n.list(ctx, nil)
	unfit, exists := map[string][]string{}, map[string]bool{}
	for _, m := range machines {
		exists[m.Node.UUID], exists[strings.ToLower(m.Node.Name)] = true, true
		if why := n.unfit(m); why != "" {
			unfit[why] = append(unfit[why], m.Name())
		} else {
			uuids = append(uuids, m.Node.UUID)
		}
	}
	for _, candidate := range n.settings.Candidates {
		if !exists[strings.ToLower(candidate)] {
			unfit["not in Ironic"] = append(unfit["not in Ironic"], candidate)
		}
	}
	if len(machines)+len(unfit) == 0 {
		return nil, fmt.Sprintf("\nIronic has no node of the resource class %q.", n.settings.ResourceClass), err
	}
	const mostNames = 10
	for _, why := range slices.Sorted(maps.Keys(unfit)) {
		listed := unfit[why]
		if len(listed) > mostNames {
			listed = append(listed[:mostNames:mostNames], "…")
		}
		others += fmt.Sprintf("\n- %d %s: %s", len(unfit[why]), why, strings.Join(listed, ", "))
	}
	return uuids, others, err
}

// preflight has the first member prefer the first node, and fails if the lack of nodes alone would break the budget.
func (n *nodes) preflight(ctx context.Context, members Members, tasks Tasks) error {
	var homeless []string
	for _, m := range members.Sorted() {
		wanted, task := n.Wanted[m.Name], tasks[m.Name]
		switch {
		case task.Work == rollout.None, task.Work == rollout.Remove:
		case wanted.Node == "" && !m.Machine.Held:
			homeless = append(homeless, m.Name)
		case wanted.Node != "" && task.Erases && !n.settings.pins(wanted, m):
			if err := n.checkPin(ctx, wanted); err != nil {
				return fmt.Errorf("%s cannot move, so nothing was changed: %w", m.Key, err)
			}
		}
	}
	if len(homeless) == 0 {
		return nil
	}
	free, others, err := n.free(ctx)
	if err != nil {
		return err
	}
	if n.Policy.Budget.Exceeded(len(homeless)-len(free), len(n.Wanted)) && !slices.ContainsFunc(members.Sorted(), func(m *Member) bool { return m.Status.Degraded() }) {
		return fmt.Errorf("too few free nodes: %d wanted, %d found. Nothing was changed.%s\n\n%s", len(homeless), len(free), others, poolAdvice)
	}
	for i, name := range homeless[:min(len(homeless), len(free))] {
		n.pool.prefer(name, free[i])
	}
	return nil
}

const poolAdvice = "Add or repair nodes, and apply again. A member that leaves frees its node only after the others have joined, so remove it in an apply of its own"

func (n *nodes) checkPin(ctx context.Context, wanted Wanted) error {
	node, err := n.load(ctx, wanted.Node)
	if err == nil && node.Admission(n.Owner) != machine.Free && (!wanted.Adopt || !node.Adoptable()) {
		err = fmt.Errorf("node %s is in %q, and is not free", node.Name(), node.Node.ProvisionState)
	}
	return err
}

// take returns a node that was free a moment ago. It never returns the same one twice.
func (n *nodes) take(ctx context.Context, m *Member) (*machine.Machine, error) {
	if pin := n.Wanted[m.Name].Node; pin != "" {
		return n.load(ctx, pin)
	}
	for {
		uuid, err := n.offer(ctx, m.Name)
		if err != nil {
			return nil, err
		}
		node, err := n.load(ctx, uuid)
		if err == nil && n.unfit(node) == "" || err != nil && !errors.Is(err, ironic.ErrNotFound) {
			return node, err
		}
	}
}

func (n *nodes) offer(ctx context.Context, member string) (uuid string, _ error) {
	p := n.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if uuid = p.preferred[member]; uuid != "" {
		delete(p.preferred, member)
		return uuid, nil
	}
	handed := func(uuid string) bool { return p.handed[uuid] }
	if p.spare = slices.DeleteFunc(p.spare, handed); len(p.spare) == 0 {
		free, others, err := n.free(ctx)
		if err != nil {
			return "", err
		}
		if p.spare = slices.DeleteFunc(free, handed); len(p.spare) == 0 {
			return "", fmt.Errorf("too few free nodes: 1 more wanted, 0 found.%s", others)
		}
	}
	p.handed[p.spare[0]] = true
	return p.spare[0], nil
}
