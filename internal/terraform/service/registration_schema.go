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
	"create": {Default: writeTimeout, Of: "How long the first apply waits for the hosts"},
	"update": {Default: writeTimeout, Of: "How long a later apply waits for the hosts"},
	"read":   {Default: lifecycle.ReadTimeout, Of: "How long a refresh waits for the registry. After that, the plan continues with a warning"},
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
		MarkdownDescription: "Waits until hosts have joined Nova, Ironic or any other cluster, and names the hosts that have not joined. " +
			"The resource only reads, so destroying it removes nothing. See [Services](../guides/services.md).",
		Attributes: map[string]schema.Attribute{
			"registry": attribute.RequiredText("Where to look for the hosts: `nova` (Nova's services), `ironic` (Ironic's conductors) or `command` (the output of a script).", values.OneOf(novaRegistry, ironicRegistry, commandRegistry)...),
			"binary":   attribute.Text("The Nova service to look for, such as `nova-scheduler`. `nova-compute` by default.", values.Matching(`^[\w.-]+$`, "the name of a program, such as nova-compute")...),
			// Not a set, which takes a plan many seconds to compare once it has thousands of entries.
			"hosts": schema.ListAttribute{
				Required: true, ElementType: types.StringType,
				MarkdownDescription: "The hosts to wait for, named as the registry names them. Order, letter case and a trailing dot are ignored. " +
					"If the list is empty, the provider does not query the registry.",
				Validators: []validator.List{
					listvalidator.NoNullValues(), listvalidator.SizeAtMost(values.MaxHosts), listvalidator.ValueStringsAre(values.Check(registration.CheckName)...),
				},
			},
			"until": attribute.Text("The state that each host must reach. `registered`: the registry lists the host. `up`: the host's service is also up and enabled. "+
				"`mapped`: the host is also in a Nova cell. The default is `up`, or `registered` with `registry = \"command\"`.", values.OneOf(string(registration.Registered), string(registration.Up), string(registration.Mapped))...),
			"max_fail_percentage": schema.Float64Attribute{
				Optional: true, Validators: values.Percentage,
				MarkdownDescription: "The percentage of hosts that may still be missing at the timeout without failing the apply. " +
					"By default the provider's `max_fail_percentage`, or else 0.",
			},
			"command": schema.SingleNestedAttribute{
				Optional: true, MarkdownDescription: "The script for `registry = \"command\"`, and the host to run the script on. The provider logs in with its `ssh` settings.",
				Attributes: map[string]schema.Attribute{
					"address": attribute.RequiredText("The IP address or hostname of the host that runs the script.", values.Parses(values.ParseAddress)...),
					"port":    schema.Int64Attribute{CustomType: values.WholeNumber, Optional: true, MarkdownDescription: "The host's SSH port.", Validators: []validator.Int64{int64validator.Between(1, 65535)}},
					"script": attribute.RequiredText("A shell script that prints the registered hosts: a JSON list of names, or one name on each line. "+
						"The script also runs in every plan, so it must not change anything.",
						values.Check(checkCommand)...),
				},
			},
			"triggers": attribute.TextMap("A map of any values. When a value changes, the apply waits for the hosts again."),
			"timeouts": attribute.Durations(registrationDeadlines),

			"id":         attribute.Observed("A UUID that stays the same until the resource is replaced."),
			"registered": names("The hosts that have reached the state in `until`, sorted."),
			"missing":    names("The hosts that have not reached the state in `until`, sorted."),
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
