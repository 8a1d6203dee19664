package guest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

// The checks in this file find what would make a create fail, and change nothing. They pass over settings that are empty.

// CheckSource returns the size that a guest would see of spec's source. With verify it reads all of it, for its checksum.
func CheckSource(ctx context.Context, spec blueprint.Volume, verify bool) (size uint64, err error) {
	const qcow2Magic, sizeAt = "QFI\xfb", 24
	image, err := openSource(ctx, spec)
	if err != nil {
		return 0, err
	}
	defer image.Close()
	unpacked, err := unpack(newVerified(image, spec.Checksum, func(int64, int64) {}))
	if err != nil {
		return 0, err
	}
	content := bufio.NewReader(unpacked)
	header, err := content.Peek(sizeAt + 8)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	format, size := blueprint.Raw, uint64(max(storedBytes(image), 0))
	if err == nil && bytes.HasPrefix(header, []byte(qcow2Magic)) {
		format, size = blueprint.QCOW2, binary.BigEndian.Uint64(header[sizeAt:])
	}
	// Only a whole read shows that a compressed source is sound, and how large.
	if err := checkImage(spec, image.Name, format, size); err != nil || !verify || spec.Checksum == "" && !isCompressed(image.Name) {
		return size, err
	}
	read, err := io.Copy(io.Discard, content)
	if err == nil && format == blueprint.Raw {
		size = uint64(max(read, 0))
		err = checkImage(spec, image.Name, format, size)
	}
	return size, err
}

// CheckVolume is for a volume that is to replace the one at oldPath. It leaves the source to CheckSource.
func (h Hypervisor) CheckVolume(ctx context.Context, spec blueprint.Volume, oldPath string) error {
	if spec.Base != "" {
		base, err := h.wholeVolume(ctx, spec.Base)
		if err != nil {
			return fmt.Errorf("its base: %w", err)
		}
		if base.Path == oldPath {
			return errors.New("its base is the volume that it would replace: keep the base's resource, and declare the overlay as a second resource")
		}
		if err := spec.CheckHolds("its base", base.Bytes); err != nil {
			return err
		}
	}
	if spec.Pool == "" {
		return nil
	}
	pool, err := h.activePool(ctx, spec.Pool)
	if err == nil {
		err = checkPoolTakes(pool, download.ImageName(spec.Source))
	}
	if err != nil || spec.Name == "" || place(pool, spec.Name) == oldPath {
		return err
	}
	other, err := h.volumeIn(ctx, pool, spec.Name)
	if err == nil && (other.swapped || !h.mayGiveWay(other.Marker.Claim)) {
		return h.taken(volumeKind, spec.Pool+"/"+spec.Name)
	}
	return libvirt.IgnoreNotFound(err)
}

// mayGiveWay reports whether what holds a name may be this workspace's, which the same apply may destroy or has just made.
func (h Hypervisor) mayGiveWay(holder marker.Claim) bool {
	return holder.Token != "" && holder.Owner == h.Owner.ID()
}

// CheckDomain is for a domain that is to replace the one with oldUUID.
func (h Hypervisor) CheckDomain(ctx context.Context, spec blueprint.Domain, oldUUID string) error {
	for _, disk := range spec.Disks {
		if disk.Volume == "" || disk.Path != "" {
			continue
		}
		if _, err := h.wholeVolume(ctx, disk.Volume); err != nil {
			return err
		}
	}
	for _, nic := range spec.Interfaces {
		if nic.Network == "" {
			continue
		}
		if _, err := h.Network(ctx, libvirt.Ident{Name: nic.Network}); err != nil {
			return fmt.Errorf("network %s: %s", nic.Network, err.Error()) // not wrapped: what is not found is not the caller's object
		}
	}
	if err := h.checkHardware(ctx, spec); err != nil || spec.Name == "" {
		return err
	}
	other, err := h.Domain(ctx, libvirt.Ident{Name: spec.Name})
	if err == nil && other.Definition.UUID != oldUUID && !h.mayGiveWay(other.Marker.Claim) {
		return h.taken(domainKind, spec.Name)
	}
	return libvirt.IgnoreNotFound(err)
}

func (h Hypervisor) checkHardware(ctx context.Context, spec blueprint.Domain) error {
	host, err := h.Host.Capabilities(ctx)
	if err != nil {
		return err
	}
	definition := spec.Skeleton("", host)
	can, err := h.Host.DomainCapabilities(ctx, definition)
	if err != nil {
		return fmt.Errorf("the hypervisor cannot run type %q with machine %q: %w", definition.Type, definition.OS.Type.Machine, err)
	}
	if spec.CPUModel != "" {
		if _, err := blueprint.OfferedCPUModel(spec.CPUModel, can); err != nil {
			return err
		}
	}
	lacksUEFI := func(choice libvirtxml.DomainCapsEnum) bool {
		return choice.Name == "firmware" && !slices.Contains(choice.Values, "efi")
	}
	lacksSecureBoot := func(choice libvirtxml.DomainCapsEnum) bool {
		return choice.Name == "secure" && !slices.Contains(choice.Values, "yes")
	}
	switch {
	case can.VCPU != nil && spec.VCPU > can.VCPU.Max:
		return fmt.Errorf("machine %q takes a vcpu of at most %d", cmp.Or(spec.Machine, can.Machine), can.VCPU.Max)
	case definition.OS.Firmware == "efi" && can.OS != nil && slices.ContainsFunc(can.OS.Enums, lacksUEFI):
		return errors.New("the hypervisor has no UEFI firmware for this domain: install OVMF on the hypervisor")
	case spec.SecureBoot != nil && *spec.SecureBoot && can.OS != nil && can.OS.Loader != nil && slices.ContainsFunc(can.OS.Loader.Enums, lacksSecureBoot):
		return fmt.Errorf("the hypervisor has no firmware with Secure Boot for machine %q", can.Machine)
	}
	return nil
}

func openSource(ctx context.Context, spec blueprint.Volume) (*download.Image, error) {
	image, err := download.OpenImage(ctx, spec.Source)
	if err == nil && image.Endless && spec.Checksum == "" {
		_ = image.Close()
		return nil, fmt.Errorf("%s does not say where it ends (no Content-Length), so the provider could not notice a download that is cut short: set source_checksum", image.Name)
	}
	return image, err
}

func checkImage(spec blueprint.Volume, name, format string, size uint64) error {
	if spec.Format != "" && spec.Format != format {
		return fmt.Errorf("format is %q, but %s is a %s image, and the provider does not convert images: leave format out", spec.Format, name, format)
	}
	return spec.CheckHolds(name, size)
}
