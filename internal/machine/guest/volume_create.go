package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

// CreateVolume leaves nothing behind when it fails, unless the hypervisor is out of reach.
func (h Hypervisor) CreateVolume(ctx context.Context, spec blueprint.Volume) (*Volume, error) {
	pool, err := h.activePool(ctx, spec.Pool)
	if err != nil {
		return nil, err
	}
	claim, err := h.claim(volumeKind, place(pool, spec.Name))
	if err != nil {
		return nil, err
	}
	v, err := h.volumeIn(ctx, pool, spec.Name)
	switch {
	case libvirt.IgnoreNotFound(err) != nil:
		return nil, err
	case err == nil && !h.Owner.MayResume(v.Marker.Claim):
		return nil, h.taken(volumeKind, spec.Pool+"/"+spec.Name)
	case err == nil && !v.Marker.Partial && v.Marker.Settings == spec.Digest() && (spec.Bytes() == 0 || spec.Bytes() >= v.Bytes):
		v.Marker.Claim = claim
		return v, v.Update(ctx, claim.Token, spec)
	case err == nil && !v.Marker.Partial && v.Bytes != v.Marker.Bytes:
		return nil, h.taken(volumeKind, spec.Pool+"/"+spec.Name) // it is not what the unfinished create made
	case err == nil:
		// No guest has used what an unfinished create has left.
		if err := v.Remove(ctx, impact.Impact{Harm: impact.Deletes}); err != nil {
			return nil, err
		}
	}

	v = &Volume{Volume: libvirt.Volume{Pool: pool.Name, Name: spec.Name, Path: place(pool, spec.Name)}, pool: pool, on: h}
	first := marker.Volume{Claim: claim, Place: v.Path, Settings: spec.Digest(), Base: spec.Base}
	made := false
	if spec.Source != "" {
		made, err = v.upload(ctx, first, spec)
	} else {
		made, err = v.allocate(ctx, first, spec)
	}
	if err == nil {
		err = v.Update(ctx, claim.Token, spec)
	}
	if err == nil {
		return v, nil
	}
	return v.abandon(ctx, made, err)
}

// abandon removes what a failed create has made. It returns the volume if that fails.
func (v *Volume) abandon(ctx context.Context, made bool, cause error) (*Volume, error) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	switch {
	case made && v.discard(ctx) != nil:
		return v, cause
	case !made && v.Marker.Token != "":
		_ = v.on.Host.EraseNote(ctx, volumeKind, v.Marker.Place) // the next create overwrites it
	}
	return nil, cause
}

// create reports whether the volume may exist now. The marker comes first, so that it never exists without one.
func (v *Volume) create(ctx context.Context, first marker.Volume) (made bool, err error) {
	if err := v.mark(ctx, first); err != nil {
		return false, err
	}
	err = v.on.Host.CreateVolume(ctx, v.pool, v.Volume)
	return err == nil || unanswered(err), err
}

func (v *Volume) reread(ctx context.Context) error {
	found, err := v.on.Host.Volume(ctx, v.pool, v.Name)
	if err == nil {
		v.Volume = found
	}
	return err
}

func (v *Volume) allocate(ctx context.Context, first marker.Volume, spec blueprint.Volume) (made bool, err error) {
	v.Format, v.Bytes = cmp.Or(spec.Format, blueprint.QCOW2), spec.Bytes()
	if !v.pool.HoldsFiles() {
		v.Format = cmp.Or(spec.Format, blueprint.Raw)
	}
	if spec.Base != "" {
		base, err := v.on.wholeVolume(ctx, spec.Base)
		if err == nil {
			err = base.checkUnwritten(ctx)
		}
		if err != nil {
			return false, fmt.Errorf("base_volume_id: %w", err)
		}
		if err := spec.CheckHolds("its base", base.Bytes); err != nil {
			return false, err
		}
		v.Base, v.BaseFormat, v.Bytes = base.Path, base.Format, cmp.Or(v.Bytes, base.Bytes)
	}
	first.Format, first.Bytes = v.Format, v.Bytes
	if made, err = v.create(ctx, first); err != nil {
		return made, err
	}
	return true, v.reread(ctx)
}

func (v *Volume) upload(ctx context.Context, first marker.Volume, spec blueprint.Volume) (made bool, err error) {
	image, err := openSource(ctx, spec)
	if err != nil {
		return false, err
	}
	defer image.Close()
	if err := checkPoolTakes(v.pool, image.Name); err != nil {
		return false, err
	}
	if image.Bytes < 0 && !v.pool.HoldsFiles() {
		return false, fmt.Errorf("%s does not say how long it is, and a pool of type %q must know a volume's size before the upload: "+
			"download the image, and give the file as source", image.Name, v.pool.Type)
	}
	content, err := unpack(newVerified(image, spec.Checksum, func(done, total int64) { logProgress(ctx, v.Name, done, total) }))
	if err != nil {
		return false, err
	}
	v.Format, v.Bytes, first.Partial = blueprint.Raw, uint64(max(storedBytes(image), 0)), true
	if v.pool.HoldsFiles() {
		first.Bytes = v.Bytes
	}
	if made, err = v.create(ctx, first); err != nil {
		return made, err
	}
	if err := v.on.Host.Upload(ctx, v.Volume, content, first.Bytes > 0); err != nil {
		return true, err
	}
	// Only now does libvirt see what format the content has.
	if err := errors.Join(v.on.Host.ScanStoragePool(ctx, v.pool), v.reread(ctx)); err != nil {
		return true, err
	}
	if err := checkImage(spec, image.Name, v.Format, v.Bytes); err != nil {
		return true, err
	}
	first.Partial, first.Format, first.Bytes = false, v.Format, v.Bytes
	return true, v.mark(ctx, first)
}
