package blueprint

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"path"
	"strings"
)

// Pool is a directory of volumes.
type Pool struct {
	Name      string `json:"name"`
	Path      string `json:"path"`
	Autostart bool   `json:"autostart"`
}

// Clean returns the settings as libvirt spells them.
func (p Pool) Clean() Pool {
	p.Name, p.Path = strings.TrimSpace(p.Name), clean(ParsePath, p.Path)
	return p
}

// ParsePath accepts a path on the hypervisor.
func ParsePath(text string) (string, error) {
	if !path.IsAbs(strings.TrimSpace(text)) || strings.ContainsAny(strings.TrimSpace(text), "\x00\r\n") {
		return "", fmt.Errorf("%q is not an absolute path on the hypervisor", text)
	}
	return path.Clean(strings.TrimSpace(text)), nil
}

// ParseVolumeID accepts the id of a volume, which is its path.
func ParseVolumeID(text string) (string, error) {
	id, err := ParsePath(text)
	if err != nil {
		return "", fmt.Errorf("%q is not the id of a volume: use the id of the resource, or the volume's path, not its name", text)
	}
	return id, nil
}

// The formats of a volume that the provider makes.
const (
	QCOW2 = "qcow2"
	Raw   = "raw"
)

// Volume is an upload, an overlay or a blank disk.
type Volume struct {
	Name     string  `json:"name"`
	Pool     string  `json:"pool"`
	Source   string  `json:"source"`
	Checksum string  `json:"source_checksum"`
	Base     string  `json:"base_volume_id"`
	Format   string  `json:"format"`
	SizeGiB  float64 `json:"size_gib"`
}

// Clean returns the settings in the one spelling that counts.
func (v Volume) Clean() Volume {
	v.Name, v.Pool, v.Format = strings.TrimSpace(v.Name), strings.TrimSpace(v.Pool), keyword(v.Format)
	v.Checksum, v.Base = clean(ParseChecksum, v.Checksum), clean(ParsePath, v.Base)
	v.Source = strings.TrimPrefix(strings.TrimSpace(v.Source), "file://")
	if v.Source != "" && !strings.Contains(v.Source, "://") {
		v.Source = path.Clean(v.Source)
	}
	return v
}

// Bytes is the size, rounded up to a MiB. It is zero if none is given.
func (v Volume) Bytes() uint64 { return uint64(math.Ceil(v.SizeGiB*1024)) << 20 }

// CheckHolds refuses a size below that of the image or base that the volume is made from.
func (v Volume) CheckHolds(origin string, bytes uint64) error {
	if v.Bytes() != 0 && v.Bytes() < bytes {
		return fmt.Errorf("size_gib is less than the %g GiB of %s, and a disk cannot shrink: raise size_gib, or leave it out", GiB(bytes), origin)
	}
	return nil
}

// GiB returns a size as size_gib gives it.
func GiB(bytes uint64) float64 { return float64(bytes) / (1 << 30) }

// Digest stands for what the volume is made from.
func (v Volume) Digest() string { return digest(v.Source, v.Checksum, v.Base, v.Format) }

// Remade returns the attributes whose change from old makes a new volume.
func (v Volume) Remade(old Volume) (attributes []string) {
	// A checksum says more than a source: the same one at another address is the same image.
	compared := v.Checksum != "" && old.Checksum != ""
	return changed(attributes,
		change{"name", v.Name != old.Name},
		change{"pool", v.Pool != old.Pool},
		change{"source", v.Source != old.Source && !compared},
		change{"source_checksum", v.Checksum != old.Checksum && compared},
		change{"base_volume_id", v.Base != old.Base},
		change{"format", v.Format != "" && v.Format != old.Format},
	)
}

type change struct {
	attribute string
	differs   bool
}

func changed(attributes []string, changes ...change) []string {
	for _, c := range changes {
		if c.differs {
			attributes = append(attributes, c.attribute)
		}
	}
	return attributes
}

// ParseChecksum returns "sha256:…" or "sha512:…". It also takes bare hex, or a line of sha256sum's.
func ParseChecksum(text string) (string, error) {
	named, sum, isNamed := strings.Cut(keyword(text), ":")
	if !isNamed {
		sum = named
	}
	if fields := strings.Fields(sum); len(fields) > 0 && !strings.Contains(strings.TrimSpace(sum), "\n") {
		bytes, err := hex.DecodeString(fields[0])
		algorithm := map[int]string{32: "sha256", 64: "sha512"}[len(bytes)]
		if err == nil && algorithm != "" && (!isNamed || strings.ReplaceAll(named, "-", "") == algorithm) {
			return algorithm + ":" + fields[0], nil
		}
	}
	return "", errors.New("the checksum must be one SHA-256 or SHA-512 digest in hex, with or without \"sha256:\" or \"sha512:\" before it")
}
