package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// leaseTimes are the leases from before a start. They outlive a guest, so they do not show that it is up.
type leaseTimes []libvirt.Lease

// sighting is what is known of one NIC's address.
type sighting struct {
	nic blueprint.Interface
	// network is nil for a NIC on a bridge, or if the network does not exist.
	network *Network
	leases  []libvirt.Lease
	// addresses are the NIC's, link-local ones too. source says who was asked besides DHCP.
	addresses []string
	source    string
}

func (d *Domain) look(ctx context.Context, nic blueprint.Interface, agent bool, stale leaseTimes) (sighting, error) {
	s, dhcp := sighting{nic: nic}, false
	if nic.Network != "" {
		network, err := d.on.Network(ctx, libvirt.Ident{Name: nic.Network})
		if err == nil && network.Active {
			s.leases, err = d.on.Host.Leases(ctx, network.Network)
			settings, _ := network.Settings()
			dhcp = settings.DHCP
		}
		s.network = network
		if libvirt.IgnoreNotFound(err) != nil {
			return s, err
		}
	}
	// The latest first: a guest with a new DHCP client id has two.
	slices.SortStableFunc(s.leases, func(a, b libvirt.Lease) int { return int(b.Expiry - a.Expiry) })
	for _, lease := range s.leases {
		if lease.MAC == nic.MAC && (lease.Expiry == 0 || !slices.Contains(stale, lease)) && len(blueprint.Usable(s.addresses)) == 0 {
			s.addresses = append(s.addresses, lease.Address)
		}
	}
	if len(blueprint.Usable(s.addresses)) > 0 || !d.Power.Active() || dhcp && !agent {
		return s, nil
	}
	s.source = "the host's ARP table"
	if agent {
		s.source = "the guest agent"
	}
	byMAC, err := d.on.Host.GuestAddresses(ctx, d.Domain, agent)
	if unanswered(err) {
		return s, err
	} else if err != nil {
		s.source += " (" + err.Error() + ")"
	}
	s.addresses = append(s.addresses, byMAC[nic.MAC]...)
	return s, nil
}

func (s sighting) arrived() bool {
	usable := blueprint.Usable(s.addresses)
	return slices.Contains(usable, s.nic.Address) || s.nic.Address == "" && len(usable) > 0
}

func (d *Domain) readAddresses(ctx context.Context) error {
	for i, nic := range d.Installed.Domain.Interfaces {
		s, err := d.look(ctx, nic, d.Installed.Domain.Agent, nil)
		if err != nil {
			return err
		}
		if i == 0 && s.network != nil {
			d.FirstNetwork, _ = s.network.Settings()
		}
		usable := blueprint.Usable(s.addresses)
		d.Installed.Held = append(d.Installed.Held, usable...)
		if nic.Address != "" {
			usable = []string{nic.Address}
		}
		if i == 0 && len(usable) > 0 {
			d.FirstAddress = usable[0]
		}
		d.Addresses = append(d.Addresses, usable...)
	}
	return nil
}

func (d *Domain) leaseTimes(ctx context.Context, spec blueprint.Domain) (stale leaseTimes, err error) {
	for _, nic := range spec.Interfaces {
		if nic.WaitForLease {
			s, err := d.look(ctx, nic, false, nil)
			if err != nil {
				return nil, err
			}
			stale = append(stale, s.leases...)
		}
	}
	return stale, nil
}

func (d *Domain) awaitLeases(ctx context.Context, spec blueprint.Domain, stale leaseTimes) error {
	for _, nic := range spec.Interfaces {
		if !nic.WaitForLease {
			continue
		}
		err := wait.Briskly(ctx, func() error {
			power, err := d.on.Host.Power(ctx, d.Domain)
			if err != nil {
				return againIfLost(err)
			}
			d.Power = power
			if power == libvirt.Paused {
				if fault, _ := d.on.Host.Fault(ctx, d.Domain); fault != "" {
					return fmt.Errorf("QEMU has paused it: %s. Read the domain's log in /var/log/libvirt/qemu on the hypervisor, fix the cause, and apply again", fault)
				}
			}
			switch s, err := d.look(ctx, nic, spec.Agent, stale); {
			case err != nil:
				return againIfLost(err)
			case s.arrived():
				return nil
			case !power.Active():
				return s.explain(power, stale)
			default:
				return wait.Again(s.explain(power, stale))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// againIfLost lets a wait outlast a restart of libvirtd, which guests do too.
func againIfLost(err error) error {
	if _, lost := errors.AsType[*libvirt.LinkError](err); lost {
		return wait.Again(err)
	}
	return err
}

// explain says what was seen, and what to check.
func (s sighting) explain(power libvirt.Power, stale leaseTimes) error {
	lines := []string{fmt.Sprintf("%s has no address yet.\n", s.nic.MAC), fmt.Sprintf("The domain is %s.", power)}
	if s.nic.Address != "" {
		lines[0] = fmt.Sprintf("%s does not have its address %s yet.\n", s.nic.MAC, s.nic.Address)
	}
	check := "that the guest boots (virsh console, virsh screenshot), has a driver for the NIC, and asks for an address by DHCP"
	if s.network == nil {
		lines = append(lines, fmt.Sprintf("The NIC is on %s, for which libvirt has no DHCP.", s.nic.Bridge+s.nic.Network))
	} else {
		lines = append(lines, s.describeNetwork(stale)...)
	}
	if s.source != "" {
		lines = append(lines, "Also asked: "+s.source+".")
		check = "that the guest boots (virsh console), configures the NIC, and runs qemu-guest-agent with qemu_agent = true"
	}
	if local := slices.DeleteFunc(slices.Clone(s.addresses), func(a string) bool { return len(blueprint.Usable([]string{a})) > 0 }); len(local) > 0 {
		lines = append(lines, "The NIC has the link-local address "+listed(local)+", which does not count.")
	}
	if i := slices.IndexFunc(s.leases, func(l libvirt.Lease) bool { return l.Address == s.nic.Address && l.MAC != s.nic.MAC }); i >= 0 {
		check = fmt.Sprintf("%s, which still holds the lease of %s: give the NIC that mac, or another address", s.leases[i].MAC, s.nic.Address)
	}
	return errors.New(strings.Join(append(lines, "\nCheck "+check+"."), "\n"))
}

func (s sighting) describeNetwork(stale leaseTimes) []string {
	settings, _ := s.network.Settings()
	switch {
	case !s.network.Active:
		return []string{fmt.Sprintf("Network %q is inactive.", settings.Name)}
	case !settings.DHCP:
		return []string{fmt.Sprintf("Network %q has no DHCP.", settings.Name)}
	}
	var leases []string
	for _, lease := range s.leases {
		text := lease.Address + " to " + lease.MAC
		if lease.MAC == s.nic.MAC && slices.Contains(stale, lease) {
			text += " (from before this start)"
		}
		leases = append(leases, text)
	}
	return []string{
		fmt.Sprintf("Network %q is active, with the DHCP range %s to %s.", settings.Name, settings.DHCPRange.Start, settings.DHCPRange.End),
		"Its leases: " + cmp.Or(listed(leases), "none") + ".",
	}
}
