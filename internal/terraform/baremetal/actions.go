package baremetal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/action/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	planner "github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// nodeAction does one thing to one node, and waits for the outcome.
type nodeAction struct {
	backend.Actor
	verb, description string
	arguments         map[string]schema.Attribute
	// features names what it needs of the API.
	features func(config ironic.Record) []string
	// impact is for the plan. The machine is nil if the plan cannot read it.
	impact func(context.Context, *backend.Backend, *machine.Machine, ironic.Record) impact.Impact
	run    func(context.Context, *machine.Machine, ironic.Record) error
}

var _ action.ActionWithModifyPlan = (*nodeAction)(nil)

// PowerTargets are the power changes that Ironic takes.
var PowerTargets = []string{"power on", "power off", "soft power off", "rebooting", "soft rebooting"}

// Actions lists the actions on a node.
func Actions() (all []func() action.Action) {
	cleanRunbook := runbookArgument("Needs Ironic API 1.92.")
	cleanRunbook.Validators = append(cleanRunbook.Validators, stringvalidator.ConflictsWith(path.MatchRoot("steps")))
	for _, prototype := range append(serviceActions(), []nodeAction{
		{
			verb: "power", description: "Switches a node's power on or off, or reboots the node. " +
				"If the node's `ironic_node` sets another `target_power_state`, the next apply switches the power back.",
			arguments: map[string]schema.Attribute{"target": schema.StringAttribute{
				Required: true, Validators: values.OneOf(PowerTargets...), MarkdownDescription: "The power change to request: `" + strings.Join(PowerTargets, "`, `") + "`.",
			}},
			run: func(ctx context.Context, m *machine.Machine, config ironic.Record) error {
				return m.SwitchPower(ctx, values.Lower(config.Text("target")))
			},
		},
		{
			verb: "inspect", description: "Inspects a node that holds no instance, and leaves the node in `manageable`. " +
				"The action does not make the node `available` again, because that erases disks. The next plan of the node's `ironic_node` shows that step.",
			run: func(ctx context.Context, m *machine.Machine, _ ironic.Record) error { return m.Inspect(ctx) },
		},
		{
			verb: "clean", description: "Cleans a node that holds no instance, which erases disks. A node that was `available` is `available` again afterwards.",
			arguments: map[string]schema.Attribute{"steps": schema.DynamicAttribute{
				Optional: true, Validators: values.ParsesDocument(shape.CleanStep.ParseList),
				MarkdownDescription: "The clean steps to run, as a list or as JSON text. Each step has `interface`, `step` and optional `args`. " +
					"Without `steps` or `runbook`, the action [erases the disks' partition tables and signatures](../guides/recovery.md#cleaning-with-an-action). " +
					"Automated cleaning follows, if the conductor has it switched on.",
			}, "runbook": cleanRunbook},
			features: func(config ironic.Record) []string { return ironic.Transition{Runbook: runbookOf(config)}.Features() },
			impact: func(context.Context, *backend.Backend, *machine.Machine, ironic.Record) impact.Impact {
				return impact.Impact{Harm: impact.Cleans, Certain: impact.Cleans}
			},
			run: func(ctx context.Context, m *machine.Machine, config ironic.Record) error {
				document, _ := values.Parsed(config["steps"])
				steps, _ := shape.CleanStep.ParseList(document)
				return m.Clean(ctx, steps, runbookOf(config))
			},
		},
		{
			verb: "rebuild", description: "Reinstalls a node, which overwrites its root disk. " +
				"The rebuild uses the image and config drive that Ironic has stored for the node, and does not run the deployment's `deploy_steps`. " +
				"The plan says whether [the other disks are known to be kept](../guides/disks.md#what-the-plan-of-a-rebuild-says).",
			arguments: map[string]schema.Attribute{"allow_erase": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Allow a rebuild that may erase other disks than the root disk. By default the action refuses such a rebuild. " +
					"Other disks are at risk if the `root_device` hint has changed since the last install, or if a deploy template has a RAID or erase step.",
			}},
			impact: rebuildImpact,
			run: func(ctx context.Context, m *machine.Machine, config ironic.Record) error {
				return m.Rebuild(ctx, config["allow_erase"] == true)
			},
		},
		{
			verb: "rescue", description: "Boots an `active` node into Ironic's rescue system. The node's disks are not changed.",
			// The framework refuses every value for an action's write-only attribute.
			arguments: map[string]schema.Attribute{"password": schema.StringAttribute{
				Required: true, Validators: values.Matching(`\S`, "a password that is not blank"),
				MarkdownDescription: "The password of the user `rescue` in the rescue system. Pass a sensitive variable, or the plan shows the password.",
			}},
			run: performs(provision.VerbRescue),
		},
		{verb: "unrescue", description: "Boots a node that is in `rescue` back into its installed system.", run: performs(provision.VerbUnrescue)},
	}...) {
		all = append(all, func() action.Action { return new(prototype) })
	}
	return all
}

// rebuildImpact goes by allow_erase: an action gets nothing from its plan, so only its configuration can be its permit.
func rebuildImpact(ctx context.Context, from *backend.Backend, m *machine.Machine, config ironic.Record) impact.Impact {
	var reach disks.Reach
	if m != nil {
		reach = m.RebuildReach(ctx, from.Planned(m.Node.UUID).RootDevice)
	}
	harm, details := impact.Installs|impact.Overwrites, reach.Erasures
	switch {
	case allowsErase(config):
		details = append(details, "allow_erase lets the rebuild reach other disks than the root disk.")
	case len(details) > 0:
		details = append(details, "The action refuses this rebuild, unless you set allow_erase = true on it.")
	default:
		harm, details = impact.Installs, []string{cmp.Or(reach.Assurance, "The node cannot be read yet, so it is not known which of its disks is the root disk.")}
	}
	return impact.Impact{Harm: harm, Certain: harm, Details: details}
}

func performs(verb provision.Verb) func(context.Context, *machine.Machine, ironic.Record) error {
	return func(ctx context.Context, m *machine.Machine, config ironic.Record) error {
		return m.Perform(ctx, ironic.Transition{Target: verb, RescuePassword: config.Text("password")})
	}
}

func (a *nodeAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_node_" + a.verb
}

func (a *nodeAction) Schema(ctx context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	attributes := map[string]schema.Attribute{
		"node":     schema.StringAttribute{Required: true, Validators: identity.NamesNode, MarkdownDescription: "The node's name or UUID."},
		"timeouts": timeouts.AttributesWithOpts(ctx, timeouts.Opts{InvokeDescription: "How long the action may take, as a duration such as `90m`. One hour by default."}),
	}
	maps.Copy(attributes, a.arguments)
	resp.Schema = schema.Schema{MarkdownDescription: a.description, Attributes: attributes}
}

func (a *nodeAction) ModifyPlan(ctx context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	if a.impact == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*backend.PeekTimeout)
	defer cancel()
	config := ironic.Record(values.Attributes(req.Config.Raw))
	if a.features != nil {
		if err := a.Require(ctx, a.features(config)...); err != nil {
			resp.Diagnostics.AddError("The "+a.verb+" action needs a newer Ironic", err.Error()+".")
			return
		}
	}
	ident := identity.NameOrUUID(config.Text("node"))
	m := peek(ctx, a.Backend, ident)
	if m != nil {
		ident = m.Name()
	}
	planned := a.impact(ctx, a.Backend, m, config)
	planned.Subject = "Node " + cmp.Or(ident, "(known after apply)")
	announce(&resp.Diagnostics, planner.Result{Impact: planned})
}

func (a *nodeAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	config := ironic.Record(values.Attributes(req.Config.Raw))
	var limits timeouts.Value
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("timeouts"), &limits)...)
	ident := identity.NameOrUUID(config.Text("node"))
	op := newOperation(ctx, &resp.Diagnostics, "Node "+ident, []string{config.Text("password")})
	defer op.Close()
	m, err := op.load(a.Backend, limits.Invoke, ident)
	if !op.Failed("cannot be read", err, "Nothing was done to the node.") && !op.Failed("the "+a.verb+" action failed", a.run(op.Ctx, m, config)) {
		resp.SendProgress(action.InvokeProgressEvent{Message: fmt.Sprintf("%s is in %q, with %s", op.Subject, m.Node.ProvisionState, cmp.Or(m.Node.PowerState, "unknown power"))})
	}
}
