package plan

import (
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
)

// Edit is what the plans of all libvirt objects take, beside their settings.
type Edit struct {
	// Subject begins each warning: "Volume disk".
	Subject string
	// Unknown are the attributes that are not wholly known. Their unknown parts are zero in the settings, and count as changed.
	Unknown []string
	// Imported is set until an apply has followed the import. That apply replaces nothing.
	Imported bool
	// Relocated is set when uri leads, or may lead, to a hypervisor that lacks the object.
	Relocated bool
}

// Changed adds to the attributes that differ those candidates that may turn out to.
func (e Edit) Changed(differ []string, candidates ...string) []string {
	all := slices.Concat(differ, e.unknownAmong(candidates))
	slices.Sort(all)
	return slices.Compact(all)
}

// Replaces is Changed for the attributes that cannot change in place. After an import only what is known counts.
func (e Edit) Replaces(differ []string, fixed ...string) []string {
	if e.Relocated {
		differ = append(slices.Clip(differ), "uri")
	}
	changed := e.Changed(differ, fixed...)
	if e.Imported {
		return slices.DeleteFunc(changed, e.isUnknown)
	}
	return changed
}

// Because says which attributes lead to something, and whether that is certain.
func (e Edit) Because(attributes []string) string {
	reason := "Changed: " + strings.Join(attributes, ", ") + "."
	if unknown := e.unknownAmong(attributes); len(unknown) > 0 {
		reason += " Known only after apply, and so taken as changed: " + strings.Join(unknown, ", ") + "."
	}
	return reason
}

func (e Edit) isUnknown(attribute string) bool { return slices.Contains(e.Unknown, attribute) }

func (e Edit) unknownAmong(attributes []string) []string {
	return slices.DeleteFunc(slices.Clone(attributes), func(attribute string) bool { return !e.isUnknown(attribute) })
}

// Change is the plan for one volume or domain.
type Change struct {
	// Replace are the attributes that take a new object. After an import they are errors.
	Replace []string
	// Redefine is set when a domain that stays has yet to start with its settings.
	Redefine bool
	Impact   impact.Impact
	// Warnings include the impact's own.
	Warnings []impact.Notice
	// Invalid has, by attribute, what can never work.
	Invalid map[string]error
}

func (c *Change) announce(harm impact.Impact) {
	c.Impact = harm
	if warning, harmful := harm.Warning(); harmful {
		c.Warnings = append(c.Warnings, warning)
	}
}

func (c *Change) warn(summary string, paragraphs ...string) {
	c.Warnings = append(c.Warnings, impact.Notice{Summary: summary, Detail: strings.Join(paragraphs, "\n\n")})
}
