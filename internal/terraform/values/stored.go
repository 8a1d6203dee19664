package values

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// Stored reads a state of another schema. A dynamic attribute is stored as its value and its type.
func Stored(raw *tfprotov6.RawState, diags *diag.Diagnostics) (attributes declared.Object) {
	decoder := json.NewDecoder(bytes.NewReader(raw.JSON))
	decoder.UseNumber()
	if err := decoder.Decode(&attributes); err != nil {
		diags.AddError("Cannot read the old state", "First apply the configuration once with the earlier provider, and Terraform 0.12 or later. "+
			"The state's format is not understood: "+err.Error())
	}
	for name, value := range attributes {
		object, _ := value.(declared.Object)
		content, hasValue := object["value"]
		if _, isComposite := object["type"].([]any); hasValue && len(object) == 2 && (isComposite || object["type"] == "string") {
			attributes[name] = content
		}
	}
	return attributes
}

// Null returns the null value of a state's schema.
func Null(ctx context.Context, state tfsdk.State) tftypes.Value {
	return tftypes.NewValue(state.Schema.Type().TerraformType(ctx), nil)
}
