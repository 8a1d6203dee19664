package values

import (
	"context"
	"fmt"
	"math/big"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// WholeNumber is the CustomType of every Int64Attribute that a user can set. Its values are plain types.Int64.
// Without it the framework calls 1.5 "an error in the provider", before any validator runs.
var WholeNumber basetypes.Int64Typable = wholeNumber{}

type wholeNumber struct{ basetypes.Int64Type }

func (wholeNumber) Equal(other attr.Type) bool {
	_, isWhole := other.(basetypes.Int64Typable)
	return isWhole
}

// ValueFromTerraform leaves the error to Validate, which knows the attribute's name.
func (w wholeNumber) ValueFromTerraform(ctx context.Context, raw tftypes.Value) (attr.Value, error) {
	if checkWhole(raw) != nil {
		return basetypes.NewInt64Unknown(), nil //nolint:nilerr // see above
	}
	return w.Int64Type.ValueFromTerraform(ctx, raw)
}

func (wholeNumber) Validate(_ context.Context, raw tftypes.Value, at path.Path) (diags diag.Diagnostics) {
	Reject(&diags, at, checkWhole(raw))
	return diags
}

func checkWhole(raw tftypes.Value) error {
	var number big.Float
	if raw.IsKnown() && !raw.IsNull() && raw.As(&number) == nil {
		if _, accuracy := number.Int64(); !number.IsInt() || accuracy != big.Exact {
			return fmt.Errorf("%.10g is not a whole number of at most 18 digits", &number)
		}
	}
	return nil
}
