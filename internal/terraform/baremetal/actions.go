package baremetal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/action/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// nodeAction does one thing to one node, and waits for the outcome.
type nodeAction struct {
	backend.Actor
	verb, description string
	arguments         map[string]schema.Attribute
	// warn speaks in the plan.
	warn func(warnings)
	run  func(context.Context, *machine.Machine, ironic.Record) error
}

var _ action.ActionWithModifyPlan = (*nodeAction)(nil)

var powerTargets = []string{"power on", "power off", "soft power off", "rebooting", "soft rebooting"}

// Actions lists the actions on a node.
func Actions() (all []func() action.Action) {
	for _, prototype := range []nodeAction{
		{
			verb: "power", description: "Switches a node's power, or reboots it. A `target_power_state` on its `ironic_node` switches it back.",
			arguments: map[string]schema.Attribute{"target": schema.StringAttribute{
				Required: true, Validators: values.OneOf(powerTargets...), MarkdownDescription: "`" + strings.Join(powerTargets, "`, `") + "`.",
			}},
			run: func(ctx context.Context, m *machine.Machine, config ironic.Record) error {
				return m.SwitchPower(ctx, values.Lower(config.Text("target")))
			},
		},
		{
			verb: "inspect", description: "Inspects a node that holds no instance, and leaves it in `manageable`. " +
				"The way back to `available` erases disks, so that is left to the next plan of its `ironic_node`.",
			run: func(ctx context.Context, m *machine.Machine, _ ironic.Record) error { return m.Inspect(ctx) },
		},
		{
			verb: "clean", description: "Cleans a node that holds no instance, which erases disks. A node that was available is so again.",
			arguments: map[string]schema.Attribute{"steps": schema.DynamicAttribute{
				Optional: true, Validators: values.ParsesDocument(cleanStep.parseList),
				MarkdownDescription: "A list of clean steps, or its JSON text. Each has `interface`, `step` and optional `args`. Unset, automated cleaning runs.",
			}},
			warn: func(warn warnings) {
				warn.add(": this plan erases disks", "The action cleans it, which wipes all disks of the machine.")
			},
			run: func(ctx context.Context, m *machine.Machine, config ironic.Record) error {
				document, _ := values.Parsed(config["steps"])
				steps, _ := cleanStep.parseList(document)
				return m.Clean(ctx, steps)
			},
		},
		{
			verb: "rebuild", description: "Reinstalls a node with the image and config drive that Ironic holds for it. Disks other than the root disk are kept.",
			warn: func(warn warnings) {
				warn.add(": this plan reinstalls it", "The action overwrites the root disk. Other disks are kept.")
			},
			run: performs(provision.VerbRebuild),
		},
		{
			verb: "rescue", description: "Boots an active node into Ironic's rescue system. Its disks are left as they are.",
			// The framework refuses every value for an action's write-only attribute.
			arguments: map[string]schema.Attribute{"password": schema.StringAttribute{
				Required: true, Validators: values.Matching(`\S`, "a password that is not blank"),
				MarkdownDescription: "The password of the user `rescue`. Give it from a sensitive variable, or the plan shows it.",
			}},
			run: performs(provision.VerbRescue),
		},
		{verb: "unrescue", description: "Boots a rescued node into its own system again.", run: performs(provision.VerbUnrescue)},
	} {
		all = append(all, func() action.Action { return new(prototype) })
	}
	return all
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
		"timeouts": timeouts.AttributesWithOpts(ctx, timeouts.Opts{InvokeDescription: "One hour by default."}),
	}
	maps.Copy(attributes, a.arguments)
	resp.Schema = schema.Schema{MarkdownDescription: a.description, Attributes: attributes}
}

func (a *nodeAction) ModifyPlan(ctx context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	if a.warn == nil {
		return
	}
	config := values.Attributes(req.Config.Raw)
	ident := identity.NameOrUUID(ironic.Record(config).Text("node"))
	warn := warnings{&resp.Diagnostics, cmp.Or(ident, "(known after apply)")}
	if m := peek(ctx, a.Backend, ident); m != nil {
		warn.name = m.Name()
	}
	a.warn(warn)
}

func (a *nodeAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	config := ironic.Record(values.Attributes(req.Config.Raw))
	var limits timeouts.Value
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("timeouts"), &limits)...)
	ident := identity.NameOrUUID(config.Text("node"))
	op := newOperation(ctx, &resp.Diagnostics, "Node "+ident, []string{config.Text("password")})
	defer op.Close()
	m, err := op.load(a.Backend, limits.Invoke, ident)
	if !op.Failed("cannot be read", err, "Nothing was done to it.") && !op.Failed("the "+a.verb+" action failed", a.run(op.Ctx, m, config)) {
		resp.SendProgress(action.InvokeProgressEvent{Message: fmt.Sprintf("%s is in %q, with %s", op.Subject, m.Node.ProvisionState, cmp.Or(m.Node.PowerState, "unknown power"))})
	}
}
