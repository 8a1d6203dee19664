package attribute

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Firmware is a map of images by component.
func Firmware(description string) schema.MapNestedAttribute {
	return schema.MapNestedAttribute{
		Optional: true, MarkdownDescription: description,
		Validators: []validator.Map{mapvalidator.SizeAtMost(64), mapvalidator.NoNullValues(), mapvalidator.KeysAre(values.Matching(`^\S+$`, "a component, such as bios or bmc")...)},
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"version": RequiredText("The version that the BMC reports once the image is flashed. Put the version in quotes, or Terraform reads `2.10` as `2.1`.", values.Matching(`\S`, "a version that is not blank")...),
			"url":     RequiredText("The URL from which the BMC or Ironic downloads the firmware image.", values.Matching(`^(?i)[a-z]+://\S+$`, "a URL, such as http://images.example.org/bios.bin")...),
		}},
	}
}

// ReadFirmware is nil for a null attribute, and leaves out what is not known yet.
func ReadFirmware(value types.Map) map[string]hardware.Image {
	if value.IsNull() {
		return nil
	}
	images := map[string]hardware.Image{}
	for key, entry := range value.Elements() {
		// What follows "nic:" is the BMC's own id, whose letter case counts.
		kind, id, hasID := strings.Cut(strings.TrimSpace(key), ":")
		component := strings.ToLower(kind)
		if hasID {
			component += ":" + id
		}
		if image := (hardware.Image{Version: field(entry, "version"), URL: field(entry, "url")}); image.Version != "" && image.URL != "" {
			images[component] = image
		}
	}
	return images
}

func field(object attr.Value, name string) string {
	text, _ := object.(types.Object).Attributes()[name].(types.String)
	return strings.TrimSpace(text.ValueString())
}

// VIFs is a list of Neutron ports.
func VIFs() schema.ListNestedAttribute {
	return schema.ListNestedAttribute{
		Optional: true, Validators: []validator.List{listvalidator.SizeAtMost(64), listvalidator.NoNullValues()},
		MarkdownDescription: "The [Neutron ports](../guides/openstack.md#neutron-ports) to attach to the node before every deploy attempt. " +
			"A node whose `network_interface` is `neutron` or `flat` needs at least one port. " +
			"A change attaches and detaches ports while the instance runs, and does not reinstall the machine.",
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"id":   RequiredText("The Neutron port's UUID.", values.Parses(values.ParseUUID)...),
			"port": Text("The MAC address of the node's port or port group to attach the Neutron port to. If unset, Ironic chooses.", values.BlankOr(values.Parses(values.ParseMAC))...),
		}},
	}
}

// ReadVIF has no ID while that is not known.
func ReadVIF(entry attr.Value) marker.VIF {
	return marker.VIF{ID: values.UUID(field(entry, "id")), Port: values.MAC(field(entry, "port"))}
}

// ReadVIFs returns them by id. An unknown list counts as one VIF that is not known.
func ReadVIFs(value types.List) (vifs []marker.VIF) {
	if value.IsUnknown() {
		return []marker.VIF{{}}
	}
	for _, entry := range value.Elements() {
		vifs = append(vifs, ReadVIF(entry))
	}
	slices.SortFunc(vifs, func(a, b marker.VIF) int { return cmp.Compare(a.ID, b.ID) })
	return vifs
}

// CheckVIFs refuses a Neutron port that is given twice. It notes the ids in seen.
func CheckVIFs(vifs []marker.VIF, seen map[string]bool) error {
	for _, vif := range vifs {
		if vif.ID != "" && seen[vif.ID] {
			return fmt.Errorf("the Neutron port %s is given twice, and can be attached only once", vif.ID)
		}
		seen[vif.ID] = true
	}
	return nil
}
