package guest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/iso9660"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

// readSeed notices a seed that has been detached, or deleted: the guest then does not start.
func (d *Domain) readSeed(ctx context.Context) error {
	seed := blueprint.SeedPath(d.Definition)
	if seed == "" {
		if !d.Marker.SeedAssumed {
			d.Installed.Seed = ""
		}
		return nil
	}
	if _, err := d.on.Host.VolumeAt(ctx, seed); !errors.Is(err, libvirt.ErrNotFound) {
		return err
	}
	pools, err := d.on.Host.StoragePools(ctx)
	if slices.ContainsFunc(pools, func(pool libvirt.StoragePool) bool { return pool.Active && pool.Path == path.Dir(seed) }) {
		d.Installed.Seed = blueprint.SeedDeleted
	}
	return err
}

// prepareSeed returns the path of spec's seed, or "", and the step that writes it.
func (d *Domain) prepareSeed(ctx context.Context, spec blueprint.Domain) (seedPath string, write func() error, err error) {
	if spec.SeedDigest() == "" {
		return "", func() error { return nil }, nil
	}
	pool, err := d.seedPool(ctx, spec)
	if err != nil {
		return "", nil, fmt.Errorf("the domain needs a storage pool for its user data: %w. Set seed_pool to an active directory pool", err)
	}
	content := []byte(spec.Ignition + spec.IgnitionWO) // at most one is set
	if spec.CloudInit != nil {
		if content, err = noCloudDisk(spec, d.Definition.UUID); err != nil {
			return "", nil, fmt.Errorf("cannot make the cloud-init disk: %w", err)
		}
	}
	name := spec.SeedName(d.Definition.UUID)
	seed := libvirt.Volume{Pool: pool.Name, Name: name, Path: place(pool, name), Format: blueprint.Raw, Bytes: uint64(len(content))}
	return seed.Path, func() error {
		host := d.on.Host
		if err := host.DeleteVolume(ctx, seed); err != nil {
			return err
		}
		if err := host.CreateVolume(ctx, pool, seed); err != nil {
			return err
		}
		return host.Upload(ctx, seed, bytes.NewReader(content), false)
	}, nil
}

// seedPool prefers a pool that the guest depends on already, which therefore outlives it.
func (d *Domain) seedPool(ctx context.Context, spec blueprint.Domain) (libvirt.StoragePool, error) {
	pools, err := d.on.Host.StoragePools(ctx)
	if err != nil {
		return libvirt.StoragePool{}, err
	}
	var files []string
	for _, disk := range spec.Disks {
		files = append(files, disk.Volume)
	}
	name := spec.SeedPool
	for _, file := range append(files, spec.Kernel) {
		if i := slices.IndexFunc(pools, func(pool libvirt.StoragePool) bool { return pool.HoldsFiles() && pool.Path == path.Dir(file) }); i >= 0 {
			name = cmp.Or(name, pools[i].Name)
		}
	}
	pool, err := d.on.activePool(ctx, cmp.Or(name, "default"))
	if err == nil && !pool.HoldsFiles() {
		err = fmt.Errorf("pool %q is of a type that holds no files", pool.Name)
	}
	return pool, err
}

// sweepSeeds deletes the guest's seeds that nothing needs. If the guest leaves, only a clone still can.
func (d *Domain) sweepSeeds(ctx context.Context, leaves bool) error {
	keep, gone := blueprint.SeedPath(d.Definition), ""
	if leaves {
		keep, gone = "", d.Definition.UUID
	}
	pools, err := d.on.Host.StoragePools(ctx)
	for _, pool := range pools {
		seeds, errList := d.on.Host.Volumes(ctx, pool, func(name string) bool {
			return blueprint.SeedOwner(name) == d.Definition.UUID && place(pool, name) != keep
		})
		err = errors.Join(err, errList)
		for _, seed := range seeds {
			err = errors.Join(err, d.on.deleteSeed(ctx, seed, gone))
		}
	}
	return err
}

// deleteSeed leaves one that any domain uses but that with the UUID gone.
func (h Hypervisor) deleteSeed(ctx context.Context, seed libvirt.Volume, gone string) error {
	users, err := h.users(ctx, func(domain libvirt.Definitions) bool { return domain.Stored.UUID != gone && opens(seed)(domain) })
	if err != nil || len(users) > 0 {
		return err
	}
	return h.Host.DeleteVolume(ctx, seed)
}

// noCloudDisk goes through a private directory, because go-diskfs builds from files.
func noCloudDisk(spec blueprint.Domain, uuid string) ([]byte, error) {
	files, err := spec.NoCloudFiles(uuid)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "terraform-ironic-seed")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	content := filepath.Join(dir, "content")
	err = os.Mkdir(content, 0o700)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(content, name), []byte(text), 0o600))
	}
	image, errImage := os.CreateTemp(dir, "")
	if err = errors.Join(err, errImage); err != nil {
		return nil, err
	}
	defer image.Close()
	disk, err := iso9660.Create(file.New(image, false), 0, 0, 0, content)
	if err != nil {
		return nil, err
	}
	// Without Rock Ridge the guest sees "user_dat".
	if err := disk.Finalize(iso9660.FinalizeOptions{RockRidge: true, Joliet: true, VolumeIdentifier: "cidata"}); err != nil {
		return nil, err
	}
	return os.ReadFile(image.Name())
}
