package libvirt

import (
	"cmp"
	"context"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// Power is a domain's state, in virsh's words.
type Power string

// The states that need telling apart.
const (
	Running   Power = "running"
	Paused    Power = "paused"
	Suspended Power = "pmsuspended"
	ShutOff   Power = "shut off"
)

// Active reports whether there is a QEMU process.
func (p Power) Active() bool { return p != ShutOff }

// Domain is a domain as it was read, with the definition of its next start.
type Domain struct {
	Definition *libvirtxml.Domain
	Power      Power
	Autostart  bool
	// Saved is set when the next start resumes a saved image of its memory.
	Saved bool
}

func (d Domain) ref() golibvirt.Domain {
	return golibvirt.Domain{Name: d.Definition.Name, UUID: rawUUID(d.Definition.UUID), ID: -1}
}

func readPower(l *golibvirt.Libvirt, ref golibvirt.Domain) (Power, error) {
	state, _, err := l.DomainGetState(ref, 0)
	return cmp.Or(map[golibvirt.DomainState]Power{
		golibvirt.DomainPaused: Paused, golibvirt.DomainShutdown: "in shutdown", golibvirt.DomainShutoff: ShutOff,
		golibvirt.DomainCrashed: "crashed", golibvirt.DomainPmsuspended: Suspended,
	}[golibvirt.DomainState(state)], Running), err
}

func readDefinition(l *golibvirt.Libvirt, ref golibvirt.Domain, flags golibvirt.DomainXMLFlags) (*libvirtxml.Domain, error) {
	text, err := l.DomainGetXMLDesc(ref, flags)
	definition := &libvirtxml.Domain{}
	return definition, cmp.Or(err, definition.Unmarshal(text))
}

// Domain reads one.
func (h *Host) Domain(ctx context.Context, ident Ident) (Domain, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (Domain, error) {
		ref, err := lookUp(ident, l.DomainLookupByUUID, l.DomainLookupByName)
		if err != nil {
			return Domain{}, err
		}
		// Without the secure flag, defining it again would drop a console's password.
		definition, errXML := readDefinition(l, ref, golibvirt.DomainXMLInactive|golibvirt.DomainXMLSecure)
		power, errPower := readPower(l, ref)
		autostart, errAutostart := l.DomainGetAutostart(ref)
		saved, errSaved := l.DomainHasManagedSaveImage(ref, 0)
		return Domain{definition, power, autostart == 1, saved == 1}, cmp.Or(errXML, errPower, errAutostart, errSaved)
	})
}

// Definitions is all that a domain runs with, will start with, or can go back to.
type Definitions struct {
	// Live is nil unless it is active.
	Live   *libvirtxml.Domain
	Stored *libvirtxml.Domain
	// All has those two, and the definition of each snapshot.
	All []*libvirtxml.Domain
}

func readDefinitions(l *golibvirt.Libvirt, ref golibvirt.Domain) (d Definitions, err error) {
	if d.Stored, err = readDefinition(l, ref, golibvirt.DomainXMLInactive); err != nil {
		return d, err
	}
	d.All = append(d.All, d.Stored)
	if ref.ID >= 0 {
		if d.Live, err = readDefinition(l, ref, 0); err != nil {
			return d, err
		}
		d.All = append(d.All, d.Live)
	}
	snapshots, _, err := l.DomainListAllSnapshots(ref, 1, 0)
	for _, snapshot := range snapshots {
		var parsed libvirtxml.DomainSnapshot
		text, err := l.DomainSnapshotGetXMLDesc(snapshot, 0)
		if err = cmp.Or(err, parsed.Unmarshal(text)); err != nil {
			return d, err
		}
		if parsed.Domain != nil {
			d.All = append(d.All, parsed.Domain)
		}
	}
	return d, err
}

// AllDomains reads what every domain refers to.
func (h *Host) AllDomains(ctx context.Context) ([]Definitions, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) ([]Definitions, error) {
		refs, _, err := l.ConnectListAllDomains(1, 0)
		if err != nil {
			return nil, err
		}
		return readAll(l, refs, readDefinitions)
	})
}

// Capabilities says what guests the host can run.
func (h *Host) Capabilities(ctx context.Context) (*libvirtxml.Caps, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (*libvirtxml.Caps, error) {
		text, err := l.ConnectGetCapabilities()
		capabilities := &libvirtxml.Caps{}
		return capabilities, cmp.Or(err, capabilities.Unmarshal(text))
	})
}

// DomainCapabilities fails for a type or a machine type that the hypervisor lacks.
func (h *Host) DomainCapabilities(ctx context.Context, definition *libvirtxml.Domain) (*libvirtxml.DomainCaps, error) {
	given := func(text string) golibvirt.OptString {
		if text == "" {
			return nil
		}
		return golibvirt.OptString{text}
	}
	return ask(ctx, h, func(l *golibvirt.Libvirt) (*libvirtxml.DomainCaps, error) {
		text, err := l.ConnectGetDomainCapabilities(nil, given(definition.OS.Type.Arch), given(definition.OS.Type.Machine), given(definition.Type), 0)
		capabilities := &libvirtxml.DomainCaps{}
		return capabilities, cmp.Or(err, capabilities.Unmarshal(text))
	})
}

// DefineDomain takes effect at the next start.
func (h *Host) DefineDomain(ctx context.Context, d Domain) error {
	return h.define(ctx, d.Definition, func(l *golibvirt.Libvirt, xml string) error {
		_, err := l.DomainDefineXML(xml)
		return err
	})
}

// SetDomainMetadata replaces one element in the stored definition's metadata.
func (h *Host) SetDomainMetadata(ctx context.Context, d Domain, prefix, namespace, element string) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error {
		return l.DomainSetMetadata(d.ref(), int32(golibvirt.DomainMetadataElement),
			golibvirt.OptString{element}, golibvirt.OptString{prefix}, golibvirt.OptString{namespace}, golibvirt.DomainAffectConfig)
	})
}

// UndefineDomain also removes its UEFI variables, saved memory and records of snapshots, and no volume.
func (h *Host) UndefineDomain(ctx context.Context, d Domain) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error {
		return l.DomainUndefineFlags(d.ref(), golibvirt.DomainUndefineNvram|golibvirt.DomainUndefineManagedSave|
			golibvirt.DomainUndefineSnapshotsMetadata|golibvirt.DomainUndefineCheckpointsMetadata)
	})
}

// AutostartDomain says whether the domain starts with the host.
func (h *Host) AutostartDomain(ctx context.Context, d Domain, on bool) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.DomainSetAutostart(d.ref(), asInt(on)) })
}

// GrowDisk grows a volume that an active domain has open. QEMU would as readily cut it short, so its own view of the size counts.
func (h *Host) GrowDisk(ctx context.Context, d Domain, target string, bytes uint64) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error {
		if _, capacity, _, err := l.DomainGetBlockInfo(d.ref(), target, 0); err != nil || capacity >= bytes {
			return err
		}
		return l.DomainBlockResize(d.ref(), target, bytes, golibvirt.DomainBlockResizeBytes)
	})
}

// GuestAddresses returns, by MAC, what the guest's agent reports, or else the host's ARP table.
func (h *Host) GuestAddresses(ctx context.Context, d Domain, agent bool) (map[string][]string, error) {
	source := uint32(golibvirt.DomainInterfaceAddressesSrcArp)
	if agent {
		source = uint32(golibvirt.DomainInterfaceAddressesSrcAgent)
	}
	return ask(ctx, h, func(l *golibvirt.Libvirt) (map[string][]string, error) {
		nics, err := l.DomainInterfaceAddresses(d.ref(), source, 0)
		addresses := map[string][]string{}
		for _, nic := range nics {
			mac := strings.ToLower(strings.Join(nic.Hwaddr, ""))
			for _, address := range nic.Addrs {
				addresses[mac] = append(addresses[mac], address.Addr)
			}
		}
		return addresses, err
	})
}
