// Package impact says what a change may do to one machine. The same value writes
// the plan's warning and is the apply's permit, so the two cannot disagree.
package impact

import (
	"cmp"
	"slices"
)

// Harm is a set of the things that can happen to a machine.
type Harm uint8

// The values are kept in saved plans.
const (
	Harmless Harm = 0
	// Cleans runs automated or manual cleaning.
	Cleans Harm = 1
	// Discards undeploys what a failed deploy or undeploy left.
	Discards Harm = 2
	// Undeploys ends a live instance.
	Undeploys Harm = 4
	// Installs writes an image to the root disk.
	Installs Harm = 8
	// Overwrites is an install that reaches beyond the disk of the old system.
	Overwrites Harm = 16
	// Deletes removes a libvirt volume.
	Deletes Harm = 32
	// Restarts reboots or stops a running machine, and keeps its disks.
	Restarts Harm = 64

	// Erasing is all that costs more than the root disk.
	Erasing = Cleans | Discards | Undeploys | Overwrites | Deletes
)

// Erases reports whether h costs more than the root disk.
func (h Harm) Erases() bool { return h.Any(Erasing) }

// Any reports whether h has some of other.
func (h Harm) Any(other Harm) bool { return h&other != 0 }

// Covers reports whether h has all of other.
func (h Harm) Covers(other Harm) bool { return other&^h == 0 }

// Impact is what one plan may do to one machine. Its JSON form is the permit that a saved plan keeps.
type Impact struct {
	// Harm is all that may happen, retries included.
	Harm Harm `json:"harm,omitempty"`
	// Seen is the provision_updated_at of a node that the plan saw at rest. If
	// that has changed, the instance may not be the one that the warning meant.
	Seen string `json:"seen,omitempty"`
	// Instance is the instance_uuid that the plan saw, and Vacant is set if it saw no instance.
	Instance string `json:"instance,omitempty"`
	Vacant   bool   `json:"vacant,omitempty"`
	// PowersOff is set if the plan has said that a node is switched off before it is deleted.
	PowersOff bool `json:"powers_off,omitempty"`

	// Subject begins the warning: "Node master-0".
	Subject string `json:"-"`
	// Certain is the part of Harm that needs no failure.
	Certain Harm `json:"-"`
	// Undecided is set when the harm depends on values that are known only after apply.
	Undecided bool `json:"-"`
	// HoldsData is set when the machine may hold data that no earlier plan has given up.
	HoldsData bool `json:"-"`
	// Route is the states on the way if nothing fails.
	Route string `json:"-"`
	// Outcome, if set, is what the warning says about the disks in place of the usual explanation. It changes neither the summary nor the permit.
	Outcome string `json:"-"`
	// Details are the warning's closing paragraphs.
	Details []string `json:"-"`
}

// LosesData reports whether the harm may hit data that no earlier plan has given up.
func (i Impact) LosesData() bool { return i.HoldsData && i.Harm.Any(Erasing|Installs) }

// Or unites the impacts of two ways in which unknown values may turn out.
func (i Impact) Or(other Impact) Impact {
	i.Undecided = i.Undecided || other.Undecided || i.Harm != other.Harm || i.Certain != other.Certain
	if i.Route != other.Route {
		i.Route = ""
	}
	return i.merge(other)
}

// Then unites the impacts of two steps on one machine, such as the halves of a replacement.
func (i Impact) Then(other Impact) Impact {
	i.Undecided = i.Undecided || other.Undecided
	i.Route = cmp.Or(i.Route, other.Route)
	return i.merge(other)
}

func (i Impact) merge(other Impact) Impact {
	i.Subject = cmp.Or(i.Subject, other.Subject)
	switch {
	case i.Harm == Harmless:
		i.Outcome = other.Outcome
	case other.Harm != Harmless && other.Outcome != i.Outcome:
		i.Outcome = "" // only the usual explanation covers both
	}
	i.Harm |= other.Harm
	i.Certain |= other.Certain
	i.HoldsData = i.HoldsData || other.HoldsData
	i.Details = slices.Clone(i.Details)
	for _, detail := range other.Details {
		if !slices.Contains(i.Details, detail) {
			i.Details = append(i.Details, detail)
		}
	}
	return i
}
