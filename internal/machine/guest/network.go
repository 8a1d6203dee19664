package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

const networkKind = "network"

// Network is a virtual network with its marker.
type Network struct {
	libvirt.Network
	Marker marker.Network

	on Hypervisor
}

// Network reads one.
func (h Hypervisor) Network(ctx context.Context, ident libvirt.Ident) (*Network, error) {
	found, err := h.Host.Network(ctx, ident)
	if err != nil {
		return nil, err
	}
	n := &Network{Network: found, on: h}
	n.Marker, err = blueprint.NetworkMarker(found.Definition)
	return n, err
}

// Settings returns the network as it is, with everyone's entries, and the host's address in it.
func (n *Network) Settings() (settings blueprint.Network, gateway string) {
	settings, gateway = blueprint.DescribeNetwork(n.Definition)
	settings.Autostart = n.Autostart
	return settings, gateway
}

func (n *Network) reread(ctx context.Context) error {
	found, err := n.on.Network(ctx, libvirt.Ident{UUID: n.Definition.UUID})
	if err == nil {
		*n = *found
	}
	return err
}

// inTurn runs work on a fresh reading, because domains add and remove entries too.
func (n *Network) inTurn(ctx context.Context, work func() error) error {
	return n.on.Host.InTurn(ctx, "network "+n.Definition.UUID, func() error {
		if err := n.reread(ctx); err != nil {
			return err
		}
		return work()
	})
}

func (n *Network) claim() marker.Claim { return n.Marker.Claim }

// CreateNetwork defines and starts one.
func (h Hypervisor) CreateNetwork(ctx context.Context, spec blueprint.Network) (*Network, error) {
	claim, old, err := begin(ctx, h, networkKind, spec.Name, h.Network)
	if err != nil {
		return nil, err
	}
	id := uuid.NewString()
	if old != nil {
		if id, err = old.Definition.UUID, old.stop(ctx); err != nil {
			return nil, err
		}
	}
	n := &Network{libvirt.Network{Definition: spec.Definition(id)}, marker.Network{Claim: claim}, h}
	blueprint.MarkNetwork(n.Definition, n.Marker)
	switch err := h.Host.DefineNetwork(ctx, n.Network); {
	case unanswered(err):
		return n, err
	case err != nil:
		return nil, err
	}
	return n, n.Update(ctx, claim.Token, spec, spec)
}

// Update changes entries live. It removes only those that previous declares.
func (n *Network) Update(ctx context.Context, token string, spec, previous blueprint.Network) error {
	return n.inTurn(ctx, func() error {
		claim, err := n.on.hold(n.Marker.Claim, token)
		if err != nil {
			return err
		}
		live, _ := n.Settings()
		steps := []func() error{
			func() error { return n.reconfigure(ctx, spec.Keeping(previous, live)) },
			func() error { return n.editReservations(ctx, spec, previous) },
			func() error { return n.editDNS(ctx, spec, previous) },
			func() error { return n.start(ctx) },
			func() error { return n.on.Host.AutostartNetwork(ctx, n.Network, spec.Autostart) },
			func() error { return n.mark(ctx, claim) },
		}
		for _, step := range steps {
			stepErr := step()
			if err := cmp.Or(stepErr, n.reread(ctx)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n *Network) mark(ctx context.Context, claim marker.Claim) error {
	if n.Marker.Claim == claim {
		return nil
	}
	blueprint.MarkNetwork(n.Definition, marker.Network{Claim: claim})
	return n.on.Host.DefineNetwork(ctx, n.Network)
}

// reconfigure stops the network first: what runs then never differs from what is stored.
func (n *Network) reconfigure(ctx context.Context, spec blueprint.Network) error {
	if live, _ := n.Settings(); len(spec.Restarts(live)) == 0 {
		return nil
	}
	wasActive := n.Active
	if err := n.stop(ctx); err != nil {
		return err
	}
	spec.Edit(n.Definition)
	err := n.on.Host.DefineNetwork(ctx, n.Network)
	if err != nil && wasActive {
		return errors.Join(err, n.start(ctx))
	}
	return err
}

func (n *Network) start(ctx context.Context) error {
	if n.Active {
		return nil
	}
	if err := n.on.Host.StartNetwork(ctx, n.Network); err != nil {
		return fmt.Errorf("it is defined, and does not start: %w", err)
	}
	return nil
}

func (n *Network) stop(ctx context.Context) error {
	if !n.Active {
		return nil
	}
	if err := n.on.clearAway(ctx, n.attached(true), (*Domain).shutDown); err != nil {
		return err
	}
	running, err := n.Guests(ctx, true)
	if len(running) > 0 {
		return fmt.Errorf("the change restarts the network, which would cut off %s. Shut those guests down first, for example with running = false", listed(running))
	}
	if err == nil {
		err = n.on.Host.StopNetwork(ctx, n.Network)
		n.Active = err != nil
	}
	return err
}

// Guests names the domains on the network, or only the running ones.
func (n *Network) Guests(ctx context.Context, running bool) (names []string, err error) {
	return n.on.users(ctx, n.attached(running))
}

func (n *Network) attached(running bool) use {
	settings, _ := n.Settings()
	return func(domain libvirt.Definitions) bool {
		return domain.Live != nil && blueprint.Attached(domain.Live, settings) || !running && blueprint.Attached(domain.Stored, settings)
	}
}

// KeepForResume leaves the network for the next create to take over.
func (n *Network) KeepForResume(ctx context.Context) error {
	return n.mark(ctx, n.Marker.KeptFor(n.on.Owner.ID()))
}

// Remove refuses while any domain is on the network.
func (n *Network) Remove(ctx context.Context) error {
	if err := n.on.clearAway(ctx, n.attached(false), (*Domain).Remove); err != nil {
		return err
	}
	guests, err := n.Guests(ctx, false)
	if err != nil {
		return err
	}
	if len(guests) > 0 {
		return fmt.Errorf("it is in use by %s. First, in a separate apply, take the network out of the domain's network_interfaces, or destroy the domain", listed(guests))
	}
	if err := n.stop(ctx); err != nil {
		return err
	}
	return libvirt.IgnoreNotFound(n.on.Host.UndefineNetwork(ctx, n.Network))
}
