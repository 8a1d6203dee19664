package guest

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

func (v *Volume) paths() blueprint.Paths {
	return blueprint.Paths{{Pool: v.Pool, Name: v.Name}: v.Path}
}

// users names what would break without the volume. libvirt does not check.
func (v *Volume) users(ctx context.Context) ([]string, error) {
	domains, errDomains := v.domains(ctx)
	overlays, errOverlays := v.on.overlays(ctx, true)
	return append(domains, overlays[v.Path]...), errors.Join(errDomains, errOverlays)
}

func (v *Volume) domains(ctx context.Context) (names []string, err error) {
	domains, err := v.on.Host.AllDomains(ctx)
	for _, domain := range domains {
		for _, definition := range domain.All {
			if slices.Contains(v.paths().Files(definition), v.Path) {
				names = append(names, "domain "+domain.Stored.Name)
			}
		}
	}
	return names, err
}

// overlays names those of each base, in all pools. A scan also finds the ones made behind libvirt's back.
func (h Hypervisor) overlays(ctx context.Context, scan bool) (map[string][]string, error) {
	pools, err := h.Host.StoragePools(ctx)
	if err != nil {
		return nil, err
	}
	overlays, seen := map[string][]string{}, map[string]bool{}
	for _, pool := range slices.DeleteFunc(slices.Clone(pools), func(pool libvirt.StoragePool) bool { return !pool.Active }) {
		if scan && pool.HoldsFiles() {
			// Someone else's broken pool must not block every delete.
			if err := h.Host.ScanStoragePool(ctx, pool); unanswered(err) {
				return nil, err
			}
		}
		volumes, err := h.Host.Volumes(ctx, pool, anyName)
		if err != nil {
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
