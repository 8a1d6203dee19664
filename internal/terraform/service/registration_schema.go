package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/registration"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

const (
	novaRegistry    = "nova"
	ironicRegistry  = "ironic"
	commandRegistry = "command"

	novaCompute     = "nova-compute"
	ironicConductor = "ironic-conductor"
)

// goals are what each registry can tell, the default first.
var goals = map[string][]registration.Goal{
	novaRegistry:    {registration.Up, registration.Registered, registration.Mapped},
	ironicRegistry:  {registration.Up, registration.Registered},
	commandRegistry: {registration.Registered},
}

var registrationDeadlines = deadlines{
	"create": {Default: writeTimeout, Of: "The first wait"},
	"update": {Default: writeTimeout, Of: "Each later wait"},
	"read":   {Default: lifecycle.ReadTimeout, Of: "A refresh, after which the plan goes on with a warning"},
}

type registrationModel struct {
	ID         types.String  `tfsdk:"id"`
	Registry   types.String  `tfsdk:"registry"`
	Binary     types.String  `tfsdk:"binary"`
	Hosts      types.List    `tfsdk:"hosts"`
	Until      types.String  `tfsdk:"until"`
	Budget     types.Float64 `tfsdk:"max_fail_percentage"`
	Command    types.Object  `tfsdk:"command"`
	Triggers   types.Map     `tfsdk:"triggers"`
	Timeouts   types.Object  `tfsdk:"timeouts"`
	Registered types.List    `tfsdk:"registered"`
	Missing    types.List    `tfsdk:"missing"`
}

func (*registrationResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	names := func(description string) schema.Attribute {
		return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	resp.Schema = schema.Schema{
		Version: 1,
		MarkdownDescription: "Waits until hosts have joined Nova, Ironic or any other cluster, and names those that have not. " +
			"It only reads: destroying it removes nothing. See [Services](../guides/services.md).",
		Attributes: map[string]schema.Attribute{
			"registry": attribute.RequiredText("Whom to ask: `nova`, `ironic` (its conductors) or `command`.", values.OneOf(novaRegistry, ironicRegistry, commandRegistry)...),
			"binary":   attribute.Text("Nova's service, such as `nova-scheduler`. `nova-compute` by default.", values.Matching(`^[\w.-]+$`, "the name of a program, such as nova-compute")...),
			// Not a set, which takes a plan many seconds to compare once it has thousands of entries.
			"hosts": schema.ListAttribute{
				Required: true, ElementType: types.StringType,
				MarkdownDescription: "The names to wait for, as the registry has them. Order, letter case and a trailing dot do not count. With none, the registry is not asked.",
				Validators: []validator.List{
					listvalidator.NoNullValues(), listvalidator.SizeAtMost(values.MaxHosts), listvalidator.ValueStringsAre(values.Check(registration.CheckName)...),
				},
			},
			"until": attribute.Text("`registered`; `up`, which is also enabled; or `mapped`, which is up and in a cell of Nova. "+
				"`up` by default, and for a command `registered`.", values.OneOf(string(registration.Registered), string(registration.Up), string(registration.Mapped))...),
			"max_fail_percentage": schema.Float64Attribute{
				Optional: true, Validators: values.Percentage,
				MarkdownDescription: "The share of hosts that may be missing at the deadline while the apply still succeeds. By default the provider's, or else 0.",
			},
			"command": schema.SingleNestedAttribute{
				Optional: true, MarkdownDescription: "What `registry = \"command\"` runs, with the provider's `ssh` settings.",
				Attributes: map[string]schema.Attribute{
					"address": attribute.RequiredText("The host to run it on.", values.Parses(values.ParseAddress)...),
					"port":    schema.Int64Attribute{CustomType: values.WholeNumber, Optional: true, MarkdownDescription: "Its SSH port.", Validators: []validator.Int64{int64validator.Between(1, 65535)}},
					"script": attribute.RequiredText("A shell script that prints a JSON list of names, or one name a line. It also runs in every plan, so it must change nothing.",
						values.Check(checkCommand)...),
				},
			},
			"triggers": attribute.TextMap("Any texts. A change waits again."),
			"timeouts": attribute.Durations(registrationDeadlines),

			"id":         attribute.Observed("A UUID that stays the same until the resource is replaced."),
			"registered": names("The hosts that have reached `until`, in order."),
			"missing":    names("The other hosts, in order."),
		},
	}
}

func checkCommand(script string) error {
	if strings.TrimSpace(script) == "" {
		return errors.New("it is empty")
	}
	return values.CheckScript(script)
}

func (*registrationResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var m registrationModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	registry, binary, goal := values.Keyword(m.Registry), values.Keyword(m.Binary), registration.Goal(values.Keyword(m.Until))
	if goals[registry] == nil {
		return // it is unknown, or its own validator refuses it
	}
	reject := func(attribute, format string, args ...any) {
		values.Reject(&resp.Diagnostics, path.Root(attribute), fmt.Errorf(format, args...))
	}
	switch {
	case registry == commandRegistry && m.Command.IsNull():
		reject("command", `registry = "command" needs command = { address = ..., script = ... }`)
	case registry != commandRegistry && !m.Command.IsNull() && !m.Command.IsUnknown():
		reject("command", `it is only for registry = "command", and the registry is %q`, registry)
	}
	if binary != "" && registry != novaRegistry && (registry != ironicRegistry || binary != ironicConductor) {
		reject("binary", "the registry %q does not list %s: leave binary out", registry, binary)
	}
	switch {
	case !slices.Contains(goals[novaRegistry], goal):
	case !slices.Contains(goals[registry], goal):
		reject("until", "the registry %q cannot tell whether a host is %s: use one of %q", registry, goal, goals[registry])
	case goal == registration.Mapped && binary != "" && binary != novaCompute:
		reject("until", "only nova-compute is mapped to a cell, and not %s: use \"up\"", binary)
	}
}
