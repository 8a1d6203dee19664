package guest

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

// overlays names those of each base, in all pools. A scan of a pool also finds the ones made behind libvirt's back.
func (h Hypervisor) overlays(ctx context.Context, scans func(libvirt.StoragePool) bool) (map[string][]string, error) {
	pools, err := h.Host.StoragePools(ctx)
	if err != nil {
		return nil, err
	}
	overlays, seen := map[string][]string{}, map[string]bool{}
	for _, pool := range slices.DeleteFunc(slices.Clone(pools), func(pool libvirt.StoragePool) bool { return !pool.Active }) {
		if scans(pool) && pool.HoldsFiles() {
			// A broken pool must not block every delete.
			if err := h.Host.ScanStoragePool(ctx, pool); unanswered(err) {
				return nil, err
			}
		}
		volumes, err := h.Host.Volumes(ctx, pool, anyName)
		if unanswered(err) || err != nil && scans(pool) {
			return nil, err
		}
		for _, volume := range volumes {
			seen[place(pool, volume.Name)] = true
			overlays[volume.Base] = append(overlays[volume.Base], "overlay "+volume.Path)
		}
	}
	// Only its marker tells of an overlay whose pool is inactive or not mounted.
	markers, err := h.volumeMarkers(ctx)
	for _, m := range markers {
		pool := slices.IndexFunc(pools, func(pool libvirt.StoragePool) bool { return place(pool, path.Base(m.Place)) == m.Place })
		if m.Base == "" || seen[m.Place] || pool < 0 {
			continue
		}
		_, err := h.Volume(ctx, pools[pool].Name, path.Base(m.Place))
		if unseen, ok := errors.AsType[*UnseenError](err); err == nil || ok && !unseen.NoPool {
			overlays[m.Base] = append(overlays[m.Base], "overlay "+m.Place)
		} else if unanswered(err) {
			return nil, err
		}
	}
	return overlays, err
}

// isInvolved tells the pools that may be scanned for overlays of the files. libvirt stops a pool whose scan fails, so that of a stranger
// is scanned only if a volume in it can still be opened, or if a domain has a disk there which libvirt has not listed.
func (h Hypervisor) isInvolved(ctx context.Context, files ...string) func(libvirt.StoragePool) bool {
	directories := sync.OnceValues(func() ([]string, error) {
		markers, errMarkers := h.volumeMarkers(ctx)
		domains, errDomains := h.Host.AllDomains(ctx)
		var directories []string
		for _, m := range markers {
			directories = append(directories, path.Dir(m.Place))
		}
		for _, domain := range domains {
			for _, disk := range (blueprint.Layout{}).Describe(domain.Stored).Disks {
				if disk.Format == blueprint.Raw || slices.Contains(directories, path.Dir(disk.Volume)) {
					continue
				}
				if _, err := h.Host.VolumeAt(ctx, disk.Volume); errors.Is(err, libvirt.ErrNotFound) {
					directories = append(directories, path.Dir(disk.Volume))
				}
			}
		}
		return directories, errors.Join(errMarkers, errDomains)
	})
	return func(pool libvirt.StoragePool) bool {
		if slices.ContainsFunc(files, func(file string) bool { return path.Dir(file) == pool.Path }) {
			return true
		}
		if readable, err := h.Host.Volumes(ctx, pool, anyName); err == nil && len(readable) > 0 {
			return true
		}
		involved, err := directories()
		return err != nil || slices.Contains(involved, pool.Path)
	}
}

// checkUnwritten refuses an overlay of a volume that is being written to. One that a guest may write to later is left to checkWritable.
func (v *Volume) checkUnwritten(ctx context.Context) error {
	layout := blueprint.Layout{Paths: pathOf(v.Volume)}
	writers, err := v.on.users(ctx, func(domain libvirt.Definitions) bool {
		return domain.Live != nil && slices.ContainsFunc(layout.Describe(domain.Live).Disks, func(disk blueprint.Disk) bool {
			return disk.Volume == v.Path && !disk.ReadOnly
		})
	})
	if len(writers) > 0 {
		return fmt.Errorf("%s is running and writes to it, which would corrupt an overlay. Shut that guest down first", listed(writers))
	}
	return err
}

// checkWritable refuses to let the guest write under an overlay. An external snapshot makes one that no pool lists yet.
func (d *Domain) checkWritable(ctx context.Context, disks []blueprint.Disk) error {
	disks = slices.DeleteFunc(slices.Clone(disks), func(disk blueprint.Disk) bool { return disk.ReadOnly })
	if len(disks) == 0 {
		return nil
	}
	// Guests are made many at a time, so a new one scans only where a snapshot goes by default.
	isInvolved := d.on.isInvolved(ctx)
	overlays, err := d.on.overlays(ctx, func(pool libvirt.StoragePool) bool {
		return slices.ContainsFunc(disks, func(disk blueprint.Disk) bool { return path.Dir(disk.Volume) == pool.Path }) || d.defined && isInvolved(pool)
	})
	if err != nil {
		return err
	}
	for _, disk := range disks {
		if above := append(d.layout.Paths.Overlays(d.Definition, disk.Volume), overlays[disk.Volume]...); len(above) > 0 {
			return fmt.Errorf("volume %s is the base of %s, which a write to it would corrupt. Give the guest an overlay of its own, or set read_only. "+
				"If the overlay is an external snapshot, merge it with virsh blockcommit or qemu-img commit, and then delete the overlay", disk.Volume, listed(above))
		}
	}
	return nil
}
