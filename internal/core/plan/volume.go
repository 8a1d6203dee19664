package plan

import (
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
)

// VolumeSnapshot is a volume as the last refresh or apply saw it. Its JSON form is kept in private state.
type VolumeSnapshot struct {
	HostURI string `json:"host_uri"`
	Path    string `json:"path"`
	Bytes   uint64 `json:"bytes"`
	Base    string `json:"base,omitempty"`
	Foreign bool   `json:"foreign,omitempty"`
	// Unseen is set when its pool could not tell whether it exists.
	Unseen bool `json:"unseen,omitempty"`
}

// Volume plans a volume that is in the Terraform state.
type Volume struct {
	Edit
	Prior, Want blueprint.Volume
}

// Destroy returns the plan of a destroy, which is also the permit of a -replace.
func (v Volume) Destroy(seen VolumeSnapshot) Change { return v.erase(seen, "It is destroyed.") }

func (v Volume) erase(seen VolumeSnapshot, reason string) (change Change) {
	if !seen.Foreign {
		change.announce(impact.Impact{Harm: impact.Deletes, Certain: impact.Deletes, Subject: v.Subject, HoldsData: true, Details: []string{
			reason,
			fmt.Sprintf("All data in %s at %s is lost. If a domain or an overlay still uses the volume during the apply, the apply fails and the volume is kept.", seen.Path, seen.HostURI),
		}})
	}
	return change
}

// Plan returns the way from Prior to Want.
func (v Volume) Plan(seen VolumeSnapshot) (change Change) {
	if replace := v.replaces(); len(replace) > 0 {
		if !v.Imported {
			change = v.erase(seen, "The volume is replaced. "+v.Because(replace))
		}
		change.Replace = replace
		return change
	}
	switch asked := v.Want.Bytes(); {
	case asked == 0 || asked >= seen.Bytes:
	case asked < v.Prior.Bytes() || v.Prior.Bytes() == 0:
		change.Invalid = map[string]error{"size_gib": fmt.Errorf("the volume has %g GiB, and a disk cannot shrink to %g without losing data. "+
			"To replace it with a smaller volume, and lose its data, change its name", blueprint.GiB(seen.Bytes), v.Want.SizeGiB)}
	default:
		change.warn(v.Subject+" is larger than size_gib", fmt.Sprintf("The volume has been grown to %g GiB outside Terraform, and keeps that size. Raise size_gib to match.", blueprint.GiB(seen.Bytes)))
	}
	return change
}

func (v Volume) replaces() []string {
	prior, fixed := v.Prior, []string{"name", "pool", "base_volume_id", "format"}
	if prior.Checksum != "" {
		fixed = append(fixed, "source_checksum")
	}
	if prior.Checksum == "" || prior.Checksum != v.Want.Checksum {
		fixed = append(fixed, "source")
	}
	if v.Imported {
		// Where its content once came from is recorded, and not compared.
		prior.Source, prior.Checksum, prior.Base = v.Want.Source, v.Want.Checksum, v.Want.Base
	}
	return v.Replaces(v.Want.Remade(prior), fixed...)
}
