package offline

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// call makes one call of the protocol.
func call[Request, Response any](w *Workspace, method func(context.Context, *Request) (*Response, error), request *Request) *Response {
	w.t.Helper()
	response, err := method(context.Background(), request)
	require.NoError(w.t, err)
	return response
}

func (w *Workspace) typeOf(kind tftypes.Type) cty.Type {
	converted, err := ctyjson.UnmarshalType(w.json(kind))
	require.NoError(w.t, err)
	return converted
}

func (w *Workspace) send(value cty.Value, kind cty.Type) *tfprotov6.DynamicValue {
	encoded, err := msgpack.Marshal(value, kind)
	require.NoError(w.t, err)
	return &tfprotov6.DynamicValue{MsgPack: encoded}
}

func (w *Workspace) receive(value *tfprotov6.DynamicValue, kind cty.Type) cty.Value {
	decoded, err := msgpack.Unmarshal(value.MsgPack, kind)
	require.NoError(w.t, err)
	return decoded
}

// Unknown stands in a result for a value that is known only after apply.
const Unknown = "(known after apply)"

// plain returns a value as encoding/json would decode it.
func plain(value cty.Value) any {
	kind := value.Type()
	switch {
	case !value.IsKnown():
		return Unknown
	case value.IsNull():
		return nil
	case kind == cty.String:
		return value.AsString()
	case kind == cty.Bool:
		return value.True()
	case kind == cty.Number:
		number, _ := value.AsBigFloat().Float64()
		return number
	case kind.IsObjectType(), kind.IsMapType():
		object := map[string]any{}
		for key, item := range value.AsValueMap() {
			object[key] = plain(item)
		}
		return object
	}
	list := []any{}
	for _, item := range value.AsValueSlice() {
		list = append(list, plain(item))
	}
	return list
}
