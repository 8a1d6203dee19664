package baremetal

import (
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// NewPort returns ironic_port.
func NewPort() *Record {
	return &Record{
		Name: "_port", kind: ironic.Ports, Fields: portFields(), advise: advisePort,
		Description: "A network port of a node. Declare the port that a node boots from in `ironic_node.ports` instead, so that the port exists before the node is cleaned.",
		features: func(want declared.Object) []string {
			if want["is_smartnic"] == true {
				return []string{"is_smartnic"}
			}
			return nil
		},
	}
}

func portFields() RecordFields {
	wiring := portAttributes()
	return RecordFields{
		"node_uuid":        nodeField(),
		"address":          {Attribute: wiring["address"], spell: values.Spelt(values.MAC)},
		"pxe_enabled":      {Attribute: wiring["pxe_enabled"], Unset: true},
		"physical_network": {Attribute: wiring["physical_network"]},
		"local_link_connection": {
			Attribute: wiring["local_link_connection"], spell: values.Within("switch_id", values.Spelt(values.Lower)), Unset: declared.Object{},
		},
		"portgroup_uuid": {
			Attribute: attribute.Text("The UUID of the port group that the port belongs to.", values.BlankOr(values.Parses(values.ParseUUID))...),
			spell:     values.Spelt(values.UUID),
			leads:     true,
		},
		"is_smartnic": {Attribute: attribute.Flag("Whether the port is a smart NIC."), Unset: false},
		"extra":       extraField(),
	}
}

func nodeField() RecordField {
	return RecordField{
		Attribute: attribute.RequiredText("The node's UUID. A change replaces this resource.", values.Parses(values.ParseUUID)...),
		spell:     values.Spelt(values.UUID), replaces: always,
	}
}

// takeInspectedPort takes over the port that inspection has made for this MAC on this very node. Any other is someone else's.
func (r *Record) takeInspectedPort(op *operation, want ironic.Record, duplicate error) (ironic.Record, error) {
	port := machine.TakeInspectedPort(op.Ctx, op.client, r.Owner, want.Text("node_uuid"), want.Text("address"))
	if port == nil {
		return nil, duplicate
	}
	call := recordCall{operation: op, id: port.Text("uuid")}
	return port, ironic.Retry(op.Ctx, func() error { return r.patch(call, nil, want) })
}

func advisePort(changed []string, m *machine.Machine, warn warnings) {
	node := m.Observe()
	blocked := slices.DeleteFunc(changed, func(field string) bool {
		switch field {
		case "extra", "is_smartnic":
			return true
		case "address":
			return !node.Claimed && node.State != provision.Active || m.Node.Maintenance
		}
		return provision.Editable(provision.PortSettings, node.State, m.Node.Maintenance)
	})
	if len(blocked) > 0 {
		warn.add(" cannot take this change of a port", "Ironic does not change %s in %q. The apply will fail for this port, unless the node is in another state by then.\n\n%s",
			strings.Join(blocked, ", "), node.State, machine.EditAdvice)
	}
}

// NewPortgroup returns ironic_portgroup.
func NewPortgroup() resource.Resource {
	return &Record{
		Name: "_portgroup", kind: ironic.Portgroups,
		Description: "A bond of a node's ports. To add a port to the bond, set `portgroup_uuid` on the port's `ironic_port`.",
		Fields: RecordFields{
			"node_uuid": nodeField(),
			"name":      nameField("The port group's name, unique in Ironic."),
			"address": {
				Attribute: attribute.Text("The bond's MAC address, in any usual notation.", values.BlankOr(values.Parses(values.ParseMAC))...),
				spell:     values.Spelt(values.MAC),
			},
			"mode": {
				Attribute: attribute.Text("The bonding mode, such as `802.3ad` or `active-backup`. " +
					"If unset, Ironic chooses the mode of a new port group, and an existing port group keeps its mode."),
				spell: values.Spelt(values.Lower), sticky: true,
			},
			"standalone_ports_supported": {Attribute: attribute.Flag("Whether the group's ports can also be used on their own, outside the bond. Ironic's default is `true`."), Unset: true},
			"properties":                 {Attribute: attribute.Object("Bonding options, such as `miimon`." + freeForm), Keyed: true},
			"extra":                      extraField(),
		},
	}
}
