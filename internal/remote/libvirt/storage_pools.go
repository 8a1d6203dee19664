package libvirt

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// StoragePool is a pool as it was read.
type StoragePool struct {
	Name, UUID, Type, Path string
	Active, Autostart      bool
	// Bytes is the size of its file system when it was last scanned.
	Bytes uint64
}

func (p StoragePool) ref() golibvirt.StoragePool {
	return golibvirt.StoragePool{Name: p.Name, UUID: rawUUID(p.UUID)}
}

// HoldsFiles reports whether its volumes are files, which grow as they are written and can have holes.
func (p StoragePool) HoldsFiles() bool { return p.Type == "dir" || p.Type == "fs" || p.Type == "netfs" }

func readStoragePool(l *golibvirt.Libvirt, ref golibvirt.StoragePool) (StoragePool, error) {
	text, errXML := l.StoragePoolGetXMLDesc(ref, 0)
	active, errActive := l.StoragePoolIsActive(ref)
	autostart, errAutostart := l.StoragePoolGetAutostart(ref)
	var definition libvirtxml.StoragePool
	if err := cmp.Or(errXML, errActive, errAutostart, definition.Unmarshal(text)); err != nil {
		return StoragePool{}, err
	}
	pool := StoragePool{Name: definition.Name, UUID: definition.UUID, Type: definition.Type, Active: active == 1, Autostart: autostart == 1}
	if definition.Target != nil && definition.Target.Path != "" {
		pool.Path = path.Clean(definition.Target.Path)
	}
	if definition.Capacity != nil {
		pool.Bytes = definition.Capacity.Value
	}
	return pool, nil
}

// StoragePool reads one.
func (h *Host) StoragePool(ctx context.Context, ident Ident) (StoragePool, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (StoragePool, error) {
		ref, err := lookUp(ident, l.StoragePoolLookupByUUID, l.StoragePoolLookupByName)
		if err != nil {
			return StoragePool{}, err
		}
		return readStoragePool(l, ref)
	})
}

// StoragePools reads all, the inactive ones too.
func (h *Host) StoragePools(ctx context.Context) ([]StoragePool, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) ([]StoragePool, error) {
		refs, _, err := l.ConnectListAllStoragePools(1, 0)
		if err != nil {
			return nil, err
		}
		return readAll(l, refs, readStoragePool)
	})
}

// inPool makes calls that libvirt refuses while another one on the pool is under way.
func (h *Host) inPool(ctx context.Context, pool string, calls func(*golibvirt.Libvirt) error) error {
	return h.InTurn(ctx, "pool "+pool, func() error {
		return wait.Briskly(ctx, func() error {
			err := h.tell(ctx, calls)
			// Another program's call. libvirt has no code for this.
			if answer, ok := errors.AsType[golibvirt.Error](err); ok && strings.Contains(answer.Message, "asynchronous jobs running") {
				return wait.Again(err)
			}
			return err
		})
	})
}

// DefineStoragePool defines a directory pool.
func (h *Host) DefineStoragePool(ctx context.Context, pool StoragePool) error {
	definition := &libvirtxml.StoragePool{Type: pool.Type, Name: pool.Name, UUID: pool.UUID, Target: &libvirtxml.StoragePoolTarget{Path: pool.Path}}
	return h.define(ctx, definition, func(l *golibvirt.Libvirt, xml string) error {
		_, err := l.StoragePoolDefineXML(xml, 0)
		return err
	})
}

// MakePoolDirectory also resets the mode of a directory that exists.
func (h *Host) MakePoolDirectory(ctx context.Context, pool StoragePool) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.StoragePoolBuild(pool.ref(), 0) })
}

// RemovePoolDirectory is rmdir for a directory pool. For other types it would destroy data.
func (h *Host) RemovePoolDirectory(ctx context.Context, pool StoragePool) error {
	if pool.Type != "dir" {
		return nil
	}
	return h.inPool(ctx, pool.Name, func(l *golibvirt.Libvirt) error { return l.StoragePoolDelete(pool.ref(), 0) })
}

// StartStoragePool fails if the directory is missing.
func (h *Host) StartStoragePool(ctx context.Context, pool StoragePool) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.StoragePoolCreate(pool.ref(), 0) })
}

// StopStoragePool touches no volume.
func (h *Host) StopStoragePool(ctx context.Context, pool StoragePool) error {
	return h.inPool(ctx, pool.Name, func(l *golibvirt.Libvirt) error { return l.StoragePoolDestroy(pool.ref()) })
}

// UndefineStoragePool touches no volume.
func (h *Host) UndefineStoragePool(ctx context.Context, pool StoragePool) error {
	return h.inPool(ctx, pool.Name, func(l *golibvirt.Libvirt) error { return l.StoragePoolUndefine(pool.ref()) })
}

// AutostartStoragePool says whether the pool starts with the host.
func (h *Host) AutostartStoragePool(ctx context.Context, pool StoragePool, on bool) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.StoragePoolSetAutostart(pool.ref(), asInt(on)) })
}

// ScanStoragePool has libvirt list the directory again: it answers from its last listing.
func (h *Host) ScanStoragePool(ctx context.Context, pool StoragePool) error {
	return h.inPool(ctx, pool.Name, func(l *golibvirt.Libvirt) error { return l.StoragePoolRefresh(pool.ref(), 0) })
}
