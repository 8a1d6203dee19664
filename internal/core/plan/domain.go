package plan

import (
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
)

// DomainSnapshot is a domain as the last refresh or apply saw it.
type DomainSnapshot struct {
	Installed blueprint.Installed `json:"installed"`
	// Restart is set while the guest has yet to run with its definition.
	Restart bool `json:"restart,omitempty"`
	// Active is set unless the guest is shut off.
	Active bool `json:"-"`
}

// Domain plans a guest that exists.
type Domain struct {
	Edit
	Want blueprint.Domain
	// ReplacedVolumes and ReplacedNetworks are those that the same plan replaces, by path and by name.
	ReplacedVolumes, ReplacedNetworks []string
}

// hardware are the attributes that can take a restart. An unknown ignition_wo may turn out to be null.
var hardware = []string{
	"type", "cpu_mode", "vcpu", "memory_mib", "boot_order", "kernel", "initrd", "cmdline", "qemu_agent", "disks", "network_interfaces",
	"extra_devices_xml", "cloud_init", "ignition", "ignition_wo", "ignition_wo_version",
	"cpu_model", "cpu_topology", "tpm", "filesystems", "extra_xml",
}

const howItStops = "The guest is asked to shut down, and its power is cut if that takes more than shutdown_timeout. The guest keeps its UUID and its disks."

// Destroy returns the plan of a destroy, which needs no warning: it deletes no volume.
func (d Domain) Destroy(seen DomainSnapshot) (change Change) {
	if seen.Active {
		change.Impact = impact.Impact{Harm: impact.Restarts, Certain: impact.Restarts, Subject: d.Subject}
	}
	return change
}

// Plan returns the way from the guest as it is to Want.
func (d Domain) Plan(seen DomainSnapshot) (change Change) {
	live := seen.Installed.Domain
	if replace := d.Replaces(append(d.Want.Remade(live), d.uprooted(live)...), "name", "machine", "firmware", "secure_boot"); len(replace) > 0 {
		if !d.Imported {
			change = d.Destroy(seen)
			change.warn(d.Subject+": this plan replaces it", d.Because(replace), "The guest is shut down, and made again with a new UUID. "+
				"Its snapshots, UEFI variables and TPM state are lost. Replacing the domain deletes none of its volumes.")
		}
		change.Replace = replace
		return change
	}

	changed := d.Changed(d.Want.KeepMACs(live.Interfaces).Restarts(seen.Installed), hardware...)
	change.Redefine = len(changed) > 0 || seen.Restart
	stop := d.Destroy(seen).Impact
	switch {
	case !seen.Active && seen.Restart && !d.Want.Stops():
		change.warn(d.Subject+": this plan starts it", "An earlier apply shut the guest down for a restart, and did not get it running again.")
	case !seen.Active:
	case d.Want.Stops():
		change.Impact = stop
		change.warn(d.Subject+": this plan shuts it down", howItStops)
	case len(changed) > 0:
		stop.Undecided = !seen.Restart && slices.Equal(changed, d.unknownAmong(changed))
		stop.Details = []string{d.Because(changed), howItStops}
		change.announce(stop)
	case seen.Restart:
		stop.Details = []string{"An earlier apply changed the domain, and was cut short before the guest had restarted.", howItStops}
		change.announce(stop)
	}
	change.Warnings = append(change.Warnings, DomainNotices(d.Subject, d.Want.KeepMACs(live.Interfaces), seen.Installed, len(d.unknownAmong(seedAndNICs)) > 0)...)
	if d.isUnknown("tpm") && live.TPM != nil && *live.TPM {
		change.warn(d.Subject+": this plan may remove its TPM", "tpm is known only after apply.", losesTPM)
	}
	if seen.Active && d.isUnknown("running") {
		change.Impact = change.Impact.Or(stop)
		change.warn(d.Subject+": this plan may shut it down", "running is known only after apply.", howItStops)
	}
	return change
}

const losesTPM = "libvirt may delete the TPM's state. A disk whose key is sealed in the TPM then opens only with its recovery key."

var seedAndNICs = []string{"cloud_init", "network_interfaces"}

// DomainNotices says what a change to a guest that stays cannot do, or cannot undo. vague is set while its seed or its NICs are not known.
func DomainNotices(subject string, want blueprint.Domain, now blueprint.Installed, vague bool) (notices []impact.Notice) {
	if !vague && want.IgnoresNetworkChange(now) {
		notices = append(notices, impact.Notice{Summary: subject + ": the guest will not take its new network settings", Detail: blueprint.FirstBootOnly})
	}
	if has := now.Domain.TPM; has != nil && *has && want.TPM != nil && !*want.TPM {
		notices = append(notices, impact.Notice{Summary: subject + ": this plan removes its TPM", Detail: losesTPM})
	}
	return notices
}

// uprooted returns the attributes that lose a volume or network which this plan replaces. Terraform
// destroys that before it updates the domain, and it cannot go while the domain is there.
func (d Domain) uprooted(live blueprint.Domain) (attributes []string) {
	check := func(attribute string, replaced []string, name string, dropped bool) {
		if dropped && !d.Imported && slices.Contains(replaced, name) {
			attributes = append(attributes, attribute)
		}
	}
	for _, disk := range live.Disks {
		kept := slices.ContainsFunc(d.Want.Disks, func(wanted blueprint.Disk) bool { return wanted.Volume == disk.Volume })
		check("disks", d.ReplacedVolumes, disk.Volume, d.isUnknown("disks") && !kept)
	}
	check("kernel", d.ReplacedVolumes, live.Kernel, d.isUnknown("kernel"))
	check("initrd", d.ReplacedVolumes, live.Initrd, d.isUnknown("initrd"))
	for _, nic := range live.Interfaces {
		kept := slices.ContainsFunc(d.Want.Interfaces, func(wanted blueprint.Interface) bool { return wanted.Network == nic.Network })
		check("network_interfaces", d.ReplacedNetworks, nic.Network, !kept)
	}
	return attributes
}
