package role

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// NIC is one that each member has.
type NIC struct {
	blueprint.Interface
	blueprint.Subnet
}

const shutdownSeconds = 60

// Cloud images refuse root unless they are told otherwise.
const defaultUserData = "#cloud-config\ndisable_root: false\n"

// domain returns the settings of a member's domain, with its MACs.
func (g *Guests) domain(s Spec, m *Member) blueprint.Domain {
	w, facts := s.Wanted[m.Name], m.Machine.Guest
	d := g.Domain
	d.Name, d.Autostart, d.Running, d.ShutdownSeconds = domainName(m.Member), true, new(true), shutdownSeconds
	d.Disks, d.Interfaces = g.disks(facts), g.interfaces(w, m)
	d = d.Clean()
	if facts.Domain != nil {
		d = d.KeepMACs(facts.Domain.Domain.Interfaces)
	}
	d = d.WithMACs(facts.URI)
	d.Seed = g.seed(w, facts, d.Interfaces)
	return d.Clean()
}

func (g *Guests) disks(facts *GuestFacts) []blueprint.Disk {
	disks := slices.Repeat([]blueprint.Disk{g.Disk}, 1+len(g.DataGiB))
	disks[0].Volume = facts.Disk
	for i := range min(len(g.DataGiB), len(facts.Data)) { // the others have yet to be made
		disks[1+i].Volume = facts.Data[i].Path
	}
	return disks
}

func (g *Guests) interfaces(w Wanted, m *Member) (nics []blueprint.Interface) {
	for _, nic := range g.NICs {
		nics = append(nics, nic.Interface)
	}
	first := &nics[0]
	_, _, first.Hostname = m.FirstNames()
	first.Address = cmp.Or(w.Address, m.Address)
	inNetworkData, _ := blueprint.StaticAddresses(w.NetworkData)
	first.Static = first.Address != "" &&
		(w.Address == "" || first.Bridge != "" || g.NICs[0].CIDR != "" || m.Machine.Guest.NoDHCP || slices.Contains(inNetworkData, w.Address))
	first.WaitForLease = !first.Static
	return nics
}

// staticAddress returns the address of a member that has none but the one in its network_data, or "".
func staticAddress(w Wanted) string {
	if addresses, dhcp := blueprint.StaticAddresses(w.NetworkData); w.Address == "" && len(addresses) > 0 && !dhcp {
		return addresses[0]
	}
	return ""
}

// takesNewAddress reports whether a guest's address is the one that its network_data has now.
func takesNewAddress(m *Member, domain *blueprint.Installed) bool {
	return !m.Entered || domain != nil && domain.FollowsNetworkConfig()
}

func (g *Guests) seed(w Wanted, facts *GuestFacts, nics []blueprint.Interface) (seed blueprint.Seed) {
	if g.Domain.Ignition != "" {
		seed.Ignition = cmp.Or(w.UserData, g.Domain.Ignition)
	} else {
		keys := slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.Keys, facts.Marker.Keys))))
		metaData, _ := json.Marshal(map[string]any{"public-keys": append([]string{}, keys...)})
		seed.CloudInit = &blueprint.CloudInit{
			UserData: cmp.Or(w.UserData, g.UserData, defaultUserData), MetaData: string(metaData), NetworkConfig: cmp.Or(w.NetworkData, g.networkConfig(w, nics)),
		}
	}
	// Under on_change = "ignore" a new Ignition config must not restart the guest: nothing would read it.
	if facts.Domain != nil && facts.Marker.Ignition != g.ignitionDigest(w) && facts.Domain.Seed != blueprint.SeedDeleted {
		seed.KeptDigest = facts.Domain.Seed
	}
	return seed
}

// networkConfig is empty for one NIC with DHCP, which cloud-init sets up by itself.
func (g *Guests) networkConfig(w Wanted, nics []blueprint.Interface) string {
	if len(nics) == 1 && g.NICs[0].CIDR == "" && len(g.NICs[0].Nameservers) == 0 {
		return ""
	}
	var subnets []blueprint.Subnet
	for _, nic := range g.NICs {
		subnets = append(subnets, nic.Subnet)
	}
	return blueprint.NetworkConfig(nics, subnets, append([]string{w.Address}, w.ExtraAddresses...))
}

// ignitionDigest is empty for a guest with cloud-init.
func (g *Guests) ignitionDigest(w Wanted) string {
	if g.Domain.Ignition == "" {
		return ""
	}
	text := cmp.Or(w.UserData, g.Domain.Ignition)
	var config any
	if json.Unmarshal([]byte(text), &config) != nil {
		config = text
	}
	return digest(declared.Object{"ignition": config}) // the layout of the JSON must not cost a disk
}

// CheckMember reports a member that could never be given its addresses, or be found.
func (g *Guests) CheckMember(w Wanted) error {
	first := g.NICs[0]
	if slices.Contains(append([]string{w.Address, w.NetworkData}, w.ExtraAddresses...), Unknown) ||
		slices.ContainsFunc(g.NICs, func(nic NIC) bool { return nic.CIDR == Unknown }) {
		return nil
	}
	if first.Bridge != "" && first.Bridge != Unknown && w.Address+staticAddress(w) == "" && !g.Domain.Agent {
		return fmt.Errorf("%s is on the bridge %s, where libvirt cannot tell its address. "+
			"Give the member an address in instances, or set qemu_agent = true for an image that runs qemu-guest-agent", w.Key, first.Bridge)
	}
	if w.NetworkData != "" {
		return nil
	}
	for i, nic := range g.NICs {
		addresses, attribute := w.ExtraAddresses, "an entry in extra_addresses"
		if i == 0 {
			addresses, attribute = []string{w.Address}, "an address"
		}
		if err := nic.CheckAddresses(addresses); err != nil {
			return fmt.Errorf("%s cannot have its address: %w", w.Key, err)
		}
		if nic.CIDR != "" && nic.AddressAmong(addresses) == "" {
			return fmt.Errorf("%s needs %s that is in %s, the cidr of NIC %d. Set the address in instances", w.Key, attribute, nic.CIDR, i+1)
		}
	}
	for _, address := range w.ExtraAddresses {
		if !slices.ContainsFunc(g.NICs[1:], func(nic NIC) bool { return nic.AddressAmong([]string{address}) != "" }) {
			return fmt.Errorf("%s has the extra address %s, but no NIC after the first has a cidr that contains this address", w.Key, address)
		}
	}
	return nil
}
