package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

func (n *nodes) survey(ctx context.Context, known Members) (found []*Member, _ map[string]error, _ error) {
	if len(known) == 0 {
		return nil, nil, nil
	}
	var idents []string
	holders := map[string]*Member{}
	for name, m := range known {
		idents, holders[m.Machine.ID] = append(idents, m.Machine.ID, n.Wanted[name].Node), m
	}
	// The whole pool, because a node that a killed apply has taken is in no state.
	machines, err := n.list(ctx, idents)
	if err != nil {
		return nil, nil, err
	}
	for _, node := range machines {
		m := n.memberOn(node)
		if holder := holders[node.Node.UUID]; holder != nil && node.Node.Listed && (m == nil || m.Token != holder.Token || m.Machine.Emptied) {
			if node, err = n.load(ctx, node.Node.UUID); errors.Is(err, ironic.ErrNotFound) {
				continue
			} else if err != nil {
				return nil, nil, err
			}
			m = n.memberOn(node)
		}
		if m != nil {
			found = append(found, m)
		}
	}
	return found, nil, nil
}

func (n *nodes) memberOn(node *machine.Machine) *Member {
	if instance, mark := node.Member(n.Owner); mark != nil {
		return n.found(*mark, describeNode(instance))
	}
	return nil
}

// list reads the pool, and the nodes that idents name.
func (n *nodes) list(ctx context.Context, idents []string) ([]*machine.Machine, error) {
	client, err := n.Ironic(ctx)
	if err != nil {
		return nil, err
	}
	var all []*machine.Machine
	seen := map[string]bool{"": true, Unknown: true}
	add := func(m *machine.Machine) {
		if !seen[m.Node.UUID] {
			all, seen[m.Node.UUID], seen[m.Name()] = append(all, m), true, true
		}
	}
	class := n.BareMetal.ResourceClass
	if class != "" && class != Unknown && len(n.BareMetal.Candidates) == 0 {
		listed, err := client.Nodes(ctx, url.Values{"resource_class": {class}})
		if err != nil {
			return nil, err
		}
		for _, node := range listed {
			// One whose markers cannot be read is nobody's to take. If it is a member's, the read below says so.
			if m, err := machine.Of(client, node); err == nil {
				add(m)
			}
		}
	}

	var mu sync.Mutex
	var failure error
	idents = slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.BareMetal.Candidates, idents))))
	Together(slices.DeleteFunc(idents, func(ident string) bool { return seen[ident] }), func(ident string) {
		node, err := client.Gather(ctx, ident, "")
		var m *machine.Machine
		if err == nil {
			m, err = machine.Of(client, node)
		}
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			add(m)
		} else if !errors.Is(err, ironic.ErrNotFound) {
			failure = cmp.Or(failure, fmt.Errorf("node %s: %w", ident, err))
		}
	})
	slices.SortFunc(all, func(a, b *machine.Machine) int { return byName(a.Name(), b.Name()) })
	return all, failure
}
