package hardware

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/datasource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type inventorySource struct{ backend.Reader }

type inventoryModel struct {
	facts
	Node       types.String   `tfsdk:"node"`
	NodeUUID   types.String   `tfsdk:"node_uuid"`
	ID         types.String   `tfsdk:"id"`
	Inventory  types.Dynamic  `tfsdk:"inventory"`
	PluginData types.Dynamic  `tfsdk:"plugin_data"`
	Timeouts   timeouts.Value `tfsdk:"timeouts"`
}

func (*inventorySource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_inventory"
}

func (*inventorySource) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Reads the hardware that a node's last inspection found. Anything that the inspection did not report is null, or an empty list. " +
			"Needs Ironic API 1.81.\n\nReading a node that has no inventory is an error, unless the node's BMC, cleaning or inspection has failed. " +
			"Such a node gives a warning and null attributes, so that one dead machine does not stop the apply.",
		Attributes: withCapacity(attributes{
			"node": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The node's name or UUID. Set either `node` or `node_uuid`.", Validators: identity.NamesNode,
			},
			"node_uuid": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The node's UUID.",
				Validators: append(values.Parses(values.ParseUUID), stringvalidator.ExactlyOneOf(path.MatchRoot("node"))),
			},
			"id":          text("The node's UUID."),
			"cpu_model":   text("The CPU's model name."),
			"hostname":    text("The hostname that the machine had during the inspection."),
			"bmc_address": text("The BMC's IPv4 address, or else its IPv6 address."),
			"boot_mode":   text("How the machine booted: `uefi` or `bios`."),
			"system_vendor": schema.SingleNestedAttribute{Computed: true, MarkdownDescription: "The machine's manufacturer, model and serial number.", Attributes: attributes{
				"manufacturer":  text("The manufacturer's name."),
				"product_name":  text("The model."),
				"serial_number": text("The machine's serial number."),
			}},
			"interfaces": objects("The network interfaces, sorted by name.", attributes{
				"name":         text("The interface's name, such as `eth0`. The installed system may use another name."),
				"mac_address":  text("The MAC address, in lower case."),
				"ipv4_address": text("The IPv4 address that the interface had during the inspection."),
				"ipv6_address": text("The IPv6 address that the interface had during the inspection, without a zone."),
				"has_carrier":  truth("Whether the interface's link was up."),
			}),
			"disks": objects("The disks, sorted by name.", attributes{
				"name":       text("The device name, such as `/dev/sda`. The name can change between boots, so `serial`, `wwn` and `by_path` are safer root device hints."),
				"size_bytes": number("The size in bytes."),
				"rotational": truth("Whether the disk is a spinning disk."),
				"model":      text("The model."),
				"serial":     text("The serial number."),
				"wwn":        text("The World Wide Name."),
				"by_path":    text("The disk's link under `/dev/disk/by-path`."),
			}),
			"inventory":   schema.DynamicAttribute{Computed: true, MarkdownDescription: "The whole inventory, as Ironic stores it."},
			"plugin_data": schema.DynamicAttribute{Computed: true, MarkdownDescription: "The data that collectors and inspection hooks have added, as Ironic stores it."},
			"timeouts":    timeoutsAttribute(ctx),
		}),
	}
}

func (s *inventorySource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var m inventoryModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	limit, diags := m.Timeouts.Read(ctx, defaultTimeout)
	resp.Diagnostics.Append(diags...)
	if resp.Diagnostics.HasError() {
		return
	}
	ident := cmp.Or(m.Node.ValueString(), m.NodeUUID.ValueString())
	err := withIronic(ctx, s.Backend, limit, func(ctx context.Context, client *ironic.Client) error {
		if err := client.Require(inventoryFeature); err != nil {
			return err
		}
		node, err := findNode(ctx, client, ident)
		if err != nil {
			return err
		}
		found, err := client.Inventory(ctx, node.UUID)
		if errors.Is(err, ironic.ErrNoInventory) && hasFailed(node) {
			resp.Diagnostics.AddWarning("Node "+cmp.Or(node.Name, ident)+" has no inventory", explain(node, err).Error()+"\n\n"+
				"Until the node has an inventory, this data source's attributes are null, and its lists are empty.")
			m.ID, m.facts = types.StringValue(node.UUID), readFacts(nil)
			return nil
		} else if err != nil {
			return explain(node, err)
		}
		m.ID, m.facts = types.StringValue(node.UUID), readFacts(found.Hardware)
		m.Inventory, m.PluginData = values.Dynamic(ctx, found.Hardware), values.Dynamic(ctx, found.PluginData)
		return nil
	})
	if err != nil {
		resp.Diagnostics.AddError("Node "+ident+": its inventory cannot be read", err.Error())
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}
