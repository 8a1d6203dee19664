package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/facts"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type hostFacts struct{ backend.Reader }

// NewHostFacts returns data.ironic_host_facts.
func NewHostFacts() datasource.DataSource { return &hostFacts{} }

func (*hostFacts) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_host_facts"
}

func (*hostFacts) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	type attributes = map[string]schema.Attribute
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
	textMap := func(description string) schema.Attribute {
		return schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	objects := func(description string, fields attributes) schema.Attribute {
		return schema.MapNestedAttribute{Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: fields}}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Facts of Linux hosts, gathered over SSH from all at once, with one command each. The hosts need only a POSIX shell.",
		Attributes: attributes{
			"hosts": schema.MapNestedAttribute{
				Required: true, MarkdownDescription: "The hosts by name.", Validators: []validator.Map{mapvalidator.SizeAtMost(values.MaxHosts), mapvalidator.NoNullValues()},
				NestedObject: schema.NestedAttributeObject{Attributes: attributes{
					"address": schema.StringAttribute{Optional: true, MarkdownDescription: "By default its name.", Validators: values.BlankOr(values.Parses(values.ParseAddress))},
					"port": schema.Int64Attribute{
						Optional: true, CustomType: values.WholeNumber, MarkdownDescription: "Its SSH port.", Validators: []validator.Int64{int64validator.Between(1, 65535)},
					},
				}},
			},
			"gather_subset": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "`all` (the default), `min`, `hardware`, `network` and `packages`, or one of those after `!` to leave it out.",
				Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(
					values.Parses(func(entry string) (string, error) { return facts.Script([]string{entry}) })...)},
			},
			"max_fail_percentage": schema.Float64Attribute{
				Optional: true, Validators: values.Percentage,
				MarkdownDescription: "The share of hosts that may be unreachable. 100 by default, because a data source that fails blocks every plan, and a destroy.",
			},
			"timeouts": schema.SingleNestedAttribute{Optional: true, MarkdownDescription: "Deadlines.", Attributes: attributes{
				"read": schema.StringAttribute{Optional: true, MarkdownDescription: "For each host. `30s` by default.", Validators: values.Parses(values.ParseDuration)},
			}},
			"unreachable": textMap("Why each host that is not in `facts` is not."),
			"facts": objects("The hosts that answered. What was not gathered is null.", attributes{
				"nodename": text("What `uname -n` says."), "hostname": text("That, up to its first dot."), "fqdn": text("What `hostname -f` says, or else the nodename."),
				"kernel": text("The kernel's release."),
				"os": schema.SingleNestedAttribute{Computed: true, MarkdownDescription: "The system, from `os-release`.", Attributes: attributes{
					"id": text("Such as `debian`."), "version": text("Such as `12`."), "name": text("Its name for people."), "architecture": text("Such as `x86_64`."),
				}},
				"cpus":       schema.Int64Attribute{Computed: true, MarkdownDescription: "Logical CPUs. In `hardware`."},
				"memory_mib": schema.Int64Attribute{Computed: true, MarkdownDescription: "The memory that the kernel has. In `hardware`."},
				"interfaces": objects("Network devices by name. In `network`.", attributes{
					"mac":       text("Its hardware address."),
					"addresses": schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "Its addresses, with their prefix lengths."},
				}),
				"packages": textMap("Versions by name, from dpkg, rpm or apk. In `packages`."),
			}),
		},
	}
}

type hostFactsModel struct {
	Hosts map[string]struct {
		Address types.String `tfsdk:"address"`
		Port    types.Int64  `tfsdk:"port"`
	} `tfsdk:"hosts"`
	Subset      []string     `tfsdk:"gather_subset"`
	Budget      *float64     `tfsdk:"max_fail_percentage"`
	Timeouts    types.Object `tfsdk:"timeouts"`
	Unreachable types.Map    `tfsdk:"unreachable"`
	Facts       types.Map    `tfsdk:"facts"`
}

func (d *hostFacts) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	c := lifecycle.Begin(ctx, &resp.Diagnostics, "Host facts")
	if d.SSH == nil {
		c.Failed("cannot be gathered", backend.ErrUnknownConfig, "Add depends_on, so that they are read during the apply.")
		return
	}
	var given hostFactsModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &given)...)
	if resp.Diagnostics.HasError() {
		return
	}
	script, _ := facts.Script(given.Subset)
	timeout := duration(given.Timeouts, "read")

	var mu sync.Mutex
	gathered, unreachable := map[string]facts.Facts{}, declared.Object{}
	role.Together(slices.Collect(maps.Keys(given.Hosts)), func(name string) {
		const mostMiB = 8
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(timeout, lifecycle.ReadTimeout))
		defer cancel()
		host := given.Hosts[name]
		target := ssh.Target{Host: spelling(values.ParseAddress)(cmp.Or(host.Address.ValueString(), name)), Port: int(host.Port.ValueInt64())}
		output, err := d.SSH.Output(ctx, target, ssh.Script{Text: script}, mostMiB)
		found, unreadable := facts.Parse(strings.ToValidUTF8(output, "?"))
		mu.Lock()
		defer mu.Unlock()
		if err = cmp.Or(err, unreadable); err != nil {
			unreachable[name] = err.Error()
		} else {
			gathered[name] = found
		}
	})
	if len(unreachable) > 0 {
		var lines []string
		for _, name := range declared.Keys(unreachable) {
			lines = append(lines, fmt.Sprintf("- %s: %s", name, unreachable[name]))
		}
		what, err := fmt.Sprintf("%d of %d hosts are unreachable", len(lines), len(given.Hosts)), errors.New(strings.Join(lines, "\n"))
		if given.Budget != nil && rollout.Budget(*given.Budget).Exceeded(len(lines), len(given.Hosts)) {
			c.Failed(what, err, fmt.Sprintf("That is more than max_fail_percentage = %g.", *given.Budget))
			return
		}
		c.Warn(what, err)
	}
	text, _ := json.Marshal(gathered)
	document, _ := values.Parsed(string(text))
	resp.State.Raw = req.Config.Raw
	resp.Diagnostics.Append(values.Put(ctx, &resp.State, declared.Object{"facts": document, "unreachable": unreachable})...)
}
