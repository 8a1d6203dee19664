package virt

import (
	"context"
	"path"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// hardware are the attributes that can take a restart.
var hardware = []string{
	"type", "cpu_mode", "vcpu", "memory_mib", "boot_order", "kernel", "initrd", "cmdline", "qemu_agent", "disks", "network_interfaces",
	"extra_devices_xml", "cloud_init", "ignition", "ignition_wo_version",
}

func (r *domainResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	p := r.plan(ctx, req, resp)
	defer p.end()
	seen, wasSeen := domainKey.Get(ctx, req.Private, p.Diags)
	spec := domainSpec(req.Plan.Raw, req.Config.Raw)
	p.Hide(spec.Secrets()...)
	switch {
	case p.destroys():
	case p.creates():
		p.create(wasSeen)
		if wasSeen {
			p.domainSuccessor(spec, seen)
		}
		p.checkAddresses(spec, nil)
		p.put(declared.Object{"addresses": p.reservedAddresses(spec)})
	default:
		spec = domainSpec(p.respell(domainSpelling()), req.Config.Raw)
		live := seen.Installed.Domain
		remade := slices.Concat(p.remade(spec.Remade(live), "name", "machine", "firmware"), p.relocates(findDomain(p.prior, new(*guest.Domain))), p.uprooted(spec, live))
		if !p.replace(remade) {
			p.checkAddresses(spec, live.Interfaces)
			p.planDomainUpdate(spec, seen)
		} else if !p.Diags.HasError() {
			p.warn(": this plan replaces it", "%s\n\nThe guest is shut down, and made again with a new UUID. Its snapshots, "+
				"UEFI variables and TPM state go with it. That deletes none of its volumes.", p.because(remade))
			p.warnIfImpossible(p.domainSuccessor(spec, seen))
		}
	}
}

// domainSpelling takes no YAML for respelt: quotes around a MAC, for one, change what cloud-init reads.
func domainSpelling() values.Spelling {
	parsed := func(text any) any {
		if document, err := values.Parsed(text); err == nil {
			return document
		}
		return text
	}
	all := spelling[blueprint.Domain]()
	clean := all["cloud_init"]
	all["ignition"] = parsed
	all["cloud_init"] = func(value any) any {
		return values.Within("meta_data", parsed)(values.Within("network_config", parsed)(clean(value)))
	}
	return all
}

func (p *planner) domainSuccessor(spec blueprint.Domain, seen domainSnapshot) successor {
	next := blueprint.Domain{Name: spec.Name, Type: spec.Type, Machine: spec.Machine, Firmware: spec.Firmware, VCPU: spec.VCPU}
	for _, disk := range spec.Disks {
		next.Disks = append(next.Disks, blueprint.Disk{Volume: p.unlessPlanned("Volume", path.Base(disk.Volume), disk.Volume)})
	}
	for _, nic := range spec.Interfaces {
		next.Interfaces = append(next.Interfaces, blueprint.Interface{Network: p.unlessPlanned("Network", nic.Network, nic.Network)})
	}
	live := seen.Installed.Domain
	used := []string{live.Kernel, live.Initrd}
	for _, disk := range live.Disks {
		used = append(used, disk.Volume)
	}
	return p.follows(successor{Of: seen.UUID, Domain: &next}, used...)
}

// uprooted returns the attributes that lose a volume or network which this plan replaces. Terraform
// destroys that before it updates the domain, and it cannot go while the domain is there.
func (p *planner) uprooted(spec, live blueprint.Domain) (attributes []string) {
	if p.prior.Imported() {
		return nil
	}
	check := func(attribute, kind, name string, dropped bool) {
		if _, replaced := p.run().replaced.Load(objectKey{kind, p.prior.HostURI.ValueString(), name}); replaced && dropped {
			attributes = append(attributes, attribute)
		}
	}
	for _, disk := range live.Disks {
		check("disks", "Volume", disk.Volume, isUnknown(p.config["disks"]) && !slices.ContainsFunc(spec.Disks, func(d blueprint.Disk) bool { return d.Volume == disk.Volume }))
	}
	check("kernel", "Volume", live.Kernel, isUnknown(p.config["kernel"]))
	check("initrd", "Volume", live.Initrd, isUnknown(p.config["initrd"]))
	for _, nic := range live.Interfaces {
		check("network_interfaces", "Network", nic.Network, !slices.ContainsFunc(spec.Interfaces, func(c blueprint.Interface) bool { return c.Network == nic.Network }))
	}
	return union(attributes)
}

// checkAddresses holds each reservation against its network as planned, or else a new one against the network as it is.
func (p *planner) checkAddresses(spec blueprint.Domain, live []blueprint.Interface) {
	for _, nic := range spec.Interfaces {
		if nic.Address == "" || nic.Network == "" {
			continue
		}
		stored, isPlanned := p.run().networks.Load(objectKey{"Network", p.hostURI, nic.Network})
		network, _ := stored.(*plannedNetwork)
		if !isPlanned && !slices.ContainsFunc(live, func(old blueprint.Interface) bool { return old.Network == nic.Network && old.Address == nic.Address }) {
			network = p.peekAtNetwork(nic.Network)
		}
		if network != nil {
			p.invalid("network_interfaces", network.CheckReservable(nic.Address, network.gateway))
		}
	}
}

// peekAtNetwork returns nil without an answer: the apply checks again.
func (p *planner) peekAtNetwork(name string) *plannedNetwork {
	on, err := p.resource.hypervisor(p.hostURI)
	if err != nil || p.hostURI == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.Ctx, peekTimeout)
	defer cancel()
	network, err := on.Network(ctx, libvirt.Ident{Name: name})
	if err != nil {
		return nil
	}
	settings, gateway := network.Settings()
	return &plannedNetwork{settings, gateway}
}

// reservedAddresses is unknown unless every NIC has its address.
func (p *planner) reservedAddresses(spec blueprint.Domain) any {
	addresses := []any{}
	for _, nic := range spec.Interfaces {
		addresses = append(addresses, nic.Address)
	}
	if slices.Contains(addresses, "") || p.config["network_interfaces"] == (values.Unknown{}) {
		return values.Unknown{}
	}
	return addresses
}

func (p *planner) planDomainUpdate(spec blueprint.Domain, seen domainSnapshot) {
	live := seen.Installed.Domain
	if p.keep("type", "machine", "firmware", "boot_order"); !isUnknown(p.config["type"]) && (spec.Type == "" || spec.Type == live.Type) {
		p.keep("cpu_mode")
	}
	// Which NIC is which must be settled before a MAC can be promised.
	nics := decode[blueprint.Domain](p.req.Config.Raw)
	if nicsAreKnown := !isUnknown(p.config["network_interfaces"]); nicsAreKnown {
		nics = nics.KeepMACs(live.Interfaces)
	}
	spec.Interfaces = nics.Interfaces
	p.put(declared.Object{"network_interfaces": withMACs(p.config["network_interfaces"], spec.Interfaces, values.Unknown{})})

	changes := union(spec.Restarts(seen.Installed), unknownAmong(p.config, hardware...))
	p.announceRestart(spec, seen, changes)

	readOnly := declared.Object{"power_state": values.Unknown{}, "addresses": p.state["addresses"]}
	starts := isUnknown(p.config["running"]) || p.config["running"] == true && seen.Power != libvirt.Running
	rewired := len(drift(decode[blueprint.Domain](p.req.State.Raw), spec, "network_interfaces")) > 0
	if len(changes) > 0 || seen.Restart || starts || rewired || p.prior.Incomplete.ValueBool() {
		readOnly["addresses"] = p.reservedAddresses(spec)
	}
	p.update(domainSpelling(), len(changes) > 0 || seen.Restart, readOnly)
}

func (p *planner) announceRestart(spec blueprint.Domain, seen domainSnapshot, changes []string) {
	const how = "The guest is asked to shut down, and its power is cut if that takes more than shutdown_timeout. It keeps its UUID and its disks."
	reason := "An earlier apply has changed it, and was cut short."
	if len(changes) > 0 {
		reason = p.because(changes)
	}
	active, restarts, mayStop := seen.Power.Active(), len(changes) > 0 || seen.Restart, isUnknown(p.config["running"])
	p.permit.Restart = active && (restarts || spec.Stops() || mayStop)
	if active && mayStop {
		p.warn(": this plan may shut it down", "running is known only after apply.\n\n%s", how)
	}
	switch {
	case active && spec.Stops():
		p.warn(": this plan shuts it down", how)
	case active && restarts:
		p.warn(": this plan restarts it", "%s\n\n%s", reason, how)
	case seen.Restart && !spec.Stops():
		p.warn(": this plan starts it", "An earlier apply has shut it down for a restart, and did not get it running again.")
	}
}

// withMACs returns the attribute network_interfaces with a MAC for each NIC that has none.
func withMACs(attribute any, nics []blueprint.Interface, otherwise any) any {
	list, _ := attribute.([]any)
	if list == nil {
		return attribute
	}
	list = prune(list, func(any) bool { return false }).([]any)
	for i, item := range list {
		if nic, ok := item.(declared.Object); ok && (nic["mac"] == nil || isUnknown(nic["mac"])) {
			nic["mac"] = otherwise
			if i < len(nics) && nics[i].MAC != "" {
				nic["mac"] = nics[i].MAC
			}
		}
	}
	return list
}
