package guest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

// longestChain ends a chain of bases that goes round in a circle.
const longestChain = 32

// media reads the disks that are new to the guest.
func (d *Domain) media(ctx context.Context, spec blueprint.Domain) (map[string]blueprint.Medium, error) {
	added := slices.DeleteFunc(slices.Clone(spec.Disks), func(disk blueprint.Disk) bool {
		return slices.ContainsFunc(d.Installed.Domain.Disks, disk.MetBy)
	})
	// This scans their pools, so it comes first: only then does libvirt know of a base that someone has changed.
	if err := d.checkWritable(ctx, added); err != nil {
		return nil, err
	}
	media := map[string]blueprint.Medium{}
	for _, disk := range added {
		medium, err := d.on.medium(ctx, disk)
		if err != nil {
			return nil, err
		}
		media[disk.Volume] = medium
	}
	return media, nil
}

func (h Hypervisor) medium(ctx context.Context, disk blueprint.Disk) (blueprint.Medium, error) {
	format := cmp.Or(disk.Format, blueprint.Raw)
	if disk.Path != "" {
		if _, err := h.Host.VolumeAt(ctx, disk.Path); err != nil {
			return blueprint.Medium{Format: format, Block: disk.IsBlockDevice()}, libvirt.IgnoreNotFound(err)
		}
	}
	v, err := h.wholeVolume(ctx, disk.Volume)
	switch {
	case err != nil:
		return blueprint.Medium{}, err
	case disk.Path != "" && v.Format != format:
		return blueprint.Medium{}, fmt.Errorf("%s is a %s volume of pool %q, and a guest that opens it as %s would write over its data. "+
			"Give the disk by volume_id in place of path", disk.Path, v.Format, v.Pool, format)
	}
	return h.withBases(ctx, v.Volume, longestChain)
}

// withBases follows only the bases that a pool lists: an image's header may name any file on the hypervisor.
func (h Hypervisor) withBases(ctx context.Context, v libvirt.Volume, most int) (blueprint.Medium, error) {
	medium := blueprint.Medium{Format: v.Format, Block: v.Block, Path: v.Path}
	if v.Base == "" || v.Format == blueprint.Raw || most == 0 {
		return medium, nil
	}
	base, err := h.Host.VolumeAt(ctx, v.Base)
	if unanswered(err) {
		return medium, err
	} else if err != nil {
		return medium, nil //nolint:nilerr // libvirt looks for the rest of the chain itself
	}
	base.Format = v.BaseFormat // libvirt's own is a guess from the content
	below, err := h.withBases(ctx, base, most-1)
	medium.Base = &below
	return medium, err
}

// presentMedia reads the disks of a guest that is off. A volume that has been made again, or rebased, must not be read over its old base.
func (d *Domain) presentMedia(ctx context.Context) (map[string]blueprint.Medium, error) {
	media := map[string]blueprint.Medium{}
	for _, disk := range d.Installed.Domain.Disks {
		if d.Power.Active() || d.Saved || disk.Format == blueprint.Raw {
			continue
		}
		v, err := d.on.Host.VolumeAt(ctx, disk.Volume)
		if err == nil {
			media[disk.Volume], err = d.on.withBases(ctx, v, longestChain)
		}
		if unanswered(err) {
			return nil, err
		}
	}
	return media, nil
}

func (d *Domain) readChains(ctx context.Context) error {
	media, err := d.presentMedia(ctx)
	d.Installed.Rebased = d.layout.NamesWrongBase(d.Definition, media)
	return err
}

// renewChains must follow checkWritable, which scans the disks' pools.
func (d *Domain) renewChains(ctx context.Context) (changed bool, _ error) {
	media, err := d.presentMedia(ctx)
	return d.layout.RenewChains(d.Definition, media), err
}
