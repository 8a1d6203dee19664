package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

const domainKind = "domain"

// Domain is a guest with its marker.
type Domain struct {
	libvirt.Domain
	Marker marker.Domain
	// Installed is what the guest has at its next start.
	Installed blueprint.Installed
	// Addresses has, for each NIC, its reserved address or else those that it was seen with.
	Addresses []string
	// FirstAddress and FirstNetwork are those of its first NIC, as far as it has them.
	FirstAddress string
	FirstNetwork blueprint.Network
	// Forced is set once the guest has had its power cut, after it did not shut down in time.
	Forced bool

	on     Hypervisor
	layout blueprint.Layout
	// defined is false until libvirt has been sent a new domain.
	defined bool
}

// Domain reads one.
func (h Hypervisor) Domain(ctx context.Context, ident libvirt.Ident) (*Domain, error) {
	found, err := h.Host.Domain(ctx, ident)
	if err != nil {
		return nil, err
	}
	d := &Domain{Domain: found, on: h, defined: true}
	if d.Marker, err = blueprint.DomainMarker(found.Definition); err != nil {
		return nil, err
	}
	// What these miss is not the domain, so none of them returns ErrNotFound.
	for _, step := range []func(context.Context) error{d.describe, d.readChains, d.readSeed, d.readReservations, d.readAddresses} {
		if err := step(ctx); err != nil {
			return nil, errors.New(err.Error())
		}
	}
	return d, nil
}

func (d *Domain) reread(ctx context.Context) error {
	found, err := d.on.Domain(ctx, libvirt.Ident{UUID: d.Definition.UUID})
	if err == nil {
		found.Forced = d.Forced
		*d = *found
	}
	return err
}

func (d *Domain) describe(ctx context.Context) error {
	d.layout = blueprint.Layout{Paths: blueprint.Paths{}, Extra: d.Marker.ExtraDevices}
	for _, volume := range blueprint.NamedVolumes(d.Definition) {
		pool, err := d.on.Host.StoragePool(ctx, libvirt.Ident{Name: volume.Pool})
		if libvirt.IgnoreNotFound(err) != nil {
			return err
		}
		if pool.Path != "" {
			d.layout.Paths[volume] = path.Join(pool.Path, volume.Name)
		}
	}
	d.Installed = blueprint.Installed{Domain: d.layout.Describe(d.Definition), Seed: d.Marker.Seed, Extra: d.Marker.Extra, Unrecorded: d.Marker.Token == ""}
	d.Installed.Network, d.Installed.Shares = d.Marker.Network, d.Marker.Shares
	d.Installed.Domain.Autostart = d.Autostart
	return nil
}

func (d *Domain) claim() marker.Claim { return d.Marker.Claim }

// CreateDomain defines a guest and, unless spec says otherwise, starts it and waits for its leases.
func (h Hypervisor) CreateDomain(ctx context.Context, spec blueprint.Domain) (*Domain, error) {
	claim, d, err := begin(ctx, h, domainKind, spec.Name, h.Domain)
	if err != nil {
		return nil, err
	}
	id := uuid.NewString()
	if d != nil && len(spec.Remade(d.Installed.Domain)) > 0 {
		if id, err = d.Definition.UUID, d.Remove(ctx, spec.ShutdownSeconds); err != nil {
			return nil, err
		}
		d = nil
	}
	if d == nil {
		skeleton, err := h.skeleton(ctx, spec, id)
		if err != nil {
			return nil, err
		}
		d = &Domain{Domain: libvirt.Domain{Definition: skeleton, Power: libvirt.ShutOff}, on: h}
		d.Installed.Domain = d.layout.Describe(d.Definition)
	}
	err = d.converge(ctx, spec, claim, impact.Impact{Harm: impact.Restarts}, true)
	if !d.defined {
		return nil, err
	}
	return d, err
}

func (h Hypervisor) skeleton(ctx context.Context, spec blueprint.Domain, uuid string) (*libvirtxml.Domain, error) {
	host, err := h.Host.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	skeleton := spec.Skeleton(uuid, host)
	if skeleton.CPU != nil || spec.CPUMode+spec.CPUModel != "" {
		return skeleton, nil
	}
	can, err := h.Host.DomainCapabilities(ctx, skeleton)
	if err == nil {
		blueprint.UseFullestCPU(skeleton, can)
	} else if unanswered(err) { // any other error comes again, in better words, when the domain is defined
		return nil, err
	}
	return skeleton, nil
}

// Update takes the guest to spec, with a restart if that needs one. With await it also waits for the leases of a guest that runs already.
func (d *Domain) Update(ctx context.Context, token string, spec blueprint.Domain, permit impact.Impact, await bool) error {
	claim, err := d.on.hold(d.Marker.Claim, token)
	if err != nil {
		return err
	}
	claim.Unfinished = d.Marker.Unfinished
	return d.converge(ctx, spec, claim, permit, await)
}

// KeepForResume leaves the domain for the next create to take over.
func (d *Domain) KeepForResume(ctx context.Context) error {
	next := d.Marker
	next.Claim = next.KeptFor(d.on.Owner.ID())
	return d.mark(ctx, next)
}

func (d *Domain) converge(ctx context.Context, spec blueprint.Domain, claim marker.Claim, permit impact.Impact, await bool) error {
	spec, err := d.on.withoutUnreservable(ctx, spec.Unsharing(d.Installed).KeepMACs(d.Installed.Domain.Interfaces).WithMACs(d.on.Host.URI()))
	if err != nil {
		return err
	}
	changes, rebased := spec.Restarts(d.Installed), false
	switch {
	case d.Power.Active() && (len(changes) > 0 || d.Marker.Restart) && !permit.Harm.Covers(impact.Restarts):
		return errors.New("the domain has been started or changed since the plan, and now needs a restart that the plan did not announce. Nothing was changed: plan again")
	case d.Power.Active() && spec.Stops() && !permit.Harm.Covers(impact.Restarts):
		return errors.New("the domain has been started since the plan, which did not announce a shutdown. Nothing was changed: plan again")
	case d.Saved && len(changes) > 0:
		return errors.New("the domain has a saved image of its memory (a managed save), from which it would resume with the old hardware. " +
			"Start the domain with virsh start, or drop the image with virsh managedsave-remove. Then apply again")
	case d.defined && !d.Power.Active() && (d.runs(spec) || d.Installed.Rebased):
		if err := d.checkWritable(ctx, spec.Disks); err != nil {
			return err
		}
		if rebased, err = d.renewChains(ctx); err != nil {
			return err
		}
	}
	err = d.install(ctx, spec, claim, len(changes) > 0 || rebased)
	if err == nil {
		err = d.power(ctx, spec, await)
	}
	if err == nil {
		done := d.Marker
		done.Unfinished, done.Restart, done.Reserved = false, false, reserved(spec)
		err = d.mark(ctx, done)
	}
	if !d.defined {
		return err
	}
	if err == nil && ctx.Err() == nil {
		return d.reread(ctx) // a busy hypervisor may need longer than a cleanup gets
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	return cmp.Or(err, d.reread(ctx))
}

func (d *Domain) mark(ctx context.Context, next marker.Domain) error {
	text := marker.Text(next)
	if text == marker.Text(d.Marker) {
		return nil
	}
	err := d.on.Host.SetDomainMetadata(ctx, d.Domain, blueprint.MarkerPrefix, blueprint.MarkerNamespace, blueprint.MarkerElement(text))
	if err == nil {
		d.Marker = next
	}
	return err
}

// install stores all that the next start needs. A running guest is not disturbed yet, so a change that libvirt refuses costs no downtime.
func (d *Domain) install(ctx context.Context, spec blueprint.Domain, claim marker.Claim, changes bool) error {
	if err := d.checkReservations(ctx, spec); err != nil {
		return err
	}
	next := d.Marker
	next.Claim, next.Seed, next.Extra = claim, spec.SeedDigest(), spec.ExtraDigest()
	next.Network, next.Shares = spec.NetworkDigest(), len(spec.Filesystems) > 0
	next.Restart = next.Restart || changes && d.Power.Active()
	for _, r := range reserved(spec) {
		if !slices.Contains(next.Reserved, r) {
			next.Reserved = append(slices.Clone(next.Reserved), r)
		}
	}
	// The seed of a guest that has not started yet may be half written.
	reseeds := !d.Installed.Unrecorded && next.Seed != d.Installed.Seed || d.Marker.Unfinished && !d.Power.Active()
	next.SeedAssumed = !reseeds && (next.SeedAssumed || d.Installed.Unrecorded && next.Seed != "")
	var err error
	if changes || reseeds || !d.defined {
		err = d.define(ctx, spec, next, reseeds)
	} else {
		err = d.mark(ctx, next)
	}
	if err == nil {
		err = d.reserve(ctx, spec)
	}
	if err == nil && d.Autostart != spec.Autostart {
		err = d.on.Host.AutostartDomain(ctx, d.Domain, spec.Autostart)
	}
	return err
}

func (d *Domain) define(ctx context.Context, spec blueprint.Domain, next marker.Domain, reseeds bool) error {
	media, err := d.media(ctx, spec)
	if err != nil {
		return err
	}
	if spec.CPUModel, err = d.cpuModel(ctx, spec); err != nil {
		return err
	}
	seedPath, writeSeed := blueprint.SeedPath(d.Definition), func() error { return nil }
	if reseeds {
		if seedPath, writeSeed, err = d.prepareSeed(ctx, spec); err != nil {
			return err
		}
	}
	if !d.Installed.Unrecorded && next.Extra != d.Installed.Extra {
		if next.ExtraDevices, err = spec.ReplaceExtraDevices(d.Definition, next.ExtraDevices); err != nil {
			return err
		}
		d.layout.Extra = next.ExtraDevices
	}
	d.layout.Edit(d.Definition, spec, media, seedPath)
	if next.ExtraDevices, err = spec.MergeExtraElements(d.Definition, next.ExtraDevices); err != nil {
		return err
	}
	blueprint.MarkDomain(d.Definition, next)

	send := func() error {
		err := d.on.Host.DefineDomain(ctx, d.Domain)
		if err != nil && !unanswered(err) {
			return fmt.Errorf("libvirt refuses the definition: %w", err)
		}
		d.Marker, d.defined = next, true
		return err
	}
	// A seed must never be without a domain to find it by, and a finished domain never without its seed.
	first, second := writeSeed, send
	if !d.defined {
		first, second = send, writeSeed
	}
	if err := first(); err != nil {
		return err
	}
	return second()
}

// cpuModel returns that of spec as the hypervisor spells it.
func (d *Domain) cpuModel(ctx context.Context, spec blueprint.Domain) (string, error) {
	if live := d.Installed.Domain.CPUModel; spec.CPUModel == "" || spec.CPUModel == live {
		return spec.CPUModel, nil
	}
	can, err := d.on.Host.DomainCapabilities(ctx, &libvirtxml.Domain{Type: cmp.Or(spec.Type, d.Definition.Type), OS: d.Definition.OS})
	if err != nil {
		return "", err
	}
	return blueprint.OfferedCPUModel(spec.CPUModel, can)
}

// Remove stops the guest and removes it, with its seed and reservations. Its volumes stay.
func (d *Domain) Remove(ctx context.Context, shutdownSeconds uint) error {
	if err := d.stop(ctx, shutdownSeconds, 0); err != nil {
		return libvirt.IgnoreNotFound(err)
	}
	if err := d.reserve(ctx, blueprint.Domain{}); err != nil {
		return err
	}
	if err := d.sweepSeeds(ctx, true); err != nil {
		return err
	}
	return libvirt.IgnoreNotFound(d.on.Host.UndefineDomain(ctx, d.Domain))
}
