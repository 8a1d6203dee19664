package machine

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// Ports returns the node's ports by MAC.
func (m *Machine) Ports(ctx context.Context) (map[string]ironic.Record, error) {
	list, err := m.client.List(ctx, ironic.Ports, url.Values{"node": {m.Node.UUID}})
	ports := map[string]ironic.Record{}
	for _, port := range list {
		ports[port.Text("address")] = port
	}
	return ports, err
}

// RecallPorts is Ports for a refresh, which needs only some.
func (m *Machine) RecallPorts(ctx context.Context, macs []string) (map[string]ironic.Record, error) {
	if ports := m.client.RecallPorts(ctx, m.Node.UUID, macs); ports != nil {
		return ports, nil
	}
	return m.Ports(ctx)
}

// syncPorts makes the declared ports, and deletes those no longer declared.
// Ports that inspection or anyone else added stay.
func (e *editor) syncPorts(ctx context.Context) result {
	inspected := e.Node.InspectionFinishedAt
	if len(e.spec.Ports)+len(e.previous.Ports) == 0 || e.portsSeenAt != nil && *e.portsSeenAt == inspected {
		return done
	}
	var live map[string]ironic.Record
	justMade := e.portless
	if !justMade {
		var err error
		if live, err = e.Ports(ctx); err != nil {
			return ended(err)
		}
	}
	e.portless = false
	var writes []func() error
	complete := true
	for _, mac := range sortedKeys(e.spec.Ports) {
		port, exists := live[mac]
		ops := portOps(port, e.previous.Ports[mac], e.spec.Ports[mac])
		switch {
		case !exists:
			writes = append(writes, func() error { return e.createPort(ctx, mac) })
		case len(ops) == 0:
		case provision.Editable(provision.PortSettings, e.Node.ProvisionState, e.Node.Maintenance):
			writes = append(writes, func() error { return e.client.Patch(ctx, ironic.Ports, port.Text("uuid"), ops) })
		default:
			e.blocked, complete = append(e.blocked, "the settings of port "+mac), false
		}
	}
	for _, mac := range sortedKeys(e.previous.Ports) {
		if _, wanted := e.spec.Ports[mac]; wanted || live[mac] == nil {
			continue
		}
		// An old port outlasts a new one that fails, unless another node waits for its MAC.
		turn := len(writes)
		if e.client.IsAwaited(ironic.Ports, "address", mac) {
			turn = 0
		}
		writes = slices.Insert(writes, turn, func() error { return e.client.Delete(ctx, ironic.Ports, live[mac].Text("uuid")) })
	}

	for _, write := range writes {
		if err := write(); err != nil {
			return ended(err)
		}
	}
	if complete {
		e.portsSeenAt = &inspected
	}
	if len(writes) > 0 {
		e.fresh = true // ports are no part of the node's own record
		if justMade && e.Node.ProvisionState == provision.Enroll {
			e.Node.ReadAt = time.Now() // however long they took, the next verb is the harmless "manage"
		}
		return result{again: wrote}
	}
	return done
}

var portDefaults = declared.Object{"pxe_enabled": true, "physical_network": nil, "local_link_connection": declared.Object{}}

func portOps(live ironic.Record, previous, want declared.Object) []declared.Op {
	var ops []declared.Op
	for _, field := range declared.Keys(portDefaults) {
		value, wanted := want[field]
		_, wasWanted := previous[field]
		if !wanted {
			value = portDefaults[field]
		}
		if (wanted || wasWanted) && !PortFieldHolds(live[field], value) {
			ops = append(ops, declared.SetField(field, value))
		}
	}
	return ops
}

// PortFieldHolds reports whether a port's field is as wanted. Ironic lower-cases a switch's MAC.
func PortFieldHolds(live, want any) bool {
	link, isLink := want.(declared.Object)
	if switchID, ok := link["switch_id"].(string); isLink && ok {
		if shown, _ := live.(declared.Object); shown["switch_id"] == strings.ToLower(switchID) {
			link = maps.Clone(link)
			link["switch_id"] = shown["switch_id"]
			want = link
		}
	}
	return declared.Equal(live, want)
}

func (e *editor) createPort(ctx context.Context, mac string) error {
	port := declared.Object{"address": mac, "node_uuid": e.Node.UUID}
	port["extra"] = declared.Object{marker.ClaimKey: marker.Encode(marker.Claim{Token: e.Token, Owner: e.owner.id})} // see TakeInspectedPort
	maps.Copy(port, e.spec.Ports[mac])
	_, _, err := e.client.Create(ctx, ironic.Ports, uuid.NewString(), port)
	if !ironic.IsDuplicate(err) {
		return err
	}
	holder := PortHolder(ctx, e.client, mac)
	switch {
	case holder == nil:
	case holder.Node.UUID == e.Node.UUID:
		return nil
	default:
		err = e.failure("Correct the address in `ports`, or remove the port from that node, and apply again. "+
			"If this same apply has taken the MAC off that node, just apply again.",
			"the MAC %s belongs to node %s (%s) (%w)", mac, holder.Name(), holder.Node.UUID, err)
	}
	return e.client.AwaitRelease(ironic.Ports, "address", mac, err)
}

// PortHolder returns the machine that has a MAC, or nil if that cannot be told.
func PortHolder(ctx context.Context, client *ironic.Client, mac string) *Machine {
	ports, _ := client.List(ctx, ironic.Ports, url.Values{"address": {mac}})
	if len(ports) == 0 {
		return nil
	}
	holder, _ := Load(ctx, client, ports[0].Text("node_uuid"))
	return holder
}

// TakeInspectedPort claims the node's port with this MAC if its last inspection has made that, and otherwise returns nil.
// Ironic does not record who has made a port, so one counts that has no claim, and was made just before that inspection ended.
func TakeInspectedPort(ctx context.Context, client *ironic.Client, owner *Owner, nodeUUID, mac string) ironic.Record {
	const processing = 5 * time.Minute
	ports, _ := client.List(ctx, ironic.Ports, url.Values{"address": {mac}})
	node, err := client.Node(ctx, nodeUUID)
	if err != nil || len(ports) == 0 || ports[0].Text("node_uuid") != nodeUUID || ports[0].Object("extra")[marker.ClaimKey] != nil {
		return nil
	}
	made, _ := time.Parse(time.RFC3339, ports[0].Text("created_at"))
	ended, _ := time.Parse(time.RFC3339, node.InspectionFinishedAt)
	claim, first := owner.Claim("port", mac)
	if !first || made.After(ended) || ended.Sub(made) > processing {
		return nil
	}
	mark := marker.Write(nil, marker.ClaimKey, marker.Claim{Token: claim.Token, Owner: claim.Owner})
	if ironic.Retry(ctx, func() error { return client.Patch(ctx, ironic.Ports, ports[0].Text("uuid"), mark) }) != nil {
		return nil
	}
	return ports[0]
}
