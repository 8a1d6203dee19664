package values

import (
	"context"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// These take the place of the framework's Get and Set, and of Value.Equal, where a plan calls them for each of many resources.
// The framework reads a model's tags anew for each value, with a regular expression for each.

// Schema is that of a configuration, a plan or a state.
type Schema interface{ Type() attr.Type }

// layout ties the fields of a model, which must all be attr.Values, to the attributes of its one schema.
type layout struct {
	kind   tftypes.Object
	fields []modelField
}

type modelField struct {
	name  string
	index []int
	kind  attr.Type
}

// layouts are by the type of their model.
var layouts sync.Map

func layoutOf[Model any](ctx context.Context, schema Schema) layout {
	model := reflect.TypeFor[Model]()
	if known, found := layouts.Load(model); found {
		return known.(layout)
	}
	object := schema.Type().(attr.TypeWithAttributeTypes)
	l, kinds := layout{kind: object.TerraformType(ctx).(tftypes.Object)}, object.AttributeTypes()
	for _, field := range reflect.VisibleFields(model) {
		if name := field.Tag.Get("tfsdk"); name != "" {
			l.fields = append(l.fields, modelField{name, field.Index, kinds[name]})
		}
	}
	layouts.Store(model, l)
	return l
}

// Decode returns the model of a configuration, a plan or a state. It is nil for a null one.
func Decode[Model any](ctx context.Context, schema Schema, raw tftypes.Value, diags *diag.Diagnostics) *Model {
	if raw.IsNull() {
		return nil
	}
	model, attributes := new(Model), Fields(raw)
	for _, field := range layoutOf[Model](ctx, schema).fields {
		value, err := field.kind.ValueFromTerraform(ctx, attributes[field.name])
		if err != nil {
			diags.AddError("Invalid "+field.name, "The value cannot be read: "+err.Error())
			continue
		}
		reflect.ValueOf(model).Elem().FieldByIndex(field.index).Set(reflect.ValueOf(value))
	}
	return model
}

// Encode is the reverse of Decode.
func Encode[Model any](ctx context.Context, schema Schema, model *Model, diags *diag.Diagnostics) tftypes.Value {
	l := layoutOf[Model](ctx, schema)
	attributes := make(map[string]tftypes.Value, len(l.fields))
	for _, field := range l.fields {
		// A zero value does not know its type.
		attributes[field.name] = tftypes.NewValue(l.kind.AttributeTypes[field.name], nil)
		if value := reflect.ValueOf(model).Elem().FieldByIndex(field.index).Interface().(attr.Value); !value.IsNull() {
			raw, err := value.ToTerraformValue(ctx)
			if err != nil {
				diags.AddError("Cannot store "+field.name, "This is a bug in the provider: "+err.Error())
				continue
			}
			attributes[field.name] = raw
		}
	}
	return tftypes.NewValue(l.kind, attributes)
}

// Unpack takes the place of an object's As. It leaves the model, a pointer, as it is for a null or unknown object.
func Unpack(object types.Object, model any) {
	unpack(object.Attributes(), reflect.ValueOf(model).Elem())
}

func unpack(attributes map[string]attr.Value, model reflect.Value) {
	for field, target := range model.Fields() {
		if field.Anonymous {
			unpack(attributes, target)
		} else if value := attributes[field.Tag.Get("tfsdk")]; value != nil {
			target.Set(reflect.ValueOf(value))
		}
	}
}

// Fields returns the attributes of an object, or the entries of a map. The caller must not change them.
func Fields(object tftypes.Value) (fields map[string]tftypes.Value) {
	if !object.IsNull() {
		_ = object.As(&fields) // nil for any other value
	}
	return fields
}

// Equal is Value.Equal, except that a set in another order differs.
func Equal(a, b tftypes.Value) bool {
	kind := a.Type()
	if kind == nil || b.Type() == nil || a.IsKnown() != b.IsKnown() || a.IsNull() != b.IsNull() {
		return kind == nil && b.Type() == nil
	}
	if _, isObject := kind.(tftypes.Object); isObject && a.IsKnown() && !a.IsNull() {
		// A dynamic attribute has the type of its value, so the attributes tell more than the objects' types.
		_, isAlike := b.Type().(tftypes.Object)
		return isAlike && maps.EqualFunc(Fields(a), Fields(b), Equal)
	}
	if !kind.Equal(b.Type()) {
		return false
	}
	switch kind.(type) {
	case tftypes.Map:
		return !a.IsKnown() || maps.EqualFunc(Fields(a), Fields(b), Equal)
	case tftypes.List, tftypes.Set, tftypes.Tuple:
		return !a.IsKnown() || slices.EqualFunc(as[[]tftypes.Value](a), as[[]tftypes.Value](b), Equal)
	}
	switch {
	case !a.IsKnown() || a.IsNull():
		return true
	case kind.Equal(tftypes.String):
		return as[string](a) == as[string](b)
	case kind.Equal(tftypes.Bool):
		return as[bool](a) == as[bool](b)
	case kind.Equal(tftypes.Number):
		return new(as[big.Float](a)).Cmp(new(as[big.Float](b))) == 0
	}
	return a.Equal(b)
}

// as is for a value whose type has been checked.
func as[T any](value tftypes.Value) (content T) {
	_ = value.As(&content)
	return content
}
