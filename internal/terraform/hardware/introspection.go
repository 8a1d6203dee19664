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
		MarkdownDescription: "A node's last inspection, for configurations written for openshift-metal3/terraform-provider-ironic. " +
			"New ones should use `ironic_inventory`.\n\n" +
			"It reads Ironic's own inventory, even if `microversion` is pinned below 1.81. Only if Ironic has none, or is older than that, " +
			"does it ask the provider's `inspector`. An inspection that is running or has failed shows in `state`; " +
			"a node that has never been inspected is an error.",
		Attributes: withCapacity(attributes{
			"uuid":     schema.StringAttribute{Required: true, MarkdownDescription: "The node's UUID or name.", Validators: identity.NamesNode},
			"id":       text("The node's UUID."),
			"finished": truth("Whether the inspection has ended, well or not."),
			"state":    text("`starting`, `waiting`, `finished` or `error`. An inspector has a few more, such as `processing`."),
			"error":    text("Why the inspection failed, or empty."),
			"started_at": text("When it began, in UTC without a zone, such as `2026-01-02T15:04:05`. " +
				"Ironic forgets this when an inspection ends, and then it is empty."),
			"finished_at": text("When it ended, in the same form, or empty."),
			"interfaces": schema.ListAttribute{
				Computed: true, ElementType: types.MapType{ElemType: types.StringType},
				MarkdownDescription: "The network interfaces, sorted by name. Each has the keys `name`, `mac` and `ip`: " +
					"the IPv4 address, else the IPv6 address, else empty.",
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
