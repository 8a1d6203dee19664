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
	spread spread
	// These never change.
	pins, candidates map[string]bool
}

func (p *nodePool) prefer(member, uuid string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.preferred[member], p.handed[uuid] = uuid, true
}

func newNodePool(wanted map[string]Wanted, candidates []string) *nodePool {
	p := &nodePool{preferred: map[string]string{}, handed: map[string]bool{}, pins: map[string]bool{}, candidates: map[string]bool{}}
	p.spread = spread{ofNode: map[string]string{}, ofMember: map[string]string{}}
	for _, candidate := range candidates {
		p.candidates[strings.ToLower(candidate)] = true
	}
	for _, w := range wanted {
		p.pins[strings.ToLower(w.Node)] = w.Node != ""
	}
	return p
}

// isAmong takes names and UUIDs in lower case.
func isAmong(node *machine.Machine, idents map[string]bool) bool {
	return idents[node.Node.UUID] || idents[strings.ToLower(node.Node.Name)]
}

// outside returns why the pool would not offer a node even if it were free, or "".
func (n *nodes) outside(m *machine.Machine) string {
	node, b := m.Node, n.settings
	switch {
	case b.Candidates != nil && !isAmong(m, n.pool.candidates):
		return "not in candidate_nodes"
	case b.ResourceClass != "" && node.Fields["resource_class"] != b.ResourceClass:
		return "of another resource class"
	case slices.ContainsFunc(b.Traits, func(trait string) bool { return !slices.Contains(node.Traits, trait) }):
		return "without one of the role's traits"
	case node.Retired:
		return "retired"
	case isAmong(m, n.pool.pins):
		return "pinned to a member"
	}
	return ""
}

// unfit returns why a node of the pool cannot be taken, or "".
func (n *nodes) unfit(m *machine.Machine) string {
	switch node := m.Node; {
	case m.Observe().Abandoned:
		return "abandoned"
	case node.InstanceUUID != "" || node.ProvisionState.Deployed():
		return "in use"
	case m.Markers.Quarantine != nil:
		return "quarantined"
	case m.Markers.Allocation != nil:
		return "kept for an allocation"
	case node.Maintenance:
		return "in maintenance"
	case node.ProvisionState != provision.Available && !node.Retired:
		return fmt.Sprintf("in %q", node.ProvisionState)
	}
	return n.outside(m)
}

// free returns the nodes that can be taken, and says why the others cannot. Once turns have begun, it needs the pool's lock.
func (n *nodes) free(ctx context.Context) (uuids []string, others string, err error) {
	if candidates := n.settings.Candidates; candidates != nil && len(candidates) == 0 {
		return nil, "\ncandidate_nodes is empty, which allows no node.", nil
	}
	machines, err := n.list(ctx, nil)
	unfit, exists := map[string][]string{}, map[string]bool{}
	for _, m := range machines {
		exists[m.Node.UUID], exists[strings.ToLower(m.Node.Name)] = true, true
		if why := n.unfit(m); why != "" {
			unfit[why] = append(unfit[why], m.Name())
		} else {
			uuids = append(uuids, m.Node.UUID)
			n.pool.spread.ofNode[m.Node.UUID] = n.settings.SpreadBy.in(fieldsOf(m))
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

// take returns a node that was free a moment ago. It never returns the same one twice.
func (n *nodes) take(ctx context.Context, m *Member) (*machine.Machine, error) {
	if pin := n.Wanted[m.Name].Node; pin != "" {
		node, err := n.loadToTake(ctx, pin)
		if err != nil {
			return nil, err
		}
		return node, n.checkAllocation(ctx, node, pin)
	}
	for {
		uuid, err := n.offer(ctx, m.Name)
		if err != nil {
			return nil, err
		}
		node, err := n.loadToTake(ctx, uuid)
		if err == nil && n.unfit(node) == "" || err != nil && !errors.Is(err, ironic.ErrNotFound) {
			return node, err
		}
	}
}

func (n *nodes) offer(ctx context.Context, member string) (uuid string, _ error) {
	p := n.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	uuid = p.preferred[member]
	if uuid != "" {
		delete(p.preferred, member)
		return uuid, nil
	}
	handed := func(uuid string) bool { return p.handed[uuid] }
	p.spare = slices.DeleteFunc(p.spare, handed)
	if len(p.spare) == 0 {
		free, others, err := n.free(ctx)
		if err != nil {
			return "", err
		}
		p.spare = slices.DeleteFunc(free, handed)
		if len(p.spare) == 0 {
			return "", fmt.Errorf("too few free nodes: 1 more wanted, 0 found.%s", others)
		}
	}
	uuid = p.spread.pick(member, p.spare)
	p.handed[uuid] = true
	return uuid, nil
}
