package legacy

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/baremetal"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

var (
	nodeV1Interfaces = []string{
		"boot_interface", "console_interface", "deploy_interface", "inspect_interface", "management_interface", "network_interface",
		"power_interface", "raid_interface", "rescue_interface", "storage_interface", "vendor_interface",
	}
	// nodeV1Chosen are Ironic's to choose while they are unset or empty.
	nodeV1Chosen   = append([]string{"owner", "conductor_group"}, nodeV1Interfaces...)
	nodeV1Observed = []string{"provision_state", "power_state", "instance_uuid", "last_error"}
	// nodeV1NeverNull were empty text in the earlier provider, and expressions may count on that.
	nodeV1NeverNull = slices.Concat(nodeV1Chosen, nodeV1Observed)
)

var nodeV1Spelling = func() values.Spelling {
	spelling := values.Spelling{"ports": baremetal.NodeSpelling["ports"]}
	for _, name := range append([]string{"name", "driver", "target_power_state"}, nodeV1Chosen...) {
		spelling[name] = baremetal.NodeSpelling[name]
	}
	return spelling
}()

func (*nodeV1Resource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const trigger = " This happens on create, and whenever the argument changes to `true`."
	attributes := map[string]schema.Attribute{
		"name": attribute.Text("The node's name, unique in Ironic. Without a name, a failed create cannot be resumed.", values.BlankOr(baremetal.NameValidators)...),
		"driver_info": schema.MapAttribute{
			Optional: true, Sensitive: true, ElementType: types.StringType, MarkdownDescription: "The driver's settings, such as the BMC's address, user name and password.",
			Validators: []validator.Map{mapvalidator.ValueStringsAre(values.Check(values.NotTheMask)...)},
		},
		"properties":  attribute.TextMap("The hardware's properties. The provider manages only the keys that you set."),
		"root_device": attribute.TextMap("The root device hints."),
		"extra": schema.MapAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: "Your own metadata. The provider manages only the keys that you set.",
			Validators: []validator.Map{mapvalidator.KeysAre(values.Check(func(key string) error { return baremetal.NoMarkers(declared.Object{key: nil}) })...)},
		},
		"ports": schema.SetAttribute{
			Optional: true, ElementType: types.MapType{ElemType: types.StringType},
			MarkdownDescription: "The node's network ports. Each port has `address` and optional `pxe_enabled`. For a new port, `pxe_enabled` is `false` by default.",
		},
		"manage":    attribute.Flag("Make the node `manageable`. For a node in `deploy failed`, that erases disks." + trigger),
		"clean":     attribute.Flag("Make the node `manageable`, and apply `raid_config` and `bios_settings`, which erases disks." + trigger),
		"inspect":   attribute.Flag("Make the node `manageable`, and inspect the node unless it has been inspected before." + trigger),
		"available": attribute.Flag("Make the node `available`, which erases disks." + trigger),
		"raid_config": attribute.Text("The RAID configuration, as JSON text with Metal3's `hardwareRAIDVolumes` or `softwareRAIDVolumes`. Applied only with `clean = true`.",
			values.Parses(func(text string) (any, error) { return metal3RAID(text, false) })...),
		"bios_settings": attribute.Text("The BIOS settings, as a JSON list of objects with `name` and `value`. Applied only with `clean = true`.", values.Parses(func(text string) (any, error) {
			document, err := values.Parsed(text)
			if err != nil {
				return nil, err
			}
			return shape.ParseBIOS(document)
		})...),
		"target_power_state": attribute.Text("The power state to switch to, on create and whenever this argument changes: `power on`, `power off` or `soft power off`. "+
			"`rebooting` and `soft rebooting` are accepted too, but only power the node on.",
			values.BlankOr(values.OneOf(baremetal.PowerTargets...))...),
		"power_state_timeout": schema.Int64Attribute{CustomType: values.WholeNumber, Optional: true, MarkdownDescription: "Ignored. `timeouts` limits every wait."},
		"allow_undeploy": attribute.Flag("Allow a destroy, or `manage`, to undeploy a running instance, which erases disks. " +
			"For a destroy, first set this in a separate apply."),
	}
	shared := nodeSchema().Attributes
	for _, name := range slices.Concat([]string{"driver", "resource_class", "id", "provision_route", "incomplete", "claim_id", "timeouts"}, nodeV1Observed, permit.Names) {
		attributes[name] = shared[name]
	}
	for _, name := range nodeV1Chosen {
		attributes[name] = schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: shared[name].GetMarkdownDescription()}
	}
	resp.Schema = schema.Schema{Version: 1, MarkdownDescription: legacyDescription("ironic_node"), Attributes: attributes}
}

var legacyPort = shape.Object{Noun: "port", Fields: map[string]shape.Rule{
	"address": shape.Scalar("a MAC, such as \"52:54:00:aa:00:01\"", func(text string) any {
		if mac, err := values.ParseMAC(text); err == nil {
			return mac
		}
		return nil
	}),
	"pxe_enabled": shape.Flag,
}, Required: []string{"address"}}

// ValidateConfig checks the ports, and then all that ironic_node checks across attributes.
func (r *nodeV1Resource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := nodeV1(values.Attributes(req.Config.Raw))
	if _, err := legacyPort.ParseList(config.ports()); err != nil {
		resp.Diagnostics.AddAttributeError(path.Root("ports"), "Invalid ports", err.Error()+".")
		return
	}
	req.Config = tfsdk.Config(asNode(ctx, config.translate(nil, stay), &resp.Diagnostics))
	var checked resource.ValidateConfigResponse
	r.node.ValidateConfig(ctx, req, &checked)
	for _, found := range checked.Diagnostics {
		resp.Diagnostics.AddError(found.Summary(), found.Detail()) // its path is not one of this schema
	}
}
