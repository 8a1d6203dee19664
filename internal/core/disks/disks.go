// Package disks says which of a machine's disks an install can reach. Ironic keeps no
// record of the disk that it wrote, so that follows from root device hints and deploy steps.
package disks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// Hint is a root_device hint as canonical JSON. It is empty where nothing is recorded.
type Hint string

// NoHint leaves the choice of the root disk to Ironic's agent.
const NoHint Hint = "{}"

const unknownHint Hint = "a value that is known only after apply"

// HintOf reads the value of a root_device key.
func HintOf(value any) Hint {
	if declared.HasUnknown(value) {
		return unknownHint
	}
	hints, _ := declared.Untyped(value).(declared.Object)
	canonical := declared.Object{}
	for key, hint := range hints {
		// The agent compares hints without regard to case or surrounding space.
		canonical[key] = strings.ToLower(strings.TrimSpace(fmt.Sprint(hint)))
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(canonical) // it holds only text
	return Hint(strings.TrimSpace(text.String()))
}

// pins reports whether the hint can only ever match one disk. Names and paths move when disks are added.
func (h Hint) pins() bool {
	var hints map[string]string
	_ = json.Unmarshal([]byte(h), &hints)
	return slices.ContainsFunc([]string{"serial", "wwn", "wwn_with_extension"}, func(key string) bool {
		value := strings.TrimPrefix(hints[key], "s== ")
		// The virtual disks of one RAID controller share such a wwn, and differ only in its extension.
		shared := key == "wwn" && strings.HasPrefix(value, "0x6")
		return value != "" && !strings.ContainsAny(value, "<>=") && !shared
	})
}

func (h Hint) String() string {
	if h == NoHint {
		return "no hint"
	}
	return string(h)
}

// Root is the hint that the running system was installed under. Markers and private state keep its JSON form.
type Root struct {
	Hint Hint `json:"root_device,omitempty"`
	// Assumed is set if the provider did not see that install, and took the hint that it found later.
	Assumed bool `json:"root_assumed,omitempty"`
}

// Node is what Ironic holds that steers an install. Private state keeps its JSON form.
type Node struct {
	Installed Root `json:"installed,omitzero"`
	// Hint is the one in the node's properties.
	Hint Hint `json:"hint,omitempty"`
	// InstanceHint and Traits are those in instance_info, if an install that does not name them leaves them there.
	InstanceHint Hint     `json:"instance_hint,omitempty"`
	Traits       []string `json:"traits,omitempty"`
}

// Install is what an install sends. Any part of it may be declared.Unknown.
type Install struct {
	InstanceInfo, Steps any
	// NodeHint is set if the same plan gives the node's properties a hint, or takes one away.
	NodeHint Hint
	// Template returns the steps of a trait's deploy template: nil if it has none, and declared.Unknown if that cannot be told.
	Template func(trait string) any
}

// Hint returns the hint that the install goes by.
func (i Install) Hint(node Node) Hint {
	instanceHint := node.InstanceHint
	if value := declared.At(i.InstanceInfo, "root_device"); value != nil {
		instanceHint = HintOf(value)
	}
	if instanceHint != "" && instanceHint != NoHint {
		return instanceHint
	}
	return cmp.Or(i.NodeHint, node.Hint, NoHint)
}

// Reach is how far an install goes beyond the disk of the old system.
type Reach struct {
	// Erasures says why it may erase other disks. It is empty if nothing points to that.
	Erasures []string
	// Assurance says whether the other disks are known to be kept. It is empty beside Erasures.
	Assurance string
}

// The ways to make sure.
const (
	Kept   = "Other disks are kept."
	pinTip = "To pin the root disk, set properties = { root_device = { serial = \"...\" } } on its ironic_node, with that disk's serial number or its wwn."
)

// Reach judges the install. replaces is set if the machine has a system already.
func (i Install) Reach(node Node, replaces bool) Reach {
	reach := Reach{Erasures: i.erasingSteps(node)}
	hint, before := i.Hint(node), node.Installed.Hint
	if replaces && (hint == unknownHint || before != "" && hint != before) {
		reach.Erasures = append(reach.Erasures, changedHint(cmp.Or(before, NoHint), hint))
	}
	switch {
	case len(reach.Erasures) > 0, hint == unknownHint:
	case hint == NoHint:
		reach.Assurance = "The node has no root_device hint, so Ironic writes the image to the smallest disk of 4 GiB or more. If the machine has several disks, that can be a data disk. " + pinTip
	case !hint.pins():
		reach.Assurance = fmt.Sprintf("The root_device hint %s can match more than one disk, now or when the hardware changes, so the image may overwrite a data disk. %s", hint, pinTip)
	case replaces && (before == "" || node.Installed.Assumed):
		reach.Assurance = fmt.Sprintf("The root disk is the one that the root_device hint %s selects. "+
			"The provider has no record of the disk that the present system is on, so check that the hint selects that disk.", hint)
	default:
		reach.Assurance = Kept
	}
	return reach
}

func changedHint(from, to Hint) string {
	chosen := "the disk that the new hint selects"
	if to == NoHint {
		chosen = "the smallest disk of 4 GiB or more"
	}
	return fmt.Sprintf("The root_device hint has changed since the machine was installed, from %s to %s. The image goes to %s. "+
		"If that is not the old root disk, its data is overwritten, and the machine may still boot the old system. "+
		"To see which disk holds the system, run lsblk -o NAME,SIZE,SERIAL,WWN,MOUNTPOINT on the machine.", from, to, chosen)
}
