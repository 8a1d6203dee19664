package baremetal

import (
	"maps"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

var (
	stepInterface = shape.Keyword("bios", "deploy", "firmware", "management", "power", "raid", "vendor")
	stepArgs      = shape.AnyOf[declared.Object]("an object")
	cleanStep     = shape.Object{Noun: "step", Fields: map[string]shape.Rule{"interface": stepInterface, "step": shape.Text, "args": stepArgs}, Required: []string{"interface", "step"}}
	deployStep    = shape.Object{
		Noun: "step", Fields: map[string]shape.Rule{"interface": stepInterface, "step": shape.Text, "args": stepArgs, "priority": shape.WholeNumber},
		Required: []string{"interface", "step", "priority"},
	}
)

// parseSteps returns deploy steps, whose args Ironic requires.
func parseSteps(document any) ([]any, error) {
	steps, err := deployStep.ParseList(document)
	for _, item := range steps {
		if step, ok := item.(declared.Object); ok && step["args"] == nil {
			step["args"] = declared.Object{}
		}
	}
	return steps, err
}

// plannedSteps is parseSteps for a plan, in which the whole list may be unknown.
func plannedSteps(document any) any {
	if _, isUnknown := document.(values.Unknown); isUnknown {
		return document
	}
	steps, _ := parseSteps(document)
	return steps
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
