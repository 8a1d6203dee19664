package role

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
)

// Field is a path into a node, such as "extra.rack".
type Field string

var (
	plainFields  = []string{"name", "resource_class", "conductor_group", "shard"}
	objectFields = []string{"extra", "properties"}
)

// ParseField reads spread_by and address_from. Keys keep their letter case, as Ironic's do.
func ParseField(text string) (string, error) {
	root, key, _ := strings.Cut(strings.TrimSpace(text), ".")
	switch root = strings.ToLower(root); {
	case slices.Contains(plainFields, root) && key == "":
		return root, nil
	case slices.Contains(objectFields, root) && key != "":
		return root + "." + key, nil
	}
	return "", fmt.Errorf("%q is not a field of a node: use extra.<key>, properties.<key>, or one of %s", text, strings.Join(plainFields, ", "))
}

// fieldsOf returns all that a Field can name.
func fieldsOf(node *machine.Machine) declared.Object {
	fields := declared.Object{"extra": marker.Without(node.Node.Extra), "properties": node.Node.Properties}
	for _, name := range plainFields {
		if value := node.Node.Fields[name]; value != nil && value != "" {
			fields[name] = value
		}
	}
	return fields
}

// in returns the field's value as text, or "" if it is missing, a list or an object.
func (f Field) in(fields declared.Object) string {
	var value any = fields
	for rest := string(f); rest != ""; {
		key, deeper, _ := strings.Cut(rest, ".")
		if declared.At(value, rest) != nil {
			key, deeper = rest, "" // a key may hold dots
		}
		value, rest = declared.At(value, key), deeper
	}
	text, _ := declared.Untyped(value).(string)
	return strings.TrimSpace(text)
}

// addressIn returns the address that address_from gives a node. One with a prefix length, as network data wants it, loses that.
func (b *BareMetal) addressIn(node string, fields declared.Object) (string, error) {
	text := b.AddressFrom.in(fields)
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.Addr().String(), nil
	} else if address, err := netip.ParseAddr(text); err == nil {
		return address.String(), nil
	} else if name, err := blueprint.ParseHostname(text); err == nil && text != "" {
		return name, nil
	}
	found := "is not set"
	if text != "" {
		found = fmt.Sprintf("is %q, which is not an IP address or a hostname", text)
	}
	return "", fmt.Errorf("address_from names %s, but on node %s that field %s. Correct address_from, or set the value on the node's ironic_node", b.AddressFrom, node, found)
}

// readdresses reports whether address_from gives a member another address than it has.
func (b *BareMetal) readdresses(w Wanted, m *Member) bool {
	node := m.Machine.Node
	if b.AddressFrom == "" || w.Address != "" || node == nil {
		return false
	}
	address, err := b.addressIn(node.Name, node.Fields)
	return b.AddressFrom == Unknown || err != nil || address != m.Machine.Address
}

// spread counts a role's members by their value of spread_by. The nodePool's lock guards it.
type spread struct {
	// ofNode has the value of each free node, and ofMember that of the node which each member has or is to take.
	ofNode, ofMember map[string]string
}

// pick returns the first of the free nodes in the place that has the fewest other members. Nodes with no value go last.
func (s spread) pick(member string, free []string) string {
	load := map[string]int{}
	for other, value := range s.ofMember {
		if other != member {
			load[value]++
		}
	}
	load[""] = len(s.ofMember) + 1
	uuid := slices.MinFunc(free, func(a, b string) int { return cmp.Compare(load[s.ofNode[a]], load[s.ofNode[b]]) })
	s.ofMember[member] = s.ofNode[uuid]
	return uuid
}
