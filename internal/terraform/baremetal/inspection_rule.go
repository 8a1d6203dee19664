package baremetal

import (
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

var (
	ruleArguments = shape.Rule{Allowed: "a list or an object", Parse: func(value any) any {
		switch value.(type) {
		case []any, declared.Object:
			return value
		}
		return nil
	}}
	ruleAction    = shape.Object{Noun: "action", Fields: map[string]shape.Rule{"op": shape.Text, "args": ruleArguments, "loop": ruleArguments}, Required: []string{"op", "args"}}
	ruleCondition = shape.Object{
		Noun: "condition", Required: []string{"op", "args"},
		Fields: map[string]shape.Rule{"op": shape.Text, "args": ruleArguments, "loop": ruleArguments, "multiple": shape.Keyword("any", "all", "first", "last")},
	}
)

// NewInspectionRule returns ironic_inspection_rule.
func NewInspectionRule() resource.Resource {
	parsed := func(kind shape.Object) func(any) any {
		return func(document any) any {
			if list, err := kind.ParseList(document); err == nil {
				return list
			}
			return document
		}
	}
	return &Record{
		Name: "_inspection_rule", kind: ironic.InspectionRules, checksInPlan: true,
		Description: "A rule that Ironic applies at the end of every inspection of every node. " +
			"[Ironic's guide](https://docs.openstack.org/ironic/latest/admin/inspection/rules.html) lists the operators and actions. Needs Ironic API 1.96.\n\n" +
			"Ironic checks little when it stores a rule. A wrong argument can make every inspection fail, and a condition on a key that does not exist is never true.",
		features: func(declared.Object) []string { return []string{"an inspection rule"} },
		Fields: RecordFields{
			"description": {Attribute: attribute.Text("A description of the rule.", stringvalidator.UTF8LengthAtMost(255))},
			"priority": {
				Attribute: schema.Int64Attribute{
					Optional: true, CustomType: values.WholeNumber, Validators: []validator.Int64{int64validator.Between(0, 9999)},
					MarkdownDescription: "Rules with a higher priority run first. From 0, the default, to 9999.",
				},
				Unset: shape.WholeNumber.Parse("0"),
			},
			"conditions": {
				Attribute: schema.DynamicAttribute{
					Optional: true, Validators: values.ParsesDocument(ruleCondition.ParseList),
					MarkdownDescription: "The conditions that must all be true for the rule to apply, as a list or as JSON text. " +
						"Each condition has `op`, `args`, and optional `loop` and `multiple`. If unset, the rule always applies.",
				},
				// Without the key Ironic answers 500, and stores the rule all the same.
				spell: parsed(ruleCondition), Unset: []any{}, required: true, holds: holdsRules,
			},
			"actions": {
				Attribute: schema.DynamicAttribute{
					Required: true, Validators: values.CheckDocument(checkRuleActions),
					MarkdownDescription: "The actions to run, as a list or as JSON text. Each action has `op`, `args` and optional `loop`.",
				},
				spell: parsed(ruleAction), holds: holdsRules,
			},
			// Ironic stores a rule without a phase, and never runs it.
			"phase": {
				Attribute: attribute.Text("The inspection phase in which the rule runs. `main`, the default, is the only phase that Ironic has.", values.OneOf("main")...),
				spell:     values.Spelt(values.Lower), Unset: "main", required: true,
			},
			"sensitive": {
				Attribute: attribute.Flag("Have Ironic hide the rule's conditions and actions. The provider then cannot detect drift in them. Changing `sensitive` replaces the rule."),
				Unset:     false, replaces: func(change fieldChange) bool { return change.from == true || change.to != nil && change.to != false },
			},
		},
	}
}

func checkRuleActions(document any) error {
	actions, err := ruleAction.ParseList(document)
	if err == nil && len(actions) == 0 && !declared.HasUnknown(document) {
		return errors.New("it takes at least one action")
	}
	return err
}

// holdsRules allows for the defaults that Ironic adds to a condition or an action, and for a sensitive rule, which shows none.
func holdsRules(shown, wanted any) bool {
	return shown == nil || extends(shown, wanted, false)
}

func extends(shown, wanted any, isArguments bool) bool {
	switch wanted := wanted.(type) {
	case declared.Object:
		return !slices.ContainsFunc(declared.Keys(wanted), func(key string) bool { return !extends(declared.At(shown, key), wanted[key], key == "args") })
	case []any:
		list, _ := shown.([]any)
		if isArguments {
			list = list[:min(len(list), len(wanted))]
		}
		return slices.EqualFunc(list, wanted, func(a, b any) bool { return extends(a, b, false) })
	}
	return declared.Matches(shown, wanted)
}
