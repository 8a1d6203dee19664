package marker

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// Pool is the marker of a storage pool.
type Pool struct {
	Claim
	// UUID tells the pool from a later one of the same name.
	UUID          string `json:"uuid"`
	MadeDirectory bool   `json:"made_directory,omitempty"`
}

// Volume is the marker of a storage volume.
type Volume struct {
	Claim
	// Place is the pool's directory and the volume's name.
	Place string `json:"place"`
	// Format is kept because libvirt guesses it from the content, which a guest can write.
	Format string `json:"format,omitempty"`
	// Base finds an overlay while its pool cannot be listed.
	Base string `json:"base,omitempty"`
	// Settings is the digest of what the volume was made from.
	Settings string `json:"settings,omitempty"`
	// PoolBytes is the size of the pool's file system, which tells that from a bare mount point.
	PoolBytes uint64 `json:"pool_bytes,omitempty"`
	// Partial is set until an upload is whole. Bytes is the size of its file until then, if known, and the size that it was made with after.
	Partial bool   `json:"partial,omitempty"`
	Bytes   uint64 `json:"bytes,omitempty"`
	// LastBytes is its size after the last create or update.
	LastBytes uint64 `json:"last_bytes,omitempty"`
}

// Network is the marker of a virtual network.
type Network struct{ Claim }

// Domain is the marker of a guest.
type Domain struct {
	Claim
	// Seed and Extra are the digests of the first-boot data and of the extra devices.
	Seed  string `json:"seed,omitempty"`
	Extra string `json:"extra,omitempty"`
	// SeedAssumed is set while Seed is what an import took on trust, so the guest has no seed of the provider's.
	SeedAssumed bool `json:"seed_assumed,omitempty"`
	// Network is the digest of what cloud-init sets up only at the first boot.
	Network string `json:"network,omitempty"`
	// Shares is set while the guest's filesystems are configured ones, which go when the configuration has none.
	Shares bool `json:"shares,omitempty"`
	// ExtraDevices are what the extra XML owns: "graphics" is all devices of that kind, "disk#alias" is one, and "/os/smbios" is outside <devices>.
	ExtraDevices []string `json:"extra_devices,omitempty"`
	// Reserved are the DHCP reservations that go with the domain. Each is listed before it is made.
	Reserved []Reserved `json:"reserved,omitempty"`
	// Restart is set from a change of the definition until the guest runs with it.
	Restart bool `json:"restart,omitempty"`
}

// Reserved names a DHCP reservation.
type Reserved struct {
	Network string `json:"network"`
	MAC     string `json:"mac"`
}

type textKind interface {
	Pool | Volume | Network | Domain | Guest | Member
}

// Text returns a marker as libvirt, or a file, stores it.
func Text[M textKind](marker M) string {
	var object declared.Object
	if err := convert(marker, &object); err != nil {
		panic(err) // markers hold nothing but JSON
	}
	object["version"] = json.Number(version)
	text, _ := json.Marshal(object)
	return string(text)
}

// Parse reads what Text wrote. No text is the zero marker.
func Parse[M textKind](text string) (marker M, err error) {
	if strings.TrimSpace(text) == "" {
		return marker, nil
	}
	var stamp struct{ Version json.Number }
	if json.Unmarshal([]byte(text), &stamp) != nil || stamp.Version != version {
		return marker, errors.New("its marker (the provider's record on the object) was written by a newer release of this provider, or is damaged: upgrade the provider")
	}
	if err := json.Unmarshal([]byte(text), &marker); err != nil {
		return marker, fmt.Errorf("its marker is damaged: %w", err)
	}
	return marker, nil
}
