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
		MarkdownDescription: "Gathers facts from Linux hosts over SSH. All hosts are read in parallel, with one command for each host. The hosts need only a POSIX shell.",
		Attributes: attributes{
			"hosts": schema.MapNestedAttribute{
				Required: true, MarkdownDescription: "The hosts to read, keyed by name.", Validators: []validator.Map{mapvalidator.SizeAtMost(values.MaxHosts), mapvalidator.NoNullValues()},
				NestedObject: schema.NestedAttributeObject{Attributes: attributes{
					"address": schema.StringAttribute{Optional: true, MarkdownDescription: "The host's IP address or hostname. By default the host's key in `hosts`.", Validators: values.BlankOr(values.Parses(values.ParseAddress))},
					"port": schema.Int64Attribute{
						Optional: true, CustomType: values.WholeNumber, MarkdownDescription: "The host's SSH port.", Validators: []validator.Int64{int64validator.Between(1, 65535)},
					},
				}},
			},
			"gather_subset": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The subsets of facts to gather: `all` (the default), `min`, `hardware`, `network` or `packages`. " +
					"To leave a subset out, put `!` before its name, as in `!packages`.",
				Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(
					values.Parses(func(entry string) (string, error) { return facts.Script([]string{entry}) })...)},
			},
			"max_fail_percentage": schema.Float64Attribute{
				Optional: true, Validators: values.Percentage,
				MarkdownDescription: "The percentage of hosts that may be unreachable before the read fails. 100 by default, because a data source that fails blocks every plan, even that of a destroy.",
			},
			"timeouts": schema.SingleNestedAttribute{Optional: true, MarkdownDescription: "Timeouts, as durations such as `90s`.", Attributes: attributes{
				"read": schema.StringAttribute{Optional: true, MarkdownDescription: "How long to wait for each host. `30s` by default.", Validators: values.Parses(values.ParseDuration)},
			}},
			"unreachable": textMap("The error of each host that could not be read, keyed by name. These hosts are not in `facts`."),
			"facts": objects("The facts of each host that answered, keyed by name. A fact that was not gathered is null.", attributes{
				"nodename": text("The output of `uname -n`."), "hostname": text("`nodename`, up to its first dot."), "fqdn": text("The output of `hostname -f`, or else `nodename`."),
				"kernel": text("The kernel's release."),
				"os": schema.SingleNestedAttribute{Computed: true, MarkdownDescription: "The operating system, from `os-release`.", Attributes: attributes{
					"id": text("The distribution's id, such as `debian`."), "version": text("The distribution's version, such as `12`."), "name": text("The distribution's display name."), "architecture": text("The CPU architecture, such as `x86_64`."),
				}},
				"cpus":       schema.Int64Attribute{Computed: true, MarkdownDescription: "The number of logical CPUs. Part of the subset `hardware`."},
				"memory_mib": schema.Int64Attribute{Computed: true, MarkdownDescription: "The memory that the kernel reports, in MiB. Part of the subset `hardware`."},
				"interfaces": objects("The network interfaces, keyed by name. Part of the subset `network`.", attributes{
					"mac":       text("The interface's MAC address."),
					"addresses": schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The interface's IP addresses, with their prefix lengths."},
				}),
				"packages": textMap("The version of each installed package, keyed by name, from dpkg, rpm or apk. Part of the subset `packages`."),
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
		c.Failed("cannot be gathered", backend.ErrUnknownConfig, "Add depends_on to the data source, so that Terraform reads the facts during the apply.")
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
			c.Failed(what, err, fmt.Sprintf("That is more than max_fail_percentage = %g. Fix the errors above, or raise max_fail_percentage.", *given.Budget))
			return
		}
		c.Warn(what, err)
	}
	text, _ := json.Marshal(gathered)
	document, _ := values.Parsed(string(text))
	resp.State.Raw = req.Config.Raw
	resp.Diagnostics.Append(values.Put(ctx, &resp.State, declared.Object{"facts": document, "unreachable": unreachable})...)
}
