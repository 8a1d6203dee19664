package legacy

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/baremetal"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func legacyExtra() baremetal.RecordField {
	return baremetal.RecordField{Attribute: attribute.TextMap("Your own metadata. The provider manages only the keys that you set."), Keyed: true}
}

func newPortV1() resource.Resource {
	r := baremetal.NewPort()
	r.Name, r.Description = r.Name+legacySuffix, legacyDescription("ironic_port")
	group := r.Fields["portgroup_uuid"]
	group.API = "portgroup_uuid"
	delete(r.Fields, "portgroup_uuid")
	delete(r.Fields, "is_smartnic")
	maps.Copy(r.Fields, baremetal.RecordFields{
		"port_group_uuid":  group,
		"is_smart_nic":     {Attribute: attribute.Flag("Whether the port is a smart NIC."), API: "is_smartnic", Unset: false},
		"pxe_enabled":      {Attribute: attribute.OffByDefault("Whether the node boots from this port. `false` by default.")},
		"physical_network": {Attribute: attribute.Text("The physical network that the port is wired to.")},
		"extra":            legacyExtra(),
	})
	return struct {
		*baremetal.Record
		upgrader
	}{r, upgradedRecord(r)}
}

func newAllocationV1() resource.Resource {
	r := baremetal.NewAllocation()
	r.Name, r.Description = r.Name+legacySuffix, legacyDescription("ironic_allocation")
	candidates := r.Fields["candidate_nodes"]
	list := candidates.Attribute.(schema.ListAttribute)
	list.MarkdownDescription = "The names or UUIDs of the nodes to pick from. If the list is unset or empty, Ironic may pick any node. " +
		"Removing the allocated node from the list replaces the allocation, which picks another node."
	candidates.Attribute = list
	r.Fields["candidate_nodes"] = candidates
	traits, lastError := r.Fields["traits"], r.Fields["last_error"]
	traits.Attribute = schema.ListAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: traits.GetMarkdownDescription(),
		Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(baremetal.TraitValidators...)},
	}
	lastError.Unset = ""
	maps.Copy(r.Fields, baremetal.RecordFields{"traits": traits, "last_error": lastError, "extra": legacyExtra()})
	r.EmptyAllowsAny = true
	return struct {
		*baremetal.Allocation
		upgrader
	}{r, upgradedRecord(&r.Record)}
}

func upgradedRecord(r *baremetal.Record) upgrader {
	return func(raw *tfprotov6.RawState, diags *diag.Diagnostics) declared.Object {
		old := legacyRecord(raw, diags)
		maps.Copy(old, r.Fields.ReadOnly(old))
		return old
	}
}

func movedRecord(raw *tfprotov6.RawState, diags *diag.Diagnostics) declared.Object {
	old := legacyRecord(raw, diags)
	old["portgroup_uuid"], old["is_smartnic"] = old["port_group_uuid"], old["is_smart_nic"]
	return old
}

// legacyRecord undoes the earlier provider's habit of storing an unset argument as an empty one.
func legacyRecord(raw *tfprotov6.RawState, diags *diag.Diagnostics) declared.Object {
	old := declared.WithoutBlanks(values.Stored(raw, diags))
	old["pxe_enabled"] = old["pxe_enabled"] == true
	if old["is_smart_nic"] == false {
		delete(old, "is_smart_nic")
	}
	return old
}
