package baremetal

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// NewRunbook returns ironic_runbook.
func NewRunbook() resource.Resource {
	return &Record{
		Name: "_runbook", kind: ironic.Runbooks, checksInPlan: true,
		Description: "A named list of steps for the actions `ironic_node_clean` and `ironic_node_service`. Needs Ironic API 1.92, or 1.108 for `ironic_node_service`.",
		features:    func(declared.Object) []string { return []string{"a runbook"} },
		complete:    completeRunbook,
		Fields: RecordFields{
			"name": {Attribute: attribute.RequiredText("The runbook's name, which must be a trait, such as `CUSTOM_BURN_IN`. The runbook runs only on nodes that have this trait.", TraitValidators...), spell: values.Spelt(values.Upper)},
			"steps": {
				Attribute: schema.DynamicAttribute{
					Required: true, Validators: values.CheckDocument(checkRunbookSteps),
					MarkdownDescription: "The steps in the order in which they run, as a list or as JSON text. Each step has `interface`, `step` and optional `args`.",
				},
				spell: numberedSteps,
			},
			"public": {Attribute: attribute.Flag("Let every project use the runbook. A public runbook cannot have an `owner`."), Unset: false},
			"owner": {Attribute: attribute.Text("The project that may use and change the runbook. " +
				"If unset, Ironic chooses the owner of a new runbook, and an existing runbook keeps its owner."), sticky: true},
			"extra": extraField(),
		},
	}
}

func checkRunbookSteps(document any) error {
	steps, err := shape.RunbookStep.ParseList(document)
	if err == nil && len(steps) == 0 && !declared.HasUnknown(document) {
		return errors.New("it takes at least one step")
	}
	return err
}

// numberedSteps sets "order", which Ironic requires. It lists a runbook's steps in any order, each with that number.
func numberedSteps(document any) any {
	steps, err := shape.RunbookStep.ParseList(document)
	if err != nil {
		return document
	}
	slices.SortStableFunc(steps, func(a, b any) int { return cmp.Compare(order(a), order(b)) })
	for i, item := range steps {
		if step, isKnown := item.(declared.Object); isKnown {
			step["order"] = json.Number(strconv.Itoa(i))
			if step["args"] == nil {
				step["args"] = declared.Object{}
			}
		}
	}
	return steps
}

func order(step any) int64 {
	number, _ := declared.At(step, "order").(json.Number)
	order, _ := number.Int64()
	return order
}

func completeRunbook(op *operation, id string, want ironic.Record) error {
	return cmp.Or(putStepsInOrder(op, id, want), giveRunbookItsTrait(op, id, want))
}

// putStepsInOrder follows a patch. Ironic runs the steps as its database lists them, where a changed step comes after those that have stayed.
func putStepsInOrder(op *operation, id string, want ironic.Record) error {
	live, err := op.client.Get(op.Ctx, ironic.Runbooks, id)
	listed, _ := live["steps"].([]any)
	if err != nil || slices.IsSortedFunc(listed, func(a, b any) int { return cmp.Compare(order(a), order(b)) }) {
		return err
	}
	steps := want["steps"].([]any)
	return ironic.Retry(op.Ctx, func() error {
		if err := op.client.Patch(op.Ctx, ironic.Runbooks, id, []declared.Op{declared.Set("/steps", steps[:1])}); err != nil {
			return err
		}
		return op.client.Patch(op.Ctx, ironic.Runbooks, id, []declared.Op{declared.Set("/steps", steps)})
	})
}

// giveRunbookItsTrait keeps one meaning for a name: from API 1.112 Ironic goes by a runbook's traits, and no longer by its name.
func giveRunbookItsTrait(op *operation, id string, want ironic.Record) error {
	client, unsupported := op.client.AtLeast("the traits of a runbook")
	if unsupported != nil {
		return nil //nolint:nilerr // such a server goes by the name
	}
	return ironic.Retry(op.Ctx, func() error { return client.SetRunbookTraits(op.Ctx, id, []any{want["name"]}) })
}
