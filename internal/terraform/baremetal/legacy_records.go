package baremetal

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

const legacySuffix = "_v1"

func legacyDescription(successor string) string {
	return "The earlier provider's name and arguments for `" + successor + "`, which a `moved` block leads to."
}

func legacyExtra() recordField {
	return recordField{Attribute: attribute.TextMap("Your own notes. Only the keys given here are managed."), keyed: true}
}

// NewPortV1 returns ironic_port_v1.
func NewPortV1() resource.Resource {
	r := NewPort().(*recordResource)
	r.name, r.description = r.name+legacySuffix, legacyDescription("ironic_port")
	group := r.fields["portgroup_uuid"]
	group.api = "portgroup_uuid"
	delete(r.fields, "portgroup_uuid")
	delete(r.fields, "is_smartnic")
	maps.Copy(r.fields, recordFields{
		"port_group_uuid":  group,
		"is_smart_nic":     {Attribute: attribute.Flag("Whether it is a smart NIC."), api: "is_smartnic", unset: false},
		"pxe_enabled":      {Attribute: attribute.OffByDefault("Whether the node boots from this port. `false` by default.")},
		"physical_network": {Attribute: attribute.Text("The physical network that the port is wired to.")},
		"extra":            legacyExtra(),
	})
	return r
}

// NewAllocationV1 returns ironic_allocation_v1.
func NewAllocationV1() resource.Resource {
	r := NewAllocation().(*allocationResource)
	r.name, r.description = r.name+legacySuffix, legacyDescription("ironic_allocation")
	candidates := r.fields["candidate_nodes"]
	list := candidates.Attribute.(schema.ListAttribute)
	list.MarkdownDescription = "The names or UUIDs of the nodes to pick from. Leaving out the present node picks another. An empty list allows any."
	candidates.Attribute = list
	r.fields["candidate_nodes"] = candidates
	traits, lastError := r.fields["traits"], r.fields["last_error"]
	traits.Attribute = schema.ListAttribute{
		Optional: true, ElementType: types.StringType, MarkdownDescription: traits.GetMarkdownDescription(),
		Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(traitValidators...)},
	}
	lastError.unset = ""
	maps.Copy(r.fields, recordFields{"traits": traits, "last_error": lastError, "extra": legacyExtra()})
	return r
}

// UpgradeState opens the earlier provider's state.
func (r *recordResource) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	if !strings.HasSuffix(r.name, legacySuffix) {
		return nil
	}
	return map[int64]resource.StateUpgrader{0: {
		StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			old := legacyRecord(req.RawState, &resp.Diagnostics)
			maps.Copy(old, r.fields.readOnly(old))
			resp.State.Raw = nothing(ctx, resp.State)
			resp.Diagnostics.Append(values.Put(ctx, &resp.State, old)...)
		},
	}}
}

// MoveState follows a moved block from the _v1 name.
func (r *recordResource) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{
		StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
			if req.SourceTypeName != "ironic"+r.name+legacySuffix {
				return
			}
			old := legacyRecord(req.SourceRawState, &resp.Diagnostics)
			old["portgroup_uuid"], old["is_smartnic"] = old["port_group_uuid"], old["is_smart_nic"]
			resp.Diagnostics.Append(values.Put(ctx, &resp.TargetState, old)...)
			identity.Set(ctx, resp.TargetIdentity, ironic.Record(old).Text("id"), &resp.Diagnostics)
		},
	}}
}

func legacyRecord(raw *tfprotov6.RawState, diags *diag.Diagnostics) declared.Object {
	old := withoutBlanks(storedAttributes(raw, diags))
	old["pxe_enabled"] = old["pxe_enabled"] == true
	if old["is_smart_nic"] == false {
		delete(old, "is_smart_nic")
	}
	return old
}

// withoutBlanks undoes the earlier provider's habit of storing an unset argument as an empty one.
func withoutBlanks(attributes declared.Object) declared.Object {
	kept := declared.Object{}
	for name, value := range attributes {
		if !isBlank(value) {
			kept[name] = value
		}
	}
	return kept
}
