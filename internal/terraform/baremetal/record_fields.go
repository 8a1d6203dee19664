package baremetal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// RecordFields maps the attributes of a record to Ironic's fields.
type RecordFields map[string]RecordField

// RecordField is one attribute of a record.
type RecordField struct {
	schema.Attribute
	// API is Ironic's name for it, if that is another.
	API string
	// spell gives a value the one form that counts.
	spell func(any) any
	// Unset is what Ironic holds by default, and is given when the attribute is dropped.
	Unset any
	// sticky is set if Ironic cannot be made to forget it.
	sticky bool
	// required is set if a create must send Unset where it is not declared.
	required bool
	// holds, if set, reports whether Ironic's copy stands for the wanted value.
	holds func(shown, wanted any) bool
	// leads is set for a field that Ironic 21.4 sees only in the first operation of a patch.
	leads bool
	// Keyed is set for an object of which only the declared keys are managed.
	Keyed bool
	// replaces is set for a field that is never patched: a change replaces the record, or is only recorded.
	replaces func(fieldChange) bool
}

// fieldChange may hold values.Unknown.
type fieldChange struct {
	from, to any
	prior    ironic.Record
	// node returns nil if the record's node cannot be read.
	node    func() *machine.Machine
	planned backend.PlannedNode
}

func always(fieldChange) bool { return true }

func (f RecordField) isReadOnly() bool { return !f.IsOptional() && !f.IsRequired() }

func (f RecordField) form(value any) any {
	if _, isFreeForm := f.Attribute.(schema.DynamicAttribute); isFreeForm {
		value, _ = values.Parsed(value)
	}
	if f.spell == nil || value == nil || value == (values.Unknown{}) {
		return value
	}
	return f.spell(value)
}

func (fs RecordFields) apiName(name string) string { return cmp.Or(fs[name].API, name) }

func (fs RecordFields) spelling() values.Spelling {
	spelling := values.Spelling{}
	for name, field := range fs {
		spelling[name] = field.form
	}
	return spelling
}

// declare returns what attributes declare, by Ironic's names. Empty text declares nothing.
func (fs RecordFields) declare(attributes declared.Object) declared.Object {
	want := declared.Object{}
	for name, field := range fs {
		if value := field.form(attributes[name]); value != nil && value != "" && !field.isReadOnly() {
			want[fs.apiName(name)] = value
		}
	}
	return want
}

// ReadOnly returns those of attributes that only Ironic sets.
func (fs RecordFields) ReadOnly(attributes declared.Object) declared.Object {
	kept := declared.Object{"id": attributes["id"]}
	for name, field := range fs {
		if field.isReadOnly() {
			kept[name] = cmp.Or(attributes[name], field.Unset)
		}
	}
	return kept
}

func (fs RecordFields) observe(live ironic.Record) declared.Object {
	attributes := fs.ReadOnly(live)
	attributes["id"] = live["uuid"]
	return attributes
}

// refresh returns the attributes that live changes: those that have drifted, or on import all that are set.
func (fs RecordFields) refresh(attributes declared.Object, live ironic.Record) declared.Object {
	want, changed := fs.declare(attributes), fs.observe(live)
	importing := len(want) == 0
	for name, field := range fs {
		api := fs.apiName(name)
		shown := live[api]
		if field.Keyed {
			shown = marker.Without(live.Object(api))
		}
		switch wanted := want[api]; {
		case field.isReadOnly():
		case importing:
			if field.IsComputed() || !declared.IsBlank(shown) && !declared.Equal(shown, field.Unset) {
				changed[name] = shown
			}
		case wanted == nil, field.replaces != nil && api != "node_uuid":
			// An allocation that is made again after an undeploy shows other criteria.
		case field.Keyed:
			if now, drifted := declared.Observe(live.Object(api), ironic.Record(want).Object(api)); drifted {
				changed[name] = now
			}
		case field.holds != nil && field.holds(shown, wanted):
		case !declared.Matches(field.form(shown), wanted):
			changed[name] = shown
		}
	}
	return changed
}

func (fs RecordFields) patch(live, previous, want ironic.Record) (ops []declared.Op, err error) {
	for _, name := range sortedKeys(fs) {
		field, api := fs[name], fs.apiName(name)
		value := want[api]
		if value == nil {
			value = field.Unset
		}
		switch {
		case field.replaces != nil, want[api] == nil && (previous[api] == nil || field.sticky):
		case field.Keyed:
			more, err := declared.Patch(api, live.Object(api), previous.Object(api), want.Object(api))
			if err != nil {
				return nil, err
			}
			ops = append(ops, more...)
		case declared.Equal(field.form(live[api]), value):
		case field.leads:
			ops = slices.Insert(ops, 0, declared.SetField(api, value))
		default:
			ops = append(ops, declared.SetField(api, value))
		}
	}
	return ops, nil
}

func extraField() RecordField {
	return RecordField{Attribute: attribute.Object("Your own metadata."+freeForm, NoMarkers), Keyed: true}
}

func nameField(description string) RecordField {
	return RecordField{Attribute: attribute.Text(description, values.BlankOr(values.Check(checkName))...), spell: values.Spelt(strings.TrimSpace)}
}
