package libvirt

import (
	"context"
	"path"
	"slices"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// Volume is a volume as it was read.
type Volume struct {
	Pool, Name, Path string
	// Format is libvirt's guess from the content.
	Format string
	Block  bool
	// Base is the path of what it overlays.
	Base, BaseFormat string
	// Bytes is its size to a guest, and FileBytes that of its file.
	Bytes, FileBytes uint64
}

func (v Volume) ref() golibvirt.StorageVol {
	return golibvirt.StorageVol{Pool: v.Pool, Name: v.Name, Key: v.Path}
}

func readVolume(l *golibvirt.Libvirt, ref golibvirt.StorageVol) (Volume, error) {
	text, err := l.StorageVolGetXMLDesc(ref, 0)
	if err != nil {
		return Volume{}, err
	}
	definition := libvirtxml.StorageVolume{
		Capacity: &libvirtxml.StorageVolumeSize{}, Physical: &libvirtxml.StorageVolumeSize{},
		Target: &libvirtxml.StorageVolumeTarget{}, BackingStore: &libvirtxml.StorageVolumeBackingStore{},
	}
	err = definition.Unmarshal(text)
	volume := Volume{
		Pool: ref.Pool, Name: ref.Name, Path: definition.Target.Path, Format: driverFormat(definition.Target.Format), Block: definition.Type == "block",
		Bytes: definition.Capacity.Value, FileBytes: definition.Physical.Value,
	}
	if base := definition.BackingStore; base.Path != "" {
		volume.Base, volume.BaseFormat = path.Clean(base.Path), driverFormat(base.Format)
	}
	return volume, err
}

// driverFormat returns a format as QEMU knows it.
func driverFormat(format *libvirtxml.StorageVolumeTargetFormat) string {
	if format == nil || format.Type == "iso" || format.Type == "none" || format.Type == "unknown" {
		return "raw"
	}
	return format.Type
}

// Volume reads one that the pool's last scan has found.
func (h *Host) Volume(ctx context.Context, pool StoragePool, name string) (Volume, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (Volume, error) {
		ref, err := l.StorageVolLookupByName(pool.ref(), name)
		if err != nil {
			return Volume{}, err
		}
		return readVolume(l, ref)
	})
}

// VolumeAt finds a volume by its path, in the active pools.
func (h *Host) VolumeAt(ctx context.Context, path string) (Volume, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (Volume, error) {
		ref, err := l.StorageVolLookupByPath(path)
		if err != nil {
			return Volume{}, err
		}
		return readVolume(l, ref)
	})
}

// Volumes reads those of a pool whose name is wanted.
func (h *Host) Volumes(ctx context.Context, pool StoragePool, wanted func(name string) bool) ([]Volume, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) ([]Volume, error) {
		refs, _, err := l.StoragePoolListAllVolumes(pool.ref(), 1, 0)
		if hasCode(err, golibvirt.ErrOperationInvalid) || isMissing(err) {
			return nil, nil // the pool is inactive, or has just gone
		}
		if err != nil {
			return nil, err
		}
		var volumes []Volume
		for _, ref := range slices.DeleteFunc(refs, func(ref golibvirt.StorageVol) bool { return !wanted(ref.Name) }) {
			switch volume, err := readVolume(l, ref); {
			case err == nil:
				volumes = append(volumes, volume)
			case !isMissing(err) && !hasCode(err, golibvirt.ErrOperationInvalid):
				return nil, err
			}
		}
		return volumes, nil
	})
}

// CreateVolume makes one that takes no space yet, from Name, Format, Bytes and the base.
func (h *Host) CreateVolume(ctx context.Context, pool StoragePool, v Volume) error {
	definition := libvirtxml.StorageVolume{
		Name: v.Name, Capacity: &libvirtxml.StorageVolumeSize{Value: v.Bytes},
		Target: &libvirtxml.StorageVolumeTarget{Format: &libvirtxml.StorageVolumeTargetFormat{Type: v.Format}},
	}
	if pool.HoldsFiles() {
		definition.Allocation = &libvirtxml.StorageVolumeSize{}
	}
	if v.Format == "qcow2" {
		definition.Target.Compat = "1.1"
	}
	if v.Base != "" {
		definition.BackingStore = &libvirtxml.StorageVolumeBackingStore{Path: v.Base, Format: &libvirtxml.StorageVolumeTargetFormat{Type: v.BaseFormat}}
	}
	xml, err := definition.Marshal()
	if err != nil {
		return err
	}
	return h.inPool(ctx, pool.Name, func(l *golibvirt.Libvirt) error {
		_, err := l.StorageVolCreateXML(pool.ref(), xml, 0)
		return err
	})
}

// GrowVolume is for one that no running guest has open. It never shrinks.
func (h *Host) GrowVolume(ctx context.Context, v Volume, bytes uint64) error {
	return h.inPool(ctx, v.Pool, func(l *golibvirt.Libvirt) error { return l.StorageVolResize(v.ref(), bytes, 0) })
}

// DeleteVolume does not ask whether it is in use.
func (h *Host) DeleteVolume(ctx context.Context, v Volume) error {
	return IgnoreNotFound(h.inPool(ctx, v.Pool, func(l *golibvirt.Libvirt) error { return l.StorageVolDelete(v.ref(), 0) }))
}
