package guest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
)

func (n *Network) editReservations(ctx context.Context, spec, previous blueprint.Network) error {
	live, _ := n.Settings()
	for _, r := range slices.Concat(previous.Declared(live).Reservations, spec.Declared(live).Reservations) {
		if !slices.Contains(spec.Reservations, r) {
			if err := n.release(ctx, r.MAC); err != nil {
				return err
			}
		}
	}
	for _, r := range spec.Reservations {
		if err := n.reserve(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// reservation returns a MAC's, or the zero one.
func (n *Network) reservation(mac string) blueprint.Reservation {
	live, _ := n.Settings()
	if i := slices.IndexFunc(live.Reservations, func(r blueprint.Reservation) bool { return r.MAC == mac }); i >= 0 {
		return live.Reservations[i]
	}
	return blueprint.Reservation{}
}

func (n *Network) release(ctx context.Context, mac string) error {
	if n.reservation(mac).MAC == "" {
		return nil
	}
	if err := n.on.Host.RemoveEntry(ctx, n.Network, blueprint.Reservation{MAC: mac}.Element()); err != nil {
		return err
	}
	return n.reread(ctx)
}

func (n *Network) reserve(ctx context.Context, r blueprint.Reservation) error {
	if n.reservation(r.MAC) == r {
		return nil
	}
	live, _ := n.Settings()
	if rival, exists := live.Rival(r); exists {
		return rivalError(live.Name, r, rival)
	}
	return n.on.Host.AddEntry(ctx, n.Network, r.Element())
}

func rivalError(network string, wanted, rival blueprint.Reservation) error {
	return fmt.Errorf("%s cannot be reserved for %s: network %q reserves %s for %s already. Choose another address and hostname, or remove that reservation",
		wanted.Address, wanted.MAC, network, strings.TrimSpace(rival.Address+" "+rival.Hostname), cmp.Or(rival.MAC, "a host"))
}

func (n *Network) editDNS(ctx context.Context, spec, previous blueprint.Network) error {
	live, _ := n.Settings()
	both := blueprint.Network{DNSEntries: slices.Concat(previous.DNSEntries, spec.DNSEntries)}
	declared := both.Declared(live).DNSEntries
	for _, entry := range live.DNSEntries {
		if slices.ContainsFunc(declared, entry.Equal) && !slices.ContainsFunc(spec.DNSEntries, entry.Equal) {
			// By address alone: libvirt would match any entry that shares a name.
			if err := n.on.Host.RemoveEntry(ctx, n.Network, blueprint.DNSEntry{Address: entry.Address}.Element()); err != nil {
				return err
			}
		}
	}
	for _, entry := range spec.DNSEntries {
		if !slices.ContainsFunc(live.DNSEntries, entry.Equal) {
			if err := n.on.Host.AddEntry(ctx, n.Network, entry.Element()); err != nil {
				return err
			}
		}
	}
	return nil
}
