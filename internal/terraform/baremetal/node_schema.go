package baremetal

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// DefaultAttempts is the default of max_attempts.
const DefaultAttempts = 3

const freeForm = " Takes an object or JSON text. The provider manages only the keys that you set."

func maxAttempts(description string) schema.Int64Attribute {
	return schema.Int64Attribute{
		CustomType: values.WholeNumber, Optional: true, Computed: true, Default: int64default.StaticInt64(DefaultAttempts),
		Validators: []validator.Int64{int64validator.Between(1, 100)}, MarkdownDescription: description + " From 1 to 100; 3 by default.",
	}
}

var (
	namePattern = regexp.MustCompile(`^[A-Za-z0-9._~-]{1,255}$`)
	// NameValidators check a name as Ironic does.
	NameValidators = values.Check(checkName)
)

func checkName(name string) error {
	name = strings.TrimSpace(name)
	switch name {
	case ".", "..", "detail", "validate", "maintenance", "management", "states", "ports", "portgroups", "vendor_passthru",
		"vifs", "volume", "traits", "bios", "allocation", "history", "inventory":
		return fmt.Errorf("the name %q is reserved in Ironic's API", name)
	}
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q is not allowed: it takes up to 255 letters, digits and - . _ ~", name)
	}
	if _, err := values.ParseUUID(name); err == nil {
		return errors.New("a name must not look like a UUID")
	}
	return nil
}

// TraitValidators check a trait as Ironic does.
var TraitValidators = values.Matching(`^(?i)[A-Z][A-Z0-9]*_[A-Z0-9_]{1,240}$`, "a standard trait, or CUSTOM_ and then letters, digits and _")

// Schema describes the resource.
func (*Node) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	secretValidators := []validator.Map{mapvalidator.ValueStringsAre(values.Check(values.NotTheMask)...)}
	attributes := map[string]schema.Attribute{
		"name": schema.StringAttribute{
			Required: true, Validators: NameValidators, MarkdownDescription: "The node's name, unique in Ironic.",
		},
		"driver": schema.StringAttribute{
			Required: true, Validators: values.Matching(`^\S+$`, "the name of a hardware type, such as \"ipmi\""),
			MarkdownDescription: "The hardware type, such as `ipmi` or `redfish`.",
		},
		"description":     attribute.Text("A description of the node.", stringvalidator.UTF8LengthAtMost(4096)),
		"resource_class":  attribute.Text("The node's resource class, by which allocations and roles select nodes.", stringvalidator.UTF8LengthAtMost(80)),
		"owner":           attribute.Text("The project that owns the node."),
		"lessee":          attribute.Text("The project that leases the node."),
		"shard":           attribute.Text("The node's shard."),
		"conductor_group": attribute.Text("The group of conductors that manage the node.", values.Matching(`^[\w.-]*$`, "letters, digits and - . _")...),
		"parent_node":     attribute.Text("The UUID of the parent node, such as the server that holds a DPU. Needs Ironic API 1.83.", values.BlankOr(values.Parses(values.ParseUUID))...),

		"network_data": attribute.Object("The network configuration of Ironic's ramdisk, for a network without DHCP. "+
			"Takes an object or JSON text, in the format of OpenStack's `network_data.json`.", declared.NoNetplan),
		"driver_info": attribute.Object("The driver's settings, such as the BMC's address and user name. Put passwords in `driver_secrets`."+freeForm, noSecrets, values.NoMasks),
		"properties":  attribute.Object("The hardware's properties, such as `root_device`." + freeForm),
		"extra":       attribute.Object("Your own metadata for the node."+freeForm, NoMarkers),
		"driver_secrets": schema.MapAttribute{
			Optional: true, Sensitive: true, ElementType: types.StringType, Validators: secretValidators,
			MarkdownDescription: "The secret entries of `driver_info`, such as `ipmi_password`. The values are stored in the Terraform state.",
		},
		"driver_secrets_wo": schema.MapAttribute{
			Optional: true, Sensitive: true, WriteOnly: true, ElementType: types.StringType,
			Validators: append(secretValidators, mapvalidator.ConflictsWith(path.MatchRoot("driver_secrets"))),
			MarkdownDescription: "Like `driver_secrets`, but write-only: the values are never stored in the Terraform state. " +
				"A changed value is sent when you change `driver_secrets_wo_version`.",
		},
		"driver_secrets_wo_version": schema.Int64Attribute{
			CustomType: values.WholeNumber, Optional: true, Validators: []validator.Int64{int64validator.AlsoRequires(path.MatchRoot("driver_secrets_wo"))},
			MarkdownDescription: "Change this number to send `driver_secrets_wo` to Ironic again.",
		},
		"traits": schema.SetAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: "The node's traits, 50 at most. " +
				"If this is set, the provider removes every other trait from the node.",
			Validators: []validator.Set{setvalidator.SizeAtMost(50), setvalidator.ValueStringsAre(TraitValidators...)},
		},
		"ports": schema.ListNestedAttribute{
			Optional: true, MarkdownDescription: "The node's network ports. The provider leaves alone any port that inspection or someone else adds.",
			Validators:   []validator.List{listvalidator.SizeAtMost(256), listvalidator.NoNullValues()},
			NestedObject: schema.NestedAttributeObject{Attributes: portAttributes()},
		},

		"raid": schema.DynamicAttribute{
			Optional: true, Validators: values.ParsesDocument(ParseRAID),
			MarkdownDescription: "The target RAID configuration, as `{ logical_disks = [...] }` or as JSON text. " +
				"**A change erases disks:** Ironic deletes all logical disks, and then creates the listed ones. An empty list deletes all logical disks, and creates none. " +
				"A change to `is_root_volume` alone is not applied until something else in `raid` changes.",
		},
		"bios_settings": schema.DynamicAttribute{
			Optional: true, Validators: values.ParsesDocument(shape.ParseBIOS),
			MarkdownDescription: "[BIOS settings](../guides/firmware.md#bios-settings), as `{ Name = \"value\" }` or as a list of `{ name, value }`. " +
				"**On a node that holds no instance, a change or drift is applied by cleaning, which erases disks.** On a node that runs an instance, a change needs `allow_service`.",
		},
		"firmware": attribute.Firmware("The [firmware](../guides/firmware.md#firmware-versions) that each component should have, keyed by component, such as `bios` or `bmc`. " +
			"A component is flashed only if Ironic reports a different version. " +
			"**On a node that holds no instance, the flash is done by cleaning, which erases disks.** On a node that runs an instance, a flash needs `allow_service`. " +
			"Needs Ironic API 1.86."),
		"allow_service": attribute.Flag("Allow servicing, which changes `firmware` and `bios_settings` on a node that runs an instance. " +
			"Servicing restarts the machine, and keeps its disks. Servicing also [recovers a node from `service failed`](../guides/firmware.md#when-a-flash-fails). " +
			"Needs Ironic API 1.87."),

		"target_state": attribute.Choice("The provision state to move the node to: `available` (the default), `manageable` or `enroll`. "+
			"**Ironic cleans a node on its way to `available`, which erases its disks.**",
			"available", "manageable", "enroll"),
		"on_failure": attribute.Choice("How a [failure of the machine](../guides/recovery.md#failures-and-retries) is reported. `error` (the default) fails the apply. "+
			"`warn` only warns, so that one broken machine does not block the resources that depend on a group of nodes. The next apply retries the node.", "error", "warn"),
		"max_attempts": maxAttempts("How many times one apply tries to verify, inspect, clean, service or undeploy the node, or to switch its power. " +
			"Each of these has its own count."),
		"inspect": attribute.OffByDefault("Inspect the hardware once, the next time that the node is in `manageable`."),
		"allow_undeploy": attribute.OffByDefault("Allow a destroy, or `target_state = \"manageable\"`, to undeploy a running instance, which erases disks. " +
			"For a destroy, first set this in a separate apply."),
		"release_trigger": attribute.Text("Change this value to release the node from [quarantine](../guides/recovery.md#quarantine). " +
			"The release cleans the node, which erases its disks."),
		"target_power_state": attribute.Text("The power state to keep the node in: `power on` or `power off`. If unset, the provider leaves the power alone.",
			values.OneOf("power on", "power off")...),
		"maintenance": attribute.Flag("`true` puts the node into maintenance once the node has reached `target_state`. `false` ends any maintenance. " +
			"If unset, the provider leaves an operator's maintenance alone."),
		"maintenance_reason": attribute.Text("The reason for `maintenance = true`.", stringvalidator.AlsoRequires(path.MatchRoot("maintenance"))),
		"automated_clean":    attribute.Flag("Whether Ironic cleans the node on its way to `available`. If unset, the conductor's setting applies."),
		"protected":          attribute.Flag("Have Ironic refuse to undeploy, rebuild or delete the node. The protection takes effect once the node is `active`."),
		"retired":            attribute.Flag("Retire the node: once the node holds no instance, it stays in `manageable` and does not become `available`."),
		"disable_power_off": attribute.Flag("Have Ironic reboot the machine instead of powering it off. Use this for a BMC that works only while the machine is on. " +
			"Needs Ironic API 1.95."),

		"firmware_versions": schema.MapAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "The firmware version of each component, as Ironic last read it from the BMC. Null unless `firmware` is set. " +
				"To read the versions without flashing anything, set `firmware = {}`.",
		},
		"id":                attribute.Observed("The node's UUID."),
		"provision_state":   attribute.Observed("The node's provision state."),
		"power_state":       attribute.Observed("The node's power state."),
		"last_error":        attribute.Observed("The last error that Ironic has recorded for the node. A healthy node can still show an old error."),
		"fault":             attribute.Observed("Why Ironic itself put the node into maintenance."),
		"instance_uuid":     attribute.Observed("The UUID of the instance or allocation that has reserved the node."),
		"quarantine_reason": attribute.Observed("Why the node is quarantined. Null if the node is not quarantined."),
		"provision_route": schema.ListAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "The provision states that the node passes through if nothing fails, as planned for the latest change. Empty if that change did not move the node.",
		},
		"timeouts": attribute.Timeouts(ctx),
	}
	for field := range new(nodeModel).textFields() {
		if provision.IsInterface(field) {
			attributes[field] = schema.StringAttribute{
				Optional: true, Computed: true, Validators: values.Matching(`^\S+$`, "the name of an interface"),
				MarkdownDescription: fmt.Sprintf("The node's %s interface. If unset, Ironic chooses the interface.", strings.TrimSuffix(field, "_interface")),
			}
		}
	}
	resp.Schema = schema.Schema{
		Version: 1,
		MarkdownDescription: "Enrolls a bare-metal machine in Ironic, and takes its node as far as `available`. " +
			"The resource recovers the node from failed states, and the plan warns before any step that erases disks. " +
			"See [States and recovery](../guides/recovery.md#ironic_node).",
		Attributes: permit.AddAttributes(lifecycle.AddAttributes(attributes)),
	}
}

func portAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"address": schema.StringAttribute{
			Required: true, Validators: values.Parses(values.ParseMAC), MarkdownDescription: "The port's MAC address, in any usual notation.",
		},
		"pxe_enabled":      attribute.Flag("Whether the node boots from this port. Ironic's default is `true`."),
		"physical_network": attribute.Text("The physical network that the port is wired to.", stringvalidator.UTF8LengthBetween(1, 64)),
		"local_link_connection": schema.MapAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: "The switch port that this port is wired to, with the keys `switch_id`, `port_id` and `switch_info`.",
		},
	}
}

func noSecrets(driverInfo declared.Object) error {
	if keys := declared.SecretKeys(driverInfo); len(keys) > 0 {
		return fmt.Errorf("%q looks like a secret, and would show in every plan: move it to driver_secrets or driver_secrets_wo", keys[0])
	}
	return nil
}

// NoMarkers keeps the provider's own keys out of a user's extra.
func NoMarkers(extra declared.Object) error {
	for _, key := range declared.Keys(extra) {
		if strings.HasPrefix(key, marker.Prefix) {
			return fmt.Errorf("the key %q is the provider's own: use a key that does not begin with %s", key, marker.Prefix)
		}
	}
	return nil
}

// ValidateConfig checks what spans attributes.
func (*Node) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := values.Decode[nodeModel](ctx, req.Config.Schema, req.Config.Raw, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	for key := range values.Object(ctx, config.DriverInfo) {
		if config.DriverSecrets.Elements()[key] != nil || config.DriverSecretsWO.Elements()[key] != nil {
			resp.Diagnostics.AddAttributeError(path.Root("driver_info"), "Invalid driver_info",
				fmt.Sprintf("%q is set both in driver_info and in driver_secrets or driver_secrets_wo. Remove one of the two.", key))
		}
	}
	if values.Known(ctx, config.Firmware) && len(attribute.ReadFirmware(config.Firmware)) < len(config.Firmware.Elements()) {
		resp.Diagnostics.AddAttributeError(path.Root("firmware"), "Invalid firmware", "Two keys of firmware name the same component, and differ only in letter case or spaces. "+
			"Remove one of them.")
	}
	if config.DisablePowerOff.ValueBool() && values.Keyword(config.TargetPowerState) == "power off" {
		resp.Diagnostics.AddAttributeError(path.Root("target_power_state"), "Invalid target_power_state", "Ironic never switches off a node that has disable_power_off. "+
			"Remove either disable_power_off or target_power_state = \"power off\".")
	}
	seen := map[string]bool{}
	for i, port := range config.ports() {
		mac := values.MAC(port.Address.ValueString())
		if mac != "" && seen[mac] {
			resp.Diagnostics.AddAttributeError(path.Root("ports").AtListIndex(i).AtName("address"), "Invalid ports",
				fmt.Sprintf("The MAC %s is listed twice: give each port once.", mac))
		}
		seen[mac] = true
	}
	wanted := config.hardware(ctx)
	for _, need := range []struct {
		attribute, kind string
		wanted          bool
	}{
		{"inspect", "inspect", config.Inspect.ValueBool()},
		{"raid", "raid", wanted.RAID != ""},
		{"bios_settings", "bios", len(wanted.BIOS) > 0},
		{"firmware", "firmware", len(config.Firmware.Elements()) > 0},
	} {
		if field := need.kind + "_interface"; need.wanted && values.Keyword(*config.textFields()[field]) == "no-"+need.kind {
			resp.Diagnostics.AddAttributeError(path.Root(need.attribute), "Invalid "+need.attribute,
				fmt.Sprintf("This setting cannot work with %s = \"no-%s\": choose another interface, or remove %s.", field, need.kind, need.attribute))
		}
	}
}
