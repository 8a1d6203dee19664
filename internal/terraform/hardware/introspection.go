package hardware

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
)

// introspectionSource is the data source of openshift-metal3/terraform-provider-ironic.
type introspectionSource struct{ backend.Reader }

type introspectionModel struct {
	capacity
	UUID       string              `tfsdk:"uuid"`
	ID         string              `tfsdk:"id"`
	Finished   bool                `tfsdk:"finished"`
	State      string              `tfsdk:"state"`
	Error      string              `tfsdk:"error"`
	StartedAt  string              `tfsdk:"started_at"`
	FinishedAt string              `tfsdk:"finished_at"`
	Interfaces []map[string]string `tfsdk:"interfaces"`
}

func (*introspectionSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_introspection"
}

func (*introspectionSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Reads a node's last inspection, for configurations that were written for openshift-metal3/terraform-provider-ironic. " +
			"In new configurations, use `ironic_inventory`.\n\nThe data comes from Ironic's own inventory, even if `microversion` is pinned below 1.81. " +
			"The provider asks the service in its `inspector` argument only if Ironic has no inventory of the node, or is older than API 1.81.\n\n" +
			"An inspection that is running or has failed shows in `state`. Reading a node that has never been inspected is an error.",
		Attributes: withCapacity(attributes{
			"uuid":     schema.StringAttribute{Required: true, MarkdownDescription: "The node's UUID or name.", Validators: identity.NamesNode},
			"id":       text("The node's UUID."),
			"finished": truth("Whether the inspection has ended, in success or in failure."),
			"state":    text("The state of the inspection: `starting`, `waiting`, `finished` or `error`. A separate inspector has a few more states, such as `processing`."),
			"error":    text("Why the inspection failed. Empty if it has not failed."),
			"started_at": text("When the inspection began, in UTC without a time zone, such as `2026-01-02T15:04:05`. " +
				"Empty once the inspection has ended, because Ironic then forgets the start time."),
			"finished_at": text("When the inspection ended, in the format of `started_at`. Empty until then."),
			"interfaces": schema.ListAttribute{
				Computed: true, ElementType: types.MapType{ElemType: types.StringType},
				MarkdownDescription: "The network interfaces, sorted by name. Each interface has the keys `name`, `mac` and `ip`. " +
					"`ip` is the IPv4 address, or else the IPv6 address, or else empty.",
			},
		}),
	}
}

func (s *introspectionSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var ident string
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("uuid"), &ident)...)
	if resp.Diagnostics.HasError() {
		return
	}
	err := withIronic(ctx, s.Backend, defaultTimeout, func(ctx context.Context, client *ironic.Client) error {
		node, err := findNode(ctx, client, ident)
		if err != nil {
			return err
		}
		found, err := introspect(ctx, client, s.Inspector, node)
		if err != nil {
			return explain(node, err)
		}
		resp.Diagnostics.Append(resp.State.Set(ctx, translate(ident, node.UUID, found))...)
		return nil
	})
	if err != nil {
		resp.Diagnostics.AddError("Node "+ident+": its introspection cannot be read", err.Error())
	}
}

func translate(ident, uuid string, found *ironic.Introspection) introspectionModel {
	hardware := readFacts(found.Inventory.Hardware)
	m := introspectionModel{
		capacity: hardware.capacity, UUID: ident, ID: uuid,
		Finished: found.Finished, State: found.State, Error: found.Error,
		StartedAt: zoneless(found.StartedAt), FinishedAt: zoneless(found.FinishedAt),
		Interfaces: []map[string]string{},
	}
	for _, nic := range hardware.Interfaces {
		// The inspector's own list leaves out what has no link address, too.
		if !nic.MACAddress.IsNull() {
			m.Interfaces = append(m.Interfaces, map[string]string{
				"name": nic.Name.ValueString(), "mac": nic.MACAddress.ValueString(),
				"ip": cmp.Or(nic.IPv4Address.ValueString(), nic.IPv6Address.ValueString()),
			})
		}
	}
	return m
}

// zoneless takes Ironic's times, which have a zone, and the inspector's, which do not.
func zoneless(text string) string {
	const layout = "2006-01-02T15:04:05"
	for _, given := range []string{time.RFC3339, layout} {
		if parsed, err := time.Parse(given, text); err == nil {
			return parsed.UTC().Format(layout)
		}
	}
	return text
}
