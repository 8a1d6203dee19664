package offline

import (
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
)

// propose returns the new state that Terraform proposes: the configuration, and the prior value of what is left to the provider.
func propose(attributes []*tfprotov6.SchemaAttribute, prior, config cty.Value) cty.Value {
	if prior.IsNull() || config.IsNull() || !config.IsKnown() {
		return config
	}
	proposed := config.AsValueMap()
	for _, attribute := range attributes {
		before, configured := prior.GetAttr(attribute.Name), proposed[attribute.Name]
		switch {
		case attribute.Computed && configured.IsNull():
			proposed[attribute.Name] = before
		case attribute.NestedType != nil:
			proposed[attribute.Name] = proposeNested(attribute.NestedType, before, configured)
		}
	}
	return cty.ObjectVal(proposed)
}

func proposeNested(nested *tfprotov6.SchemaObject, prior, config cty.Value) cty.Value {
	if nested.Nesting == tfprotov6.SchemaObjectNestingModeSingle {
		return propose(nested.Attributes, prior, config)
	}
	if prior.IsNull() || config.IsNull() || !config.IsKnown() || config.LengthInt() == 0 {
		return config
	}
	var items []cty.Value
	entries := map[string]cty.Value{}
	for key, item := range config.Elements() {
		if nested.Nesting == tfprotov6.SchemaObjectNestingModeSet {
			item = proposeInSet(nested.Attributes, prior, item)
		} else if prior.HasIndex(key).True() {
			item = propose(nested.Attributes, prior.Index(key), item)
		}
		items = append(items, item)
		if nested.Nesting == tfprotov6.SchemaObjectNestingModeMap {
			entries[key.AsString()] = item
		}
	}
	switch nested.Nesting {
	case tfprotov6.SchemaObjectNestingModeMap:
		return cty.MapVal(entries)
	case tfprotov6.SchemaObjectNestingModeSet:
		return cty.SetVal(items)
	}
	return cty.ListVal(items)
}

// proposeInSet returns the prior item that differs only in what the provider computed, or else the configured one.
func proposeInSet(attributes []*tfprotov6.SchemaAttribute, prior, item cty.Value) cty.Value {
	for _, before := range prior.AsValueSlice() {
		if propose(attributes, before, item).RawEquals(before) {
			return before
		}
	}
	return item
}

// requireValid holds a plan to Terraform's rule: an argument is planned as it is configured, or as it was.
func (w *Workspace) requireValid(attributes []*tfprotov6.SchemaAttribute, prior, config, planned cty.Value) {
	w.t.Helper()
	for _, attribute := range attributes {
		configured, after := config.GetAttr(attribute.Name), planned.GetAttr(attribute.Name)
		if attribute.WriteOnly || attribute.Computed && configured.IsNull() || hasComputed(attribute.NestedType) {
			continue
		}
		kept := !prior.IsNull() && !configured.IsNull() && !after.IsNull() && same(after, prior.GetAttr(attribute.Name))
		require.True(w.t, kept || same(after, configured), "invalid plan: %s is configured as %#v, and planned as %#v", attribute.Name, configured, after)
	}
}

func hasComputed(nested *tfprotov6.SchemaObject) bool {
	return nested != nil && slices.ContainsFunc(nested.Attributes, func(attribute *tfprotov6.SchemaAttribute) bool {
		return attribute.Computed || attribute.WriteOnly || hasComputed(attribute.NestedType)
	})
}

// same is Terraform's comparison, but that two unknown values are alike.
func same(a, b cty.Value) bool {
	if a.IsWhollyKnown() && b.IsWhollyKnown() {
		return a.Equals(b).True()
	}
	return reflect.DeepEqual(plain(a), plain(b))
}
