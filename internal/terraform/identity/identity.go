// Package identity gives resources their identity, and imports them.
package identity

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// ByUUID is embedded by a resource whose identity is its UUID, and that is imported by that or by name.
type ByUUID struct{}

// IdentitySchema implements resource.ResourceWithIdentity.
func (ByUUID) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"id": identityschema.StringAttribute{RequiredForImport: true, Description: "The object's UUID."},
	}}
}

// ImportState implements resource.ResourceWithImportState.
func (ByUUID) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	ident := req.ID
	if ident == "" {
		resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root("id"), &ident)...)
	}
	ident = NameOrUUID(ident)
	if ident == "" {
		resp.Diagnostics.AddError("Invalid import ID", "Give the name or the UUID of what to import.")
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), ident)...)
}

// Set belongs in every Create, Read and Update: OpenTofu does not carry an identity over.
func Set(ctx context.Context, identity *tfsdk.ResourceIdentity, id string, diags *diag.Diagnostics) {
	if identity != nil {
		diags.Append(identity.SetAttribute(ctx, path.Root("id"), id)...)
	}
}

// NameOrUUID returns either as a server spells it.
func NameOrUUID(ident string) string {
	if id, err := values.ParseUUID(ident); err == nil {
		return id
	}
	return strings.TrimSpace(ident)
}

// NamesNode checks a node's name or UUID. Anything else, such as "" or "..", would make the path of another object.
var NamesNode = values.Matching(`^[\w.~-]*[\w~-][\w.~-]*$`, "the name or UUID of a node")
