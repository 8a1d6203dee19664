package offline

import (
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Block returns the text of a block.
func Block(header string, lines ...string) string {
	return header + " {\n" + strings.Join(lines, "\n") + "\n}\n"
}

func (w *Workspace) parse(texts ...string) *hclsyntax.Body {
	w.t.Helper()
	file, diags := hclsyntax.ParseConfig([]byte(strings.Join(texts, "\n")+"\n"), "main.tf", hcl.InitialPos)
	require.False(w.t, diags.HasErrors(), "%v", diags)
	return file.Body.(*hclsyntax.Body)
}

func (w *Workspace) newScope() *hcl.EvalContext {
	scope := &hcl.EvalContext{
		Variables: map[string]cty.Value{"unknown": cty.DynamicVal},
		Functions: map[string]function.Function{
			"format": stdlib.FormatFunc, "jsonencode": stdlib.JSONEncodeFunc, "lower": stdlib.LowerFunc, "upper": stdlib.UpperFunc,
			"merge": stdlib.MergeFunc, "range": stdlib.RangeFunc,
			"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
			"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
			"toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		},
	}
	for name, definition := range w.schemas.Functions {
		scope.Functions["provider::ironic::"+name] = w.function(name, definition)
	}
	return scope
}

// publish lets later blocks refer to kind.name.
func publish(scope *hcl.EvalContext, kind, name string, value cty.Value) {
	siblings := map[string]cty.Value{}
	if earlier, exists := scope.Variables[kind]; exists {
		siblings = earlier.AsValueMap()
	}
	siblings[name] = value
	scope.Variables[kind] = cty.ObjectVal(siblings)
}

func (w *Workspace) function(name string, definition *tfprotov6.Function) function.Function {
	result := w.typeOf(definition.Return.Type)
	spec := &function.Spec{Type: function.StaticReturnType(result)}
	for _, parameter := range definition.Parameters {
		spec.Params = append(spec.Params, function.Parameter{Name: parameter.Name, Type: w.typeOf(parameter.Type), AllowNull: parameter.AllowNullValue})
	}
	spec.Impl = func(arguments []cty.Value, _ cty.Type) (cty.Value, error) {
		request := &tfprotov6.CallFunctionRequest{Name: name}
		for i, argument := range arguments {
			if !argument.IsWhollyKnown() {
				return cty.UnknownVal(result), nil
			}
			request.Arguments = append(request.Arguments, w.send(argument, spec.Params[i].Type))
		}
		response := call(w, w.server.CallFunction, request)
		if response.Error != nil {
			return cty.NilVal, errors.New(response.Error.Text)
		}
		return w.receive(response.Result, result), nil
	}
	return function.New(spec)
}

// Eval returns the value of an expression, which may call the provider's functions.
func (w *Workspace) Eval(expression string) (any, error) {
	w.t.Helper()
	value, diags := w.parse("value = " + expression).Attributes["value"].Expr.Value(w.newScope())
	if diags.HasErrors() {
		return nil, diags
	}
	return plain(value), nil
}

func (w *Workspace) evaluate(attribute *hclsyntax.Attribute, scope *hcl.EvalContext) cty.Value {
	w.t.Helper()
	value, diags := attribute.Expr.Value(scope)
	require.False(w.t, diags.HasErrors(), "%v", diags)
	return value
}

// decode returns a block's arguments as a value of its schema. What Terraform itself would refuse fails the test.
func (w *Workspace) decode(body *hclsyntax.Body, schema *tfprotov6.Schema, scope *hcl.EvalContext) cty.Value {
	w.t.Helper()
	require.Empty(w.t, body.Blocks, "nested blocks need the real CLI")
	kind := w.configType(schema.Block.Attributes)
	arguments := map[string]cty.Value{}
	for name, attribute := range body.Attributes {
		if name != "count" {
			require.True(w.t, kind.HasAttribute(name), "there is no argument %q", name)
			arguments[name] = w.evaluate(attribute, scope)
		}
	}
	value, err := convert.Convert(cty.ObjectVal(arguments), kind)
	require.NoError(w.t, err)
	return value
}

// configType is the type of a configuration, which may leave out what is not required.
func (w *Workspace) configType(attributes []*tfprotov6.SchemaAttribute) cty.Type {
	kinds := map[string]cty.Type{}
	var optional []string
	for _, attribute := range attributes {
		if !attribute.Required {
			optional = append(optional, attribute.Name)
		}
		if attribute.NestedType == nil {
			kinds[attribute.Name] = w.typeOf(attribute.Type)
			continue
		}
		kind := w.configType(attribute.NestedType.Attributes)
		switch attribute.NestedType.Nesting {
		case tfprotov6.SchemaObjectNestingModeList:
			kind = cty.List(kind)
		case tfprotov6.SchemaObjectNestingModeSet:
			kind = cty.Set(kind)
		case tfprotov6.SchemaObjectNestingModeMap:
			kind = cty.Map(kind)
		}
		kinds[attribute.Name] = kind
	}
	return cty.ObjectWithOptionalAttrs(kinds, optional)
}
