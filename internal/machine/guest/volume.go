package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

const volumeKind = "volume"

// Volume is a storage volume with its marker. Its Format and Bytes do not depend on what a guest has written.
type Volume struct {
	libvirt.Volume
	Marker marker.Volume

	pool libvirt.StoragePool
	on   Hypervisor
	// disguised is set when libvirt takes a raw volume for the image, or the LUKS container, that its guest wrote into it.
	disguised bool
	// swapped is set when the marker that was found describes an earlier volume of this name.
	swapped bool
}

// UnseenError means that libvirt cannot tell whether a volume exists.
type UnseenError struct {
	Reason string
	// NoPool is set when no pool lists the volume's directory.
	NoPool bool
}

func (e *UnseenError) Error() string { return e.Reason }

// place names a volume's marker. A pool's name could come to mean another directory.
func place(pool libvirt.StoragePool, name string) string {
	return path.Join(cmp.Or(pool.Path, pool.Name), name)
}

func (h Hypervisor) volumeMarker(ctx context.Context, place string) (marker.Volume, error) {
	note, err := h.Host.Note(ctx, volumeKind, place)
	if err != nil {
		return marker.Volume{}, err
	}
	return marker.Parse[marker.Volume](note)
}

func (h Hypervisor) volumeMarkers(ctx context.Context) (markers []marker.Volume, err error) {
	notes, err := h.Host.Notes(ctx, volumeKind)
	for _, note := range notes {
		m, err := marker.Parse[marker.Volume](note)
		if err != nil {
			return nil, fmt.Errorf("a volume cannot be read: %w", err)
		}
		markers = append(markers, m)
	}
	return markers, err
}

func (h Hypervisor) activePool(ctx context.Context, name string) (libvirt.StoragePool, error) {
	pool, err := h.Host.StoragePool(ctx, libvirt.Ident{Name: name})
	switch {
	case errors.Is(err, libvirt.ErrNotFound):
		return pool, &UnseenError{fmt.Sprintf("there is no pool %q at %s", name, h.Host.URI()), true}
	case err == nil && !pool.Active:
		return pool, &UnseenError{Reason: fmt.Sprintf("pool %q is inactive: start it with virsh pool-start, or by applying its resource", name)}
	}
	return pool, err
}

// Volume reads one. ErrNotFound is certain: any doubt is an UnseenError.
func (h Hypervisor) Volume(ctx context.Context, poolName, name string) (*Volume, error) {
	pool, err := h.activePool(ctx, poolName)
	if err != nil {
		return nil, err
	}
	v, err := h.volumeIn(ctx, pool, name)
	if errors.Is(err, libvirt.ErrNotFound) {
		err = cmp.Or(h.checkMounted(ctx, pool, name), err)
	}
	return v, err
}

// VolumeAt is Volume for one that was at a path. What a pool of that name holds elsewhere is another volume.
func (h Hypervisor) VolumeAt(ctx context.Context, poolName, name, wasAt string) (*Volume, error) {
	if pool, err := h.Host.StoragePool(ctx, libvirt.Ident{Name: poolName}); err == nil && pool.HoldsFiles() && place(pool, name) != wasAt {
		return nil, &UnseenError{fmt.Sprintf("pool %q is now the directory %s, and no longer %s", poolName, pool.Path, path.Dir(wasAt)), true}
	} else if libvirt.IgnoreNotFound(err) != nil {
		return nil, err
	}
	return h.Volume(ctx, poolName, name)
}

func (h Hypervisor) volumeIn(ctx context.Context, pool libvirt.StoragePool, name string) (*Volume, error) {
	found, err := h.Host.Volume(ctx, pool, name)
	if errors.Is(err, libvirt.ErrNotFound) {
		if err := h.Host.ScanStoragePool(ctx, pool); unanswered(err) {
			return nil, err
		} else if err != nil {
			return nil, &UnseenError{Reason: fmt.Sprintf("pool %q cannot be listed: %s", pool.Name, err)}
		}
		found, err = h.Host.Volume(ctx, pool, name)
	}
	if err != nil {
		return nil, err
	}
	v := &Volume{Volume: found, pool: pool, on: h}
	if v.Marker, err = h.volumeMarker(ctx, place(pool, name)); err != nil {
		return nil, err
	}
	// A file of another size has been put in place of the half upload.
	if v.Marker.Partial && v.Marker.Bytes != 0 && v.Marker.Bytes != v.FileBytes {
		v.Marker = marker.Volume{}
	}
	v.swapped = !v.Marker.Partial && !couldBecome(v.Marker, found)
	if v.swapped {
		v.Marker = marker.Volume{Claim: marker.Claim{Token: uuid.NewString()}} // a token that no state holds
	}
	v.disguised = v.Marker.Format == blueprint.Raw && (v.Format != blueprint.Raw || v.Bytes < v.FileBytes)
	if v.disguised {
		v.Format, v.Bytes, v.Base = blueprint.Raw, v.FileBytes, ""
	}
	v.Marker.Place, v.Format = place(pool, name), cmp.Or(v.Marker.Format, v.Format)
	return v, nil
}

// couldBecome reports whether a guest, a resize or a block job can have made found of the marked volume.
// A marker outlives a volume that is deleted by hand, and libvirt gives a volume no identity but its path.
func couldBecome(m marker.Volume, found libvirt.Volume) bool {
	switch {
	case m.Format == "":
		return true
	case m.Format != blueprint.Raw:
		return found.Format == m.Format && found.Bytes >= m.Bytes && (found.Base == "" || m.Base != "")
	case found.Format == blueprint.Raw:
		return max(found.Bytes, found.FileBytes) >= m.Bytes
	}
	// A guest may write an image into its raw disk, but cannot change the size of the file.
	return found.FileBytes >= m.Bytes && (found.Block || m.LastBytes == 0 || found.FileBytes == m.LastBytes)
}

// checkMounted notices a pool that is empty, on a file system of another size than the volume was on.
func (h Hypervisor) checkMounted(ctx context.Context, pool libvirt.StoragePool, name string) error {
	const tolerance = 0.05 // the size of a ZFS dataset wavers
	m, errMarker := h.volumeMarker(ctx, place(pool, name))
	pool, errPool := h.activePool(ctx, pool.Name)
	if err := cmp.Or(errMarker, errPool); err != nil || m.PoolBytes == 0 || math.Abs(float64(pool.Bytes)/float64(m.PoolBytes)-1) < tolerance {
		return err
	}
	if volumes, err := h.Host.Volumes(ctx, pool, anyName); err != nil || len(volumes) > 0 {
		return err
	}
	return &UnseenError{Reason: fmt.Sprintf("%s seems not to be mounted: the directory is empty, and is on a different file system than before. "+
		"Mount the pool's file system, or use terraform state rm if the volume is really gone", pool.Path)}
}

func anyName(string) bool { return true }

// FindVolume reads one by its path, by "pool/name", or by a name that only one pool has.
func (h Hypervisor) FindVolume(ctx context.Context, ident string) (*Volume, error) {
	if pool, name, ok := strings.Cut(ident, "/"); ok && pool != "" {
		return h.Volume(ctx, pool, name)
	}
	if known, err := h.Host.VolumeAt(ctx, ident); err == nil {
		return h.Volume(ctx, known.Pool, known.Name)
	}
	pools, err := h.Host.StoragePools(ctx)
	if err != nil {
		return nil, err
	}
	var found *Volume
	for _, pool := range pools {
		if path.IsAbs(ident) && pool.Path == path.Dir(ident) {
			return h.Volume(ctx, pool.Name, path.Base(ident))
		}
		if path.IsAbs(ident) || !pool.Active {
			continue
		}
		switch v, err := h.volumeIn(ctx, pool, ident); {
		case unanswered(err):
			return nil, err
		case err == nil && found != nil:
			return nil, fmt.Errorf("pools %q and %q both have a volume of that name: write \"<pool>/%s\"", found.Pool, v.Pool, ident)
		case err == nil:
			found = v
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%w in any active pool at %s", libvirt.ErrNotFound, h.Host.URI())
	}
	return found, nil
}

// wholeVolume reads a volume that something is about to be built on.
func (h Hypervisor) wholeVolume(ctx context.Context, id string) (*Volume, error) {
	v, err := h.FindVolume(ctx, id)
	if err == nil && v.Marker.Partial {
		err = ErrHalfUploaded
	}
	if err != nil {
		return nil, fmt.Errorf("volume %s: %s", id, err.Error()) // not wrapped: what is not found is not the caller's object
	}
	return v, nil
}

// ErrHalfUploaded refuses the use of what a killed upload has left.
var ErrHalfUploaded = errors.New("the volume is half of an upload that was cut short. Apply the configuration that began the upload, or delete the volume with virsh vol-delete")

func (v *Volume) mark(ctx context.Context, next marker.Volume) error {
	err := v.on.Host.SetNote(ctx, volumeKind, next.Place, marker.Text(next))
	if err == nil {
		v.Marker = next
	}
	return err
}

// Update grows the volume, if it is smaller than spec.
func (v *Volume) Update(ctx context.Context, token string, spec blueprint.Volume) (err error) {
	next := v.Marker
	if next.Claim, err = v.on.hold(next.Claim, token); err != nil {
		return err
	}
	if next.Partial {
		return ErrHalfUploaded
	}
	if spec.Bytes() > v.Bytes {
		if err := v.grow(ctx, spec.Bytes()); err != nil {
			return fmt.Errorf("the volume cannot grow: %w", err)
		}
		v.Bytes = spec.Bytes()
	}
	next.Format, next.Base, next.PoolBytes = v.Format, v.Base, v.pool.Bytes
	next.Bytes, next.LastBytes = cmp.Or(next.Bytes, v.Bytes), v.Bytes
	return v.mark(ctx, next)
}

func (v *Volume) grow(ctx context.Context, bytes uint64) error {
	domains, err := v.on.Host.AllDomains(ctx)
	if err != nil {
		return err
	}
	// QEMU locks what it has open, so a running guest's disk grows through QEMU.
	for _, domain := range domains {
		if target := pathOf(v.Volume).Target(domain.Live, v.Path); target != "" && !v.Block {
			return v.on.Host.GrowDisk(ctx, libvirt.Domain{Definition: domain.Live}, target, bytes)
		}
	}
	if v.disguised {
		return errors.New("a guest has written a disk image or a LUKS container into this raw volume, so libvirt misreads the volume's format. " +
			"The volume can grow only while its guest runs: start the guest, and apply again")
	}
	return v.on.Host.GrowVolume(ctx, v.Volume, bytes)
}

// Remove erases the volume, unless anything uses it.
func (v *Volume) Remove(ctx context.Context, permit impact.Impact) error {
	if !permit.Harm.Covers(impact.Deletes) {
		return errors.New("the plan did not warn that its data would be lost, so the volume was not deleted: plan again")
	}
	if err := v.on.clearAway(ctx, opens(v.Volume), (*Domain).Remove); err != nil {
		return err
	}
	domains, errDomains := v.on.users(ctx, opens(v.Volume))
	overlays, errOverlays := v.on.overlays(ctx, v.on.isInvolved(ctx, v.Path))
	if err := errors.Join(errDomains, errOverlays); err != nil {
		return fmt.Errorf("cannot tell whether the volume is in use: %w", err)
	}
	if users := slices.Concat(domains, overlays[v.Path]); len(users) > 0 {
		return fmt.Errorf("it is in use by %s, so it was not deleted. First, in a separate apply, take the volume out of the domain's disks, or destroy what uses the volume. "+
			"One apply cannot do both, because Terraform destroys a volume before it updates a domain", listed(users))
	}
	// libvirt sees the format of a file that was swapped behind its back only after the scan above.
	scanned, err := v.on.volumeIn(ctx, v.pool, v.Name)
	if libvirt.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil && scanned.swapped && !v.swapped {
		return errors.New("someone has put another volume in its place, so nothing was deleted. Apply again to drop this resource from the Terraform state")
	}
	return v.discard(ctx)
}

func (v *Volume) discard(ctx context.Context) error {
	if err := v.on.Host.DeleteVolume(ctx, v.Volume); err != nil {
		return err
	}
	return v.on.Host.EraseNote(ctx, volumeKind, v.Marker.Place)
}
