// Package lifecycle is what all resources share between a plan and a destroy: the operation,
// the private data, and the keeping of a failed create's work.
//
// Terraform taints a resource whose create has failed, so the next apply calls Delete
// and then Create. That Delete gets nothing of the old object's private data, only that
// of the new object's plan. So:
//
//  1. Create always saves state, with Status.Incomplete set on an error.
//  2. Every plan stores an Intent, which reaches Delete and Update.
//  3. The remote object carries the token that Status.ClaimID holds. Create takes
//     over an unfinished object, and stamps a new token on it. If that write gets no answer, state holds both tokens.
//  4. Delete asks Operation.MayDestroy, which skips what carries another token, and keeps what the Create will resume.
package lifecycle

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Kept goes into the error of a failed create, and into the plans that follow it.
const Kept = "The work done so far is kept. Terraform calls the resource tainted and plans to replace it, but the next apply resumes the create instead. " +
	"The object keeps its UUID, and no finished step is repeated."

// Status is embedded in the model of every resource that resumes.
type Status struct {
	Incomplete types.Bool   `tfsdk:"incomplete"`
	ClaimID    types.String `tfsdk:"claim_id"`
}

// NewStatus returns the status to save after an operation.
func NewStatus(token string, incomplete bool) Status {
	return Status{Incomplete: types.BoolValue(incomplete), ClaimID: values.Text(token)}
}

// Imported reports whether no apply has followed an import yet.
func (s Status) Imported() bool { return s.ClaimID.IsNull() }

// Planned returns the status in the plan of an update.
func (s Status) Planned() Status {
	if s.ClaimID.ValueString() == "" || s.Incomplete.ValueBool() {
		return Status{Incomplete: types.BoolUnknown(), ClaimID: types.StringUnknown()}
	}
	return s
}

// AddAttributes adds the attributes of Status to a schema.
func AddAttributes(attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["incomplete"] = schema.BoolAttribute{
		Computed: true, MarkdownDescription: "`true` if the create has not finished. The next apply [resumes the create](../guides/resuming.md).",
	}
	attributes["claim_id"] = schema.StringAttribute{
		Computed: true, MarkdownDescription: "The token that [marks](../guides/resuming.md#markers) the remote object as this resource's. " +
			"The provider never changes or destroys an object that is marked with another token.",
	}
	return attributes
}

// Intent is what a plan means to happen. Its JSON form is kept in saved plans.
type Intent struct {
	// Resumes is set by the plan of a create that follows no live object: a new
	// resource, or a tainted one.
	Resumes bool `json:"resumes,omitempty"`
	// Keep is the identity that the create will take over, or empty if not known yet.
	Keep string `json:"keep,omitempty"`
	// Apply bounds Update, and Destroy bounds Delete.
	Apply   impact.Impact `json:"apply"`
	Destroy impact.Impact `json:"destroy"`
	// Protected hands deletion_protection on to the plan of a replacement, which gets no prior state.
	Protected bool `json:"protected,omitempty"`
}

// TaintNote goes into the error of a Delete that a taint caused.
func (i Intent) TaintNote() []string {
	if !i.Resumes {
		return nil
	}
	return []string{"Terraform hides a tainted object from the plan of its replacement, so that plan could not warn about destroying the object. " +
		"Run terraform untaint on the resource. If you do want to replace the object, then apply with -replace."}
}

// IntentKey is where every plan stores its Intent.
const IntentKey Key[Intent] = "intent"

// Gone removes an object that no longer exists from the state. Its Intent goes too: Terraform hands
// the private data on to the plan of the new create, which would take that for a replacement.
func Gone(ctx context.Context, resp *resource.ReadResponse) {
	resp.State.RemoveResource(ctx)
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, string(IntentKey), nil)...)
}
