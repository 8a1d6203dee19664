// Package virt holds the schemas, plans and diagnostics of the libvirt resources.
//
// Their models are the settings of package blueprint, which carry the attributes' names.
package virt

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Resources returns the libvirt resources.
func Resources() []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &poolResource{base{kind: "Pool"}} },
		func() resource.Resource { return &volumeResource{base{kind: "Volume"}} },
		func() resource.Resource { return &networkResource{base{kind: "Network"}} },
		func() resource.Resource { return &domainResource{base{kind: "Domain"}} },
	}
}

var _ = []interface {
	resource.ResourceWithModifyPlan
	resource.ResourceWithImportState
	resource.ResourceWithIdentity
}{&poolResource{}, &volumeResource{}, &networkResource{}, &domainResource{}}

// base is what the four resources share.
type base struct {
	backend.User
	// kind is how a summary begins.
	kind string
}

func (b *base) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_libvirt_" + strings.ToLower(b.kind)
}

func (*base) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"id": identityschema.StringAttribute{RequiredForImport: true, Description: "The UUID, or a volume's path."},
	}}
}

// ImportState takes "name", or "uri|name" for another hypervisor than the provider's.
func (*base) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	ident, diags := req.ID, &resp.Diagnostics
	if ident == "" {
		diags.Append(req.Identity.GetAttribute(ctx, path.Root("id"), &ident)...)
	}
	if uri, name, ok := strings.Cut(ident, "|"); ok && strings.Contains(uri, "://") {
		ident = name
		diags.Append(resp.State.SetAttribute(ctx, path.Root("uri"), strings.TrimSpace(uri))...)
	}
	ident = strings.TrimSpace(ident)
	if ident == "" {
		diags.AddError("Invalid import ID", "Give the name or the id of what to import.")
	}
	diags.Append(resp.State.SetAttribute(ctx, path.Root("id"), ident)...)
}

// newSchema adds the attributes that all four have, unless attributes has its own.
func newSchema(ctx context.Context, description string, attributes map[string]schema.Attribute) schema.Schema {
	for name, shared := range map[string]schema.Attribute{
		"name": attribute.RequiredText("The name in libvirt. A change replaces the resource.", values.Parses(blueprint.ParseName)...),
		"uri": attribute.Text("The hypervisor's [URI](../guides/libvirt-connections.md#uris). By default the provider's `libvirt_uri`. "+
			"A change replaces the resource, unless the provider finds the same object at the new URI.",
			values.BlankOr(values.Parses(libvirt.ParseURI))...),
		"id":       attribute.Observed("The object's UUID in libvirt."),
		"host_uri": attribute.Observed("The URI of the hypervisor that holds the object."),
		"timeouts": attribute.Timeouts(ctx),
	} {
		if attributes[name] == nil {
			attributes[name] = shared
		}
	}
	return schema.Schema{Version: 1, MarkdownDescription: description, Attributes: lifecycle.AddAttributes(attributes)}
}

// chosen is text that libvirt or the provider chooses if it is not set, and that then stays.
func chosen(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: description, Validators: validators}
}

func onByDefault(description string) schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, Computed: true, Default: booldefault.StaticBool(true), MarkdownDescription: description}
}

// ObjectList is an optional list of at most so many objects.
func ObjectList(description string, most int, attributes map[string]schema.Attribute) schema.ListNestedAttribute {
	return schema.ListNestedAttribute{
		Optional: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: attributes},
		Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.SizeAtMost(most)},
	}
}

// textList has at least one item.
func textList(description string, validators ...validator.String) schema.ListAttribute {
	return schema.ListAttribute{
		ElementType: types.StringType, MarkdownDescription: description,
		Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.SizeAtLeast(1), listvalidator.ValueStringsAre(validators...)},
	}
}

var bridgeName = values.Matching(`^[^\s/:]{1,15}$`, "the name of a network device, of at most 15 characters")
