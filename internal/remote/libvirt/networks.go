package libvirt

import (
	"cmp"
	"context"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// Network is a network as it was read, with its stored definition.
type Network struct {
	Definition        *libvirtxml.Network
	Active, Autostart bool
}

func (n Network) ref() golibvirt.Network {
	return golibvirt.Network{Name: n.Definition.Name, UUID: rawUUID(n.Definition.UUID)}
}

// Network reads one.
func (h *Host) Network(ctx context.Context, ident Ident) (Network, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (Network, error) {
		ref, err := lookUp(ident, l.NetworkLookupByUUID, l.NetworkLookupByName)
		if err != nil {
			return Network{}, err
		}
		text, errXML := l.NetworkGetXMLDesc(ref, uint32(golibvirt.NetworkXMLInactive))
		active, errActive := l.NetworkIsActive(ref)
		autostart, errAutostart := l.NetworkGetAutostart(ref)
		network := Network{&libvirtxml.Network{}, active == 1, autostart == 1}
		return network, cmp.Or(errXML, errActive, errAutostart, network.Definition.Unmarshal(text))
	})
}

// DefineNetwork takes effect at the next start.
func (h *Host) DefineNetwork(ctx context.Context, n Network) error {
	return h.define(ctx, n.Definition, func(l *golibvirt.Libvirt, xml string) error {
		_, err := l.NetworkDefineXML(xml)
		return err
	})
}

// StartNetwork makes the bridge, and starts DHCP and DNS.
func (h *Host) StartNetwork(ctx context.Context, n Network) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.NetworkCreate(n.ref()) })
}

// StopNetwork cuts off its guests until they are restarted.
func (h *Host) StopNetwork(ctx context.Context, n Network) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.NetworkDestroy(n.ref()) })
}

// UndefineNetwork also drops its leases.
func (h *Host) UndefineNetwork(ctx context.Context, n Network) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.NetworkUndefine(n.ref()) })
}

// AutostartNetwork says whether the network starts with the host.
func (h *Host) AutostartNetwork(ctx context.Context, n Network, on bool) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.NetworkSetAutostart(n.ref(), asInt(on)) })
}

// AddEntry adds a DHCP or DNS host, with no restart.
func (h *Host) AddEntry(ctx context.Context, n Network, entry libvirtxml.Document) error {
	return h.updateNetwork(ctx, n, golibvirt.NetworkUpdateCommandAddLast, entry)
}

// RemoveEntry removes the DHCP or DNS host that matches entry, with no restart.
func (h *Host) RemoveEntry(ctx context.Context, n Network, entry libvirtxml.Document) error {
	return h.updateNetwork(ctx, n, golibvirt.NetworkUpdateCommandDelete, entry)
}

func (h *Host) updateNetwork(ctx context.Context, n Network, command golibvirt.NetworkUpdateCommand, entry libvirtxml.Document) error {
	const whicheverHasDHCP = -1
	section, flags := golibvirt.NetworkSectionIPDhcpHost, golibvirt.NetworkUpdateAffectConfig
	if _, isDNS := entry.(*libvirtxml.NetworkDNSHost); isDNS {
		section = golibvirt.NetworkSectionDNSHost
	}
	if n.Active {
		flags |= golibvirt.NetworkUpdateAffectLive
	}
	return h.define(ctx, entry, func(l *golibvirt.Libvirt, xml string) error {
		return l.NetworkUpdateCompat(n.ref(), command, section, whicheverHasDHCP, xml, flags)
	})
}

// Lease is an address that DHCP has handed out.
type Lease struct {
	MAC, Address string
	// Expiry moves with each renewal. It is zero for a lease that never ends.
	Expiry int64
}

// Leases returns those of a network that have not expired.
func (h *Host) Leases(ctx context.Context, n Network) ([]Lease, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (leases []Lease, err error) {
		found, _, err := l.NetworkGetDhcpLeases(n.ref(), nil, 1, 0)
		for _, lease := range found {
			leases = append(leases, Lease{strings.Join(lease.Mac, ""), lease.Ipaddr, lease.Expirytime})
		}
		return leases, err
	})
}
