// Package permit shows a plan's impact in attributes, so that Terraform holds the apply to it.
//
// Terraform plans again during the apply, with the values that are known by then, and
// hands the provider nothing of the plan that was read. But it stops if a value that was
// known in that plan has changed. So each attribute is null while its harm cannot
// happen, and unknown only beside the warning. State always has null.
package permit

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
)

// Flags is embedded in the model of every resource that can harm a disk. Save its zero value in state.
type Flags struct {
	MayEraseDisks types.Bool `tfsdk:"may_erase_disks"`
	MayReinstall  types.Bool `tfsdk:"may_reinstall"`
	MayLoseData   types.Bool `tfsdk:"may_lose_data"`
}

// Names are the attributes of Flags.
var Names = []string{"may_erase_disks", "may_reinstall", "may_lose_data"}

// AddAttributes adds the attributes of Flags to a schema.
func AddAttributes(attributes map[string]schema.Attribute) map[string]schema.Attribute {
	for i, when := range []string{
		"may erase disks",
		"may overwrite a root disk",
		"may erase or overwrite disks that can hold data: the machine has run something, or the provider has never cleaned its disks",
	} {
		attributes[Names[i]] = schema.BoolAttribute{
			Computed: true, MarkdownDescription: "`(known after apply)` if the planned change " + when + ". Otherwise null. " +
				"For [checking a saved plan](../guides/pipelines.md#checking-a-plan-yourself).",
		}
	}
	return attributes
}

// Planned returns the flags of a plan with these impacts.
func Planned(impacts ...impact.Impact) Flags { return Flags{}.With(impacts...) }

// With adds the flags of more impacts.
func (f Flags) With(impacts ...impact.Impact) Flags {
	for _, each := range impacts {
		if each.Harm.Erases() {
			f.MayEraseDisks = types.BoolUnknown()
		}
		if each.Harm.Any(impact.Installs) {
			f.MayReinstall = types.BoolUnknown()
		}
		if each.LosesData() {
			f.MayLoseData = types.BoolUnknown()
		}
	}
	return f
}

// Attributes returns the flags for values.Put.
func (f Flags) Attributes() declared.Object {
	attributes := declared.Object{}
	for i, flag := range []types.Bool{f.MayEraseDisks, f.MayReinstall, f.MayLoseData} {
		attributes[Names[i]] = nil
		if flag.IsUnknown() {
			attributes[Names[i]] = declared.Unknown{}
		}
	}
	return attributes
}

// ForCreate returns the permit of a Create, which gets no private data. No create ends a live instance.
func (f Flags) ForCreate() (permit impact.Impact) {
	if f.MayEraseDisks.IsUnknown() {
		permit.Harm |= impact.Cleans | impact.Discards | impact.Overwrites
	}
	if f.MayReinstall.IsUnknown() {
		permit.Harm |= impact.Installs
	}
	return permit
}

// Warn adds a plan's warnings.
func Warn(diags *diag.Diagnostics, notices ...impact.Notice) {
	for _, notice := range notices {
		diags.AddWarning(notice.Summary, notice.Detail)
	}
}

// Protection is the attribute deletion_protection.
func Protection() schema.BoolAttribute {
	return schema.BoolAttribute{
		Optional: true,
		MarkdownDescription: "Make a destroy or a replacement of this resource fail before anything is touched, even with `-replace`. Off by default. " +
			"The protection does not stop a reinstall or any other update. To destroy the resource, first turn the protection off in a separate apply.",
	}
}

// RefuseProtected reports the destroy or replacement of a resource that has deletion_protection in its state.
// Call it in the plan, and in Delete too: the plan of a tainted resource's replacement does not see that state.
func RefuseProtected(diags *diag.Diagnostics, subject string) {
	diags.AddError(subject+" has deletion_protection",
		fmt.Sprintf("%s cannot be destroyed or replaced, and nothing was done to it. To keep it, take back the change that destroys or replaces it. "+
			"If you can afford to lose its data, set deletion_protection = false, and apply that change alone. Then destroy or replace it.", subject))
}
