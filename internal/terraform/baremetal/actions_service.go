package baremetal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// serviceActions run and end steps on a node.
func serviceActions() []nodeAction {
	runbook := runbookArgument("Needs Ironic API 1.108.")
	runbook.Validators = append(runbook.Validators, stringvalidator.ExactlyOneOf(path.MatchRoot("steps")))
	return []nodeAction{
		{
			verb: "service", description: "Runs service steps on a node that is `active` or in `service failed`. The machine restarts, and keeps its instance. " +
				"Needs Ironic API 1.87.",
			arguments: map[string]schema.Attribute{
				"steps": schema.DynamicAttribute{
					Optional: true, Validators: values.CheckDocument(checkRunbookSteps),
					MarkdownDescription: "The service steps to run, as a list or as JSON text. Each step has `interface`, `step` and optional `args`. Set either `steps` or `runbook`.",
				},
				"runbook": runbook,
				"allow_erase": schema.BoolAttribute{
					Optional: true, MarkdownDescription: "Allow steps that may write to the disks: RAID steps, erase steps, and steps that the provider does not know. " +
						"By default the action refuses such steps.",
				},
			},
			features: func(config ironic.Record) []string { return serviceTransition(config).Features() },
			impact:   serviceImpact,
			run:      service,
		},
		{
			verb: "abort", description: "Aborts the cleaning, inspection, deploy, rescue or service of a node that is in a wait or hold state. " +
				"The node ends in a failed state, except that an aborted service ends in `active`. " +
				"A step that cannot be aborted, such as a firmware flash, runs to its end first. Aborting a deploy or a service needs Ironic API 1.110.",
			run: func(ctx context.Context, m *machine.Machine, _ ironic.Record) error { return m.Abort(ctx) },
		},
		{
			verb: "unhold", description: "Resumes a node that a hold step has paused, and waits until the node's cleaning, deploy or service has ended. " +
				"The provider cannot see which steps follow the hold, so the plan always warns \"reinstalls\" and \"erases disks\". Needs Ironic API 1.85.",
			features: func(ironic.Record) []string { return []string{"unhold"} },
			impact: func(context.Context, *backend.Backend, *machine.Machine, ironic.Record) impact.Impact {
				const harm = impact.Installs | impact.Overwrites
				return impact.Impact{Harm: harm, Certain: impact.Overwrites, Details: []string{
					"The node continues with the steps that follow its hold, and the provider cannot see those steps. If the node is being cleaned, the steps erase its disks. " +
						"If the node is being deployed, they overwrite its root disk.",
				}}
			},
			run: performs(provision.VerbUnhold),
		},
	}
}

func runbookArgument(more string) schema.StringAttribute {
	return schema.StringAttribute{
		Optional: true, Validators: values.Matching(`^[\w.~-]+$`, "a runbook's name or UUID"),
		MarkdownDescription: "The name or UUID of a runbook to run in place of `steps`. The node must have the runbook's name as a trait. " + more,
	}
}

func runbookOf(config ironic.Record) string {
	name := identity.NameOrUUID(config.Text("runbook"))
	if strings.HasPrefix(strings.ToUpper(name), "CUSTOM_") {
		return strings.ToUpper(name)
	}
	return name
}

func serviceTransition(config ironic.Record) ironic.Transition {
	document, _ := values.Parsed(config["steps"])
	steps, _ := shape.RunbookStep.ParseList(document)
	for _, step := range steps {
		if known, isKnown := step.(declared.Object); isKnown {
			delete(known, "order")
		}
	}
	return ironic.Transition{Target: provision.VerbService, ServiceSteps: steps, Runbook: runbookOf(config)}
}

func allowsErase(config ironic.Record) bool {
	return config["allow_erase"] != nil && config["allow_erase"] != false
}

// serviceImpact goes by allow_erase, as rebuildImpact does.
func serviceImpact(_ context.Context, _ *backend.Backend, _ *machine.Machine, config ironic.Record) impact.Impact {
	if allowsErase(config) {
		return impact.Impact{Harm: impact.Overwrites, Certain: impact.Overwrites, Details: []string{"The machine is restarted, and allow_erase lets the steps write its disks."}}
	}
	details := []string{"Ironic services the machine, and the machine's system is down until the servicing has ended. The disks are kept."}
	if err := refuseErasing(serviceTransition(config).ServiceSteps); err != nil && !declared.HasUnknown(config["steps"]) {
		details = append(details, "The action refuses this: "+err.Error()+".")
	}
	return impact.Impact{Harm: impact.Restarts, Certain: impact.Restarts, Details: details}
}

func refuseErasing(steps any) error {
	names, known := disks.ErasingServiceSteps(steps)
	switch {
	case !known:
		return errors.New("the steps cannot be read")
	case len(names) > 0:
		return fmt.Errorf("the provider does not know %s to be harmless, and such a step may write the node's disks. Check the step's spelling. "+
			"If the spelling is right, and you can afford to lose the data on the disks, set allow_erase = true on the action", strings.Join(names, " and "))
	}
	return nil
}

func service(ctx context.Context, m *machine.Machine, config ironic.Record) (err error) {
	transition := serviceTransition(config)
	var steps any = transition.ServiceSteps
	if transition.Runbook != "" {
		if steps, err = machine.RunbookSteps(ctx, m.Client(), transition.Runbook); err != nil {
			return err
		}
	}
	if err := refuseErasing(steps); err != nil && !allowsErase(config) {
		return fmt.Errorf("nothing was done to the node, because %w", err)
	}
	return m.Perform(ctx, transition)
}
