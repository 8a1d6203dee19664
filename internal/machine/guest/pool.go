package guest

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

const poolKind = "pool"

// Pool is a storage pool with its marker.
type Pool struct {
	libvirt.StoragePool
	Marker marker.Pool

	on Hypervisor
}

// Pool reads one.
func (h Hypervisor) Pool(ctx context.Context, ident libvirt.Ident) (*Pool, error) {
	found, err := h.Host.StoragePool(ctx, ident)
	if err != nil {
		return nil, err
	}
	note, err := h.Host.Note(ctx, poolKind, found.Name)
	if err != nil {
		return nil, err
	}
	p := &Pool{StoragePool: found, on: h}
	p.Marker, err = marker.Parse[marker.Pool](note)
	if p.Marker.UUID != found.UUID {
		p.Marker = marker.Pool{UUID: found.UUID}
	}
	return p, err
}

func (p *Pool) claim() marker.Claim { return p.Marker.Claim }

// CreatePool makes the directory too, if it is missing.
func (h Hypervisor) CreatePool(ctx context.Context, spec blueprint.Pool) (*Pool, error) {
	claim, p, err := begin(ctx, h, poolKind, spec.Name, h.Pool)
	id := uuid.NewString()
	switch {
	case err != nil:
		return nil, err
	case p != nil && p.Path == spec.Path:
		if err := p.mark(ctx, claim); err != nil {
			return nil, err
		}
		return p, p.finish(ctx, spec)
	case p != nil:
		id = p.UUID
		if err := p.Remove(ctx, true); err != nil {
			return nil, err
		}
	}

	p = &Pool{libvirt.StoragePool{Name: spec.Name, UUID: id, Type: "dir", Path: spec.Path}, marker.Pool{UUID: id}, h}
	if err := p.mark(ctx, claim); err != nil {
		return nil, err
	}
	switch err := h.Host.DefineStoragePool(ctx, p.StoragePool); {
	case unanswered(err):
		return p, err
	case err != nil:
		return nil, errors.Join(err, h.Host.EraseNote(ctx, poolKind, p.Name))
	}
	return p, p.finish(ctx, spec)
}

func (p *Pool) mark(ctx context.Context, claim marker.Claim) error {
	next := p.Marker
	next.Claim = claim
	err := p.on.Host.SetNote(ctx, poolKind, p.Name, marker.Text(next))
	if err == nil {
		p.Marker = next
	}
	return err
}

func (p *Pool) finish(ctx context.Context, spec blueprint.Pool) error {
	// Only a start tells whether the directory exists.
	if err := p.start(ctx); unanswered(err) {
		return err
	} else if err != nil {
		p.Marker.MadeDirectory = true
		if err := p.mark(ctx, p.Marker.Claim); err != nil {
			return err
		}
		if err := p.on.Host.MakePoolDirectory(ctx, p.StoragePool); err != nil {
			return err
		}
	}
	return p.Update(ctx, p.Marker.Token, spec)
}

func (p *Pool) start(ctx context.Context) (err error) {
	if !p.Active {
		err = p.on.Host.StartStoragePool(ctx, p.StoragePool)
		p.Active = err == nil
	}
	return err
}

// Update never makes the directory: one that has gone may be on a disk that is not mounted.
func (p *Pool) Update(ctx context.Context, token string, spec blueprint.Pool) error {
	claim, err := p.on.hold(p.Marker.Claim, token)
	if err != nil {
		return err
	}
	if err := p.start(ctx); err != nil {
		return fmt.Errorf("the pool is inactive, and does not start: %w\n\nMount or make %s on the hypervisor, and apply again", err, p.Path)
	}
	if p.Autostart != spec.Autostart {
		if err := p.on.Host.AutostartStoragePool(ctx, p.StoragePool, spec.Autostart); err != nil {
			return err
		}
		p.Autostart = spec.Autostart
	}
	return p.mark(ctx, claim)
}

// KeepForResume leaves the pool for the next create to take over.
func (p *Pool) KeepForResume(ctx context.Context) error {
	return p.mark(ctx, p.Marker.KeptFor(p.on.Owner.ID()))
}

// Remove leaves every volume, and a directory that was there before. moves is
// set when a pool of this name follows at another path.
func (p *Pool) Remove(ctx context.Context, moves bool) error {
	host := p.on.Host
	if err := p.checkUnused(ctx); err != nil {
		return err
	}
	if err := p.tidy(ctx, moves); err != nil {
		return err
	}
	if p.Active {
		if err := host.StopStoragePool(ctx, p.StoragePool); err != nil {
			return err
		}
	}
	if p.Marker.MadeDirectory {
		// It fails, as it should, for a directory that holds anything.
		if err := host.RemovePoolDirectory(ctx, p.StoragePool); unanswered(err) {
			return err
		}
	}
	if err := libvirt.IgnoreNotFound(host.UndefineStoragePool(ctx, p.StoragePool)); err != nil {
		return err
	}
	return host.EraseNote(ctx, poolKind, p.Name)
}

func (p *Pool) checkUnused(ctx context.Context) error {
	needs := inAnyDefinition(func(definition *libvirtxml.Domain) bool {
		return blueprint.NeedsPool(definition, p.Name, p.Type, p.Path)
	})
	if err := p.on.clearAway(ctx, needs, (*Domain).Remove); err != nil {
		return err
	}
	users, err := p.on.users(ctx, needs)
	if len(users) > 0 {
		return fmt.Errorf("it is in use by %s. Destroy what uses the pool first", listed(users))
	}
	return err
}

// tidy removes the seeds and markers of what was deleted behind the provider's back.
func (p *Pool) tidy(ctx context.Context, moves bool) error {
	host := p.on.Host
	markers, err := p.on.volumeMarkers(ctx)
	if err != nil {
		return err
	}
	var left []string
	for _, m := range slices.DeleteFunc(markers, func(m marker.Volume) bool { return m.Place != place(p.StoragePool, path.Base(m.Place)) }) {
		_, err := p.on.Volume(ctx, p.Name, path.Base(m.Place))
		if !errors.Is(err, libvirt.ErrNotFound) {
			left = append(left, path.Base(m.Place))
		} else if err := host.EraseNote(ctx, volumeKind, m.Place); err != nil {
			return err
		}
	}
	if moves && len(left) > 0 {
		return fmt.Errorf("the pool holds %s, which a new path would strand in the old directory. Make a second pool for the new path, or destroy the volumes first", listed(left))
	}
	if !p.Marker.MadeDirectory {
		return nil // other hypervisors may share it
	}
	seeds, err := host.Volumes(ctx, p.StoragePool, func(name string) bool { return blueprint.SeedOwner(name) != "" })
	for _, seed := range seeds {
		if _, missing := host.Domain(ctx, libvirt.Ident{UUID: blueprint.SeedOwner(seed.Name)}); errors.Is(missing, libvirt.ErrNotFound) {
			err = errors.Join(err, p.on.deleteSeed(ctx, seed, ""))
		}
	}
	return err
}
