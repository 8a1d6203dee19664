package blueprint

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// The limits of a domain. Disks are named from a to z, and the seed takes a letter too.
const (
	MaxDisks      = 24
	MaxInterfaces = 24
)

// Domain is a guest. An empty Type, Machine, Firmware, CPUMode, CPUModel, Topology or BootOrder
// is left as it is, and so is a nil SecureBoot, TPM or Filesystems.
type Domain struct {
	Name       string      `json:"name"`
	Type       string      `json:"type"`
	Machine    string      `json:"machine"`
	Firmware   string      `json:"firmware"`
	CPUMode    string      `json:"cpu_mode"`
	VCPU       uint        `json:"vcpu"`
	MemoryMiB  uint        `json:"memory_mib"`
	BootOrder  []string    `json:"boot_order"`
	Kernel     string      `json:"kernel"`
	Initrd     string      `json:"initrd"`
	Cmdline    string      `json:"cmdline"`
	Agent      bool        `json:"qemu_agent"`
	Disks      []Disk      `json:"disks"`
	Interfaces []Interface `json:"network_interfaces"`
	ExtraXML   string      `json:"extra_devices_xml"`
	Seed

	SecureBoot  *bool        `json:"secure_boot"`
	TPM         *bool        `json:"tpm"`
	CPUModel    string       `json:"cpu_model"`
	Topology    Topology     `json:"cpu_topology"`
	Filesystems []Filesystem `json:"filesystems"`
	DomainXML   string       `json:"extra_xml"`

	Autostart bool `json:"autostart"`
	// Running is nil when power is left alone after the create.
	Running         *bool `json:"running"`
	ShutdownSeconds uint  `json:"shutdown_timeout"`
}

// Topology is how a guest's CPUs are laid out.
type Topology struct {
	Sockets int `json:"sockets"`
	Cores   int `json:"cores"`
	Threads int `json:"threads"`
}

// Filesystem is a directory of the hypervisor that a guest mounts with virtiofs.
type Filesystem struct {
	Source string `json:"source"`
	Target string `json:"target"`
}

// Disk is a volume, a file or a block device in a guest. An empty Format, Cache or Discard is left as it is.
type Disk struct {
	// Volume is the path of any disk, once the settings are clean. Path is set too for one that no pool need list.
	Volume   string `json:"volume_id"`
	Path     string `json:"path"`
	Format   string `json:"format"`
	Device   string `json:"device"`
	Bus      string `json:"bus"`
	ReadOnly bool   `json:"read_only"`
	Cache    string `json:"cache"`
	Discard  string `json:"discard"`
}

// MetBy reports whether a guest's disk is all that d asks for.
func (d Disk) MetBy(live Disk) bool {
	return d.Volume == live.Volume && d.Device == live.Device && d.Bus == live.Bus && d.ReadOnly == live.ReadOnly &&
		!differs(d.Format, live.Format) && !differs(d.Cache, live.Cache) && !differs(d.Discard, live.Discard)
}

// IsBlockDevice goes by the path, for a disk that libvirt cannot be asked about.
func (d Disk) IsBlockDevice() bool { return strings.HasPrefix(d.Volume, "/dev/") }

// differs compares a setting that is left as it is when it is zero.
func differs[T comparable](wanted, live T) bool {
	var unset T
	return wanted != unset && wanted != live
}

// flips is differs for a flag.
func flips(wanted, live *bool) bool { return wanted != nil && *wanted != or(live) }

// Interface is a NIC. An empty MAC is chosen by WithMACs.
type Interface struct {
	Network      string `json:"network"`
	Bridge       string `json:"bridge"`
	MAC          string `json:"mac"`
	Model        string `json:"model"`
	Address      string `json:"address"`
	Hostname     string `json:"hostname"`
	WaitForLease bool   `json:"wait_for_lease"`
	// Static is set if the guest has Address without libvirt's DHCP. It is then reserved only where that can be done.
	Static bool `json:"-"`
}

const (
	virtio = "virtio"
	cdrom  = "cdrom"
	scsi   = "scsi"
	custom = "custom"
)

// Clean returns the settings as libvirt spells them, with the defaults of disks and NICs.
func (d Domain) Clean() Domain {
	d.Name, d.Machine, d.Cmdline = strings.TrimSpace(d.Name), keyword(d.Machine), strings.TrimSpace(d.Cmdline)
	d.Type, d.Firmware, d.CPUMode = keyword(d.Type), keyword(d.Firmware), keyword(d.CPUMode)
	if d.Firmware == "efi" {
		d.Firmware = uefi
	}
	d.Kernel, d.Initrd, d.BootOrder = clean(ParsePath, d.Kernel), clean(ParsePath, d.Initrd), each(d.BootOrder, keyword)
	d.Disks = each(d.Disks, func(disk Disk) Disk {
		disk.Path, disk.Format, disk.Cache, disk.Discard = clean(ParsePath, disk.Path), keyword(disk.Format), keyword(disk.Cache), keyword(disk.Discard)
		disk.Volume, disk.Device, disk.Bus = cmp.Or(clean(ParsePath, disk.Volume), disk.Path), cmp.Or(keyword(disk.Device), "disk"), keyword(disk.Bus)
		if disk.Device == cdrom {
			disk.Bus, disk.ReadOnly = cmp.Or(disk.Bus, scsi), true
		}
		disk.Bus = cmp.Or(disk.Bus, virtio)
		return disk
	})
	d.Interfaces = each(d.Interfaces, func(nic Interface) Interface {
		nic.Network, nic.Bridge, nic.Model = strings.TrimSpace(nic.Network), strings.TrimSpace(nic.Bridge), cmp.Or(keyword(nic.Model), virtio)
		nic.MAC, nic.Address, nic.Hostname = clean(ParseMAC, nic.MAC), clean(ParseIP, nic.Address), clean(ParseHostname, nic.Hostname)
		return nic
	})
	d.Seed, d.CPUModel = d.clean(), strings.TrimSpace(d.CPUModel)
	if t := d.Topology; t != (Topology{}) {
		d.Topology = Topology{cmp.Or(t.Sockets, 1), cmp.Or(t.Cores, 1), cmp.Or(t.Threads, 1)}
	}
	if len(d.Filesystems) > 0 {
		d.Filesystems = each(d.Filesystems, func(f Filesystem) Filesystem {
			return Filesystem{clean(ParsePath, f.Source), strings.TrimSpace(f.Target)}
		})
	}
	return d
}

// Stops reports whether the guest is to be shut off.
func (d Domain) Stops() bool { return d.Running != nil && !*d.Running }

// Check reports what is wrong among the settings. Empty values are not known yet.
func (d Domain) Check() error {
	problems := []error{
		distinct("disks", d.Disks, func(disk Disk) string { return disk.Volume }),
		distinct("network_interfaces", d.Interfaces, func(nic Interface) string { return nic.MAC }),
		distinct("boot_order", d.BootOrder, keyword),
		distinct("filesystems", d.Filesystems, func(f Filesystem) string { return f.Target }),
	}
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	refuse(slices.ContainsFunc(d.Disks, func(disk Disk) bool { return disk.Device == cdrom && disk.Bus == virtio }), "a cdrom cannot be on the virtio bus: use scsi or sata")
	refuse(d.CPUModel != "" && differs(d.CPUMode, custom), "cpu_model is set, so cpu_mode cannot be %q: leave cpu_mode out", d.CPUMode)
	cpus := d.Topology.Sockets * d.Topology.Cores * d.Topology.Threads
	refuse(cpus != 0 && d.VCPU != 0 && fmt.Sprint(cpus) != fmt.Sprint(d.VCPU), "cpu_topology has %d CPUs, and vcpu is %d: set vcpu = %[1]d", cpus, d.VCPU)
	refuse(or(d.SecureBoot) && d.Firmware == "bios", `secure_boot needs firmware = "uefi"`)
	refuse(or(d.SecureBoot) && (d.Machine == "pc" || strings.HasPrefix(d.Machine, "pc-i440fx")), `secure_boot needs machine = "q35"`)
	devices, _, _ := d.extras()
	kinds := each(devices, extraKey)
	refuse(d.TPM != nil && slices.Contains(kinds, "tpm"), "give either tpm or a <tpm> in the extra XML")
	refuse(d.Filesystems != nil && slices.Contains(kinds, "filesystem"), "give either filesystems or <filesystem> in the extra XML")
	return errors.Join(problems...)
}

// Reservation is what the NIC's network must hold, if the NIC has an address.
func (i Interface) Reservation() Reservation { return Reservation{i.MAC, i.Address, i.Hostname} }

func (i Interface) hardware() Interface {
	return Interface{Network: i.Network, Bridge: i.Bridge, MAC: i.MAC, Model: i.Model}
}

// KeepMACs gives each NIC without a MAC that of a live NIC on the same network, or else of the one in its place.
func (d Domain) KeepMACs(live []Interface) Domain {
	d.Interfaces = slices.Clone(d.Interfaces)
	// A NIC that has kept its address is surely the same NIC.
	for _, byAddress := range []bool{true, false} {
		for i, nic := range d.Interfaces {
			found := slices.IndexFunc(live, func(old Interface) bool {
				return old.Network == nic.Network && old.Bridge == nic.Bridge && !d.hasMAC(old.MAC) &&
					(!byAddress || nic.Address != "" && nic.Address == old.Address)
			})
			if nic.MAC == "" && found >= 0 {
				d.Interfaces[i].MAC = live[found].MAC
			}
		}
	}
	// cloud-init has tied the guest's network configuration to the MAC, so a NIC that moves must keep it.
	for i := range min(len(d.Interfaces), len(live)) {
		if d.Interfaces[i].MAC == "" && !d.hasMAC(live[i].MAC) {
			d.Interfaces[i].MAC = live[i].MAC
		}
	}
	return d
}

func (d Domain) hasMAC(mac string) bool {
	return slices.ContainsFunc(d.Interfaces, func(nic Interface) bool { return nic.MAC == mac })
}

// WithMACs gives the other NICs a MAC that follows from the guest's name. A
// guest that is made again thus gets its address back: leases outlive guests.
func (d Domain) WithMACs(hypervisor string) Domain {
	d.Interfaces = slices.Clone(d.Interfaces)
	for i, nic := range d.Interfaces {
		for attempt := 0; d.Interfaces[i].MAC == ""; attempt++ {
			if mac := d.derivedMAC(hypervisor, nic, attempt); !d.hasMAC(mac) {
				d.Interfaces[i].MAC = mac
			}
		}
	}
	return d
}

func (d Domain) derivedMAC(hypervisor string, nic Interface, attempt int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %d", hypervisor, d.Name, nic.Network, nic.Bridge, attempt))
	return net.HardwareAddr{0x52, 0x54, sum[0], sum[1], sum[2], sum[3]}.String()
}

// Derived reports whether WithMACs could have chosen a NIC's MAC.
func (d Domain) Derived(hypervisor string, nic Interface) bool {
	for attempt := range MaxInterfaces {
		if d.derivedMAC(hypervisor, nic, attempt) == nic.MAC {
			return true
		}
	}
	return false
}

// sameMachine reports whether libvirt's name of a machine type is what was asked for.
func sameMachine(asked, live string) bool {
	prefix := map[string]string{"q35": "pc-q35-", "ubuntu-q35": "pc-q35-", "pc": "pc-i440fx-", "ubuntu": "pc-i440fx-"}[asked]
	return asked == live || strings.HasPrefix(live, cmp.Or(prefix, asked+"-"))
}

// Remade returns the attributes whose change from live makes a new domain.
func (d Domain) Remade(live Domain) []string {
	return changed(nil,
		change{"name", d.Name != live.Name},
		change{"machine", d.Machine != "" && !sameMachine(d.Machine, live.Machine)},
		change{"firmware", differs(d.Firmware, live.Firmware)},
		change{"secure_boot", flips(d.SecureBoot, live.SecureBoot)},
	)
}

// Seen returns live without what d leaves as it is, and with what only d can say: its name for the machine type, and what no definition holds of a NIC.
func (d Domain) Seen(live Domain) Domain {
	live.SecureBoot, live.TPM = ifStated(d.SecureBoot, live.SecureBoot), ifStated(d.TPM, live.TPM)
	live.Topology = ifStated(d.Topology, live.Topology)
	if !differs(keyword(d.CPUModel), keyword(live.CPUModel)) {
		live.CPUModel = d.CPUModel
	}
	live.Filesystems = append([]Filesystem{}, live.Filesystems...)
	if d.Filesystems == nil {
		live.Filesystems = nil
	}
	live.Disks = each(live.Disks, func(disk Disk) Disk {
		var stated Disk
		if i := slices.IndexFunc(d.Disks, func(other Disk) bool { return other.Volume == disk.Volume }); i >= 0 {
			stated = d.Disks[i]
		}
		disk.Path, disk.Format = stated.Path, ifStated(stated.Format, disk.Format)
		disk.Cache, disk.Discard = ifStated(stated.Cache, disk.Cache), ifStated(stated.Discard, disk.Discard)
		return disk
	})
	if d.Machine != "" && sameMachine(d.Machine, live.Machine) {
		live.Machine = d.Machine
	}
	live.Interfaces = each(live.Interfaces, func(nic Interface) Interface {
		if i := slices.IndexFunc(d.Interfaces, func(stated Interface) bool { return stated.MAC == nic.MAC }); i >= 0 {
			nic.WaitForLease = d.Interfaces[i].WaitForLease
			if nic.Address == "" {
				nic.Hostname = d.Interfaces[i].Hostname
			}
		}
		return nic
	})
	return live
}

func ifStated[T comparable](stated, live T) (unset T) {
	if stated == unset {
		return unset
	}
	return live
}

// Installed is a domain as it is. Its JSON form is kept in private state.
type Installed struct {
	Domain Domain `json:"domain"`
	// Seed and Extra are digests. Unrecorded is set when they are to be taken on trust, after an import.
	Seed       string `json:"seed,omitempty"`
	Extra      string `json:"extra,omitempty"`
	Unrecorded bool   `json:"unrecorded,omitempty"`
	// Network and Shares are the marker's.
	Network string `json:"network,omitempty"`
	Shares  bool   `json:"shares,omitempty"`
	// Rebased is set if the guest is off, and its definition names other bases than its overlays have.
	Rebased bool `json:"rebased,omitempty"`
	// Held are the addresses that the guest has now.
	Held []string `json:"held,omitempty"`
}

// Unsharing returns d with no filesystems if it leaves them out, and those of the guest were configured. Those of an import stay.
func (d Domain) Unsharing(now Installed) Domain {
	if d.Filesystems == nil && now.Shares {
		d.Filesystems = []Filesystem{}
	}
	return d
}

// Restarts returns the attributes whose change a guest sees only after a
// restart. The plan announces them, and the apply acts on them.
func (d Domain) Restarts(now Installed) []string {
	d = d.Unsharing(now)
	live := now.Domain
	rewired := !slices.Equal(each(d.Interfaces, Interface.hardware), each(live.Interfaces, Interface.hardware))
	for i, nic := range d.Interfaces {
		rewired = rewired || !nic.Static && nic.Address != "" && nic.Address != live.Interfaces[i].Address && !slices.Contains(now.Held, nic.Address)
	}
	return changed(nil,
		change{"type", differs(d.Type, live.Type)},
		change{"cpu_mode", differs(d.CPUMode, live.CPUMode)},
		change{"cpu_model", differs(keyword(d.CPUModel), keyword(live.CPUModel))},
		change{"cpu_topology", differs(d.Topology, live.Topology)},
		change{"tpm", flips(d.TPM, live.TPM)},
		change{"filesystems", d.Filesystems != nil && !slices.Equal(d.Filesystems, live.Filesystems)},
		change{"vcpu", d.VCPU != live.VCPU},
		change{"memory_mib", d.MemoryMiB != live.MemoryMiB},
		change{"boot_order", len(d.BootOrder) > 0 && !slices.Equal(d.BootOrder, live.BootOrder)},
		change{"kernel", d.Kernel != live.Kernel},
		change{"initrd", d.Initrd != live.Initrd},
		change{"cmdline", d.Cmdline != live.Cmdline},
		change{"qemu_agent", d.Agent != live.Agent},
		change{"disks", now.Rebased || !slices.EqualFunc(d.Disks, live.Disks, Disk.MetBy)},
		change{"network_interfaces", rewired},
		change{d.extraAttribute(), !now.Unrecorded && d.ExtraDigest() != now.Extra},
		change{d.attribute(), !now.Unrecorded && d.SeedDigest() != now.Seed},
	)
}
