package hardware

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/datasource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
)

type driversSource struct{ backend.Reader }

type driversModel struct {
	Names    []string       `tfsdk:"names"`
	Drivers  []driver       `tfsdk:"drivers"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

// driver is ironic.Driver with other tags.
type driver struct {
	Name              string              `tfsdk:"name"`
	Type              string              `tfsdk:"type"`
	Hosts             []string            `tfsdk:"hosts"`
	DefaultInterfaces map[string]string   `tfsdk:"default_interfaces"`
	EnabledInterfaces map[string][]string `tfsdk:"enabled_interfaces"`
}

func (*driversSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_drivers"
}

func (*driversSource) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Lists the drivers (hardware types) that Ironic's live conductors offer. If no conductor is up, the lists are empty. " +
			"To wait for a conductor, set `timeout` in the provider block.",
		Attributes: attributes{
			"names": texts("The drivers' names, sorted. Each can be the `driver` of an `ironic_node`."),
			"drivers": objects("The drivers, in the order of `names`.", attributes{
				"name":  text("The driver's name, such as `ipmi` or `redfish`."),
				"type":  text("The driver's type, which is `dynamic` for a hardware type."),
				"hosts": texts("The conductors that offer the driver, sorted."),
				"default_interfaces": schema.MapAttribute{
					Computed: true, ElementType: types.StringType,
					MarkdownDescription: "The default for each kind of interface, such as `{ deploy = \"direct\" }`. A node gets the default if it does not set that interface.",
				},
				"enabled_interfaces": schema.MapAttribute{
					Computed: true, ElementType: types.ListType{ElemType: types.StringType},
					MarkdownDescription: "The sorted choices for each kind of interface, such as `{ deploy = [\"direct\", \"ramdisk\"] }`.",
				},
			}),
			"timeouts": timeoutsAttribute(ctx),
		},
	}
}

func (s *driversSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var m driversModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	limit, diags := m.Timeouts.Read(ctx, defaultTimeout)
	resp.Diagnostics.Append(diags...)
	if resp.Diagnostics.HasError() {
		return
	}
	m.Names, m.Drivers = []string{}, []driver{}
	err := withIronic(ctx, s.Backend, limit, func(ctx context.Context, client *ironic.Client) error {
		drivers, err := client.Drivers(ctx)
		for _, found := range drivers {
			m.Names, m.Drivers = append(m.Names, found.Name), append(m.Drivers, driver(found))
		}
		return err
	})
	if err != nil {
		resp.Diagnostics.AddError("Ironic's drivers cannot be read", err.Error())
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}
