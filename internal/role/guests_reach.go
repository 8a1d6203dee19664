package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

// How the provider finds a guest, and logs in to it.

// firstNetwork returns the network of the first NIC, which is zero for a bridge. It fails if nothing would show the member's address there.
func (g guests) firstNetwork(ctx context.Context, on guest.Hypervisor, m *Member) (settings blueprint.Network, _ error) {
	name, w := g.settings.NICs[0].Network, g.Wanted[m.Name]
	if name == "" {
		return settings, nil
	}
	network, err := on.Network(ctx, libvirt.Ident{Name: name})
	if err != nil {
		return settings, fmt.Errorf("network %s: %s", name, err.Error()) // not wrapped: what is not found is not the member
	}
	settings, _ = network.Settings()
	if !settings.DHCP && !m.Entered && w.Address+staticAddress(w) == "" && !g.settings.Domain.Agent {
		return settings, fmt.Errorf("network %s has no DHCP, so libvirt cannot tell the guest's address. "+
			"Give the member an address in instances, or set qemu_agent = true for an image that runs qemu-guest-agent", name)
	}
	return settings, nil
}

// ownKeys returns those that a login to the member will offer. ssh_config may choose them by an address that DHCP has yet to give.
func (g guests) ownKeys(ctx context.Context, on guest.Hypervisor, m *Member) ([]string, error) {
	if address := cmp.Or(m.Given, m.Address); address != "" {
		return g.SSH.PublicKeys(ctx, ssh.Target{Host: address})
	}
	keys, err := g.SSH.PublicKeys(ctx, ssh.Target{Host: m.Name})
	if err != nil {
		return nil, err
	}
	network, err := g.firstNetwork(ctx, on, m)
	if err != nil || !network.DHCP {
		return keys, err
	}
	more, err := g.SSH.PublicKeys(ctx, ssh.Target{Host: network.DHCPRange.Start})
	return slices.Compact(slices.Sorted(slices.Values(append(keys, more...)))), err
}

// otherUsers begins with root, to whom any image with cloud-init names its own user. The others are for an SSH server that refuses root outright.
func (guests) otherUsers() []string {
	return []string{root, "core", "debian", "ubuntu", "rocky", "almalinux", "cloud-user", "fedora", "ec2-user"}
}

// identify matters most for a static address, at which another machine may answer long before the guest has booted.
func (g guests) identify(ctx context.Context, m *Member) error {
	if m.Machine.Guest == nil || m.Machine.Guest.Domain == nil {
		return nil
	}
	var macs []string
	for _, nic := range m.Machine.Guest.Domain.Domain.Interfaces {
		macs = append(macs, nic.MAC)
	}
	return g.checkMACs(ctx, m, "domain "+domainName(m.Member), macs, "Give the member an address that no other machine uses")
}

var errBehindNAT = errors.New("the guest is on a network that only its hypervisor can connect to. " +
	"Use a qemu+ssh URI, through which the provider reaches such guests, or name the hypervisor in ssh.jump_host")

// gateway prefers the hypervisor to the configured way: that may lead to another machine with the same private address.
func (g guests) gateway(m *Member) (*ssh.Gateway, error) {
	facts := m.Machine.Guest
	if facts == nil || !facts.Hidden || g.Login.JumpHost != "" {
		return nil, nil
	}
	host, err := g.Libvirt(facts.URI)
	switch {
	case err != nil:
		return nil, err
	case host.Gateway() == nil && host.IsRemote():
		return nil, errBehindNAT
	}
	return host.Gateway(), nil
}
