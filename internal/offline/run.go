package offline

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/provider"
)

// run is one command.
type run struct {
	*Workspace
	result Result
	scope  *hcl.EvalContext
	// plans is false for a validation.
	plans bool
	// replace holds the addresses of -replace.
	replace []string
	// unplanned is the part of the state that no block has claimed yet.
	unplanned map[string]*Instance
	// movedFrom is the old address, by the new.
	movedFrom map[string]string
}

// Validate is `terraform validate`.
func (w *Workspace) Validate(blocks ...string) Result {
	w.t.Helper()
	return (&run{Workspace: w}).walk(blocks)
}

// Plan is `terraform plan -refresh=false`. It upgrades the state, follows `moved` blocks, and destroys what no block names.
func (w *Workspace) Plan(blocks ...string) Result {
	w.t.Helper()
	return (&run{Workspace: w, plans: true}).walk(blocks)
}

// PlanReplacing is Plan with -replace.
func (w *Workspace) PlanReplacing(address string, blocks ...string) Result {
	w.t.Helper()
	return (&run{Workspace: w, plans: true, replace: []string{address}}).walk(blocks)
}

func (r *run) walk(texts []string) Result {
	r.t.Helper()
	r.result = Result{t: r.t, Changes: map[string]Change{}}
	r.scope = r.newScope()
	r.unplanned = maps.Clone(r.State)
	r.movedFrom = map[string]string{}

	blocks := r.parse(texts...).Blocks
	settings := &hclsyntax.Body{}
	for _, block := range blocks {
		switch block.Type {
		case "provider":
			settings = block.Body
		case "variable":
			publish(r.scope, "var", block.Labels[0], r.evaluate(block.Body.Attributes["default"], r.scope))
		case "moved":
			r.movedFrom[r.address(block.Body.Attributes["to"])] = r.address(block.Body.Attributes["from"])
		default:
			require.Contains(r.t, []string{"resource", "data", "action"}, block.Type, "this block needs the real CLI")
		}
	}
	if !r.configure(settings) {
		return r.result
	}
	for _, block := range blocks {
		switch block.Type {
		case "resource":
			r.resource(block)
		case "data":
			r.dataSource(block)
		case "action":
			r.action(block)
		}
	}
	for _, address := range slices.Sorted(maps.Keys(r.unplanned)) {
		if r.plans {
			r.planDestroy(address)
		}
	}
	return r.result
}

// address reads one side of a moved block, which names a whole resource.
func (r *run) address(attribute *hclsyntax.Attribute) string {
	traversal, _ := hcl.AbsTraversalForExpr(attribute.Expr)
	require.Len(r.t, traversal, 2)
	return traversal.RootName() + "." + traversal[1].(hcl.TraverseAttr).Name
}

func (r *run) config(body *hclsyntax.Body, schema *tfprotov6.Schema) *tfprotov6.DynamicValue {
	r.t.Helper()
	require.NotNil(r.t, schema, "the provider has no such block")
	return r.send(r.decode(body, schema, r.scope), r.typeOf(schema.ValueType()))
}

func (r *run) configure(settings *hclsyntax.Body) bool {
	r.t.Helper()
	config := r.config(settings, r.schemas.Provider)
	validated := call(r.Workspace, r.server.ValidateProviderConfig, &tfprotov6.ValidateProviderConfigRequest{Config: config})
	if !r.result.report(provider.Address, validated.Diagnostics) {
		return false
	}
	if !r.plans {
		return true
	}
	configured := call(r.Workspace, r.server.ConfigureProvider, &tfprotov6.ConfigureProviderRequest{Config: config})
	return r.result.report(provider.Address, configured.Diagnostics)
}

// dataSource is only validated.
func (r *run) dataSource(block *hclsyntax.Block) {
	r.t.Helper()
	kind := block.Labels[0]
	request := &tfprotov6.ValidateDataResourceConfigRequest{TypeName: kind, Config: r.config(block.Body, r.schemas.DataSourceSchemas[kind])}
	r.result.report("data."+kind+"."+block.Labels[1], call(r.Workspace, r.server.ValidateDataResourceConfig, request).Diagnostics)
}

// action is planned as if it were invoked.
func (r *run) action(block *hclsyntax.Block) {
	r.t.Helper()
	kind := block.Labels[0]
	address := "action." + kind + "." + block.Labels[1]
	require.NotNil(r.t, r.schemas.ActionSchemas[kind], "the provider has no such action")
	require.Len(r.t, block.Body.Blocks, 1, "an action has one config block")
	config := r.config(block.Body.Blocks[0].Body, r.schemas.ActionSchemas[kind].Schema)
	server := r.server.(tfprotov6.ActionServer)
	validated := call(r.Workspace, server.ValidateActionConfig, &tfprotov6.ValidateActionConfigRequest{ActionType: kind, Config: config})
	if r.result.report(address, validated.Diagnostics) && r.plans {
		r.result.report(address, call(r.Workspace, server.PlanAction, &tfprotov6.PlanActionRequest{ActionType: kind, Config: config}).Diagnostics)
	}
}

func (r *run) resource(block *hclsyntax.Block) {
	r.t.Helper()
	kind, name := block.Labels[0], block.Labels[1]
	count := block.Body.Attributes["count"]
	if count == nil {
		publish(r.scope, kind, name, r.instance(kind+"."+name, "", block.Body))
		return
	}
	size, _ := r.evaluate(count, r.scope).AsBigFloat().Int64()
	var instances []cty.Value
	for index := range size {
		publish(r.scope, "count", "index", cty.NumberIntVal(index))
		instances = append(instances, r.instance(kind+"."+name, fmt.Sprintf("[%d]", index), block.Body))
	}
	publish(r.scope, kind, name, cty.TupleVal(instances))
}

// instance returns what references to the instance see.
func (r *run) instance(resource, index string, body *hclsyntax.Body) cty.Value {
	r.t.Helper()
	p := r.planner(resource + index)
	p.storedAt = p.address
	if from, moved := r.movedFrom[resource]; moved && r.State[p.address] == nil {
		p.storedAt = from + index
	}
	delete(r.unplanned, p.storedAt)

	config := r.decode(body, p.schema, r.scope)
	if p.validate(config) && r.plans && p.open() {
		return p.plan(config)
	}
	return cty.UnknownVal(p.kind)
}

func (r *run) planDestroy(address string) {
	r.t.Helper()
	p := r.planner(address)
	p.storedAt = address
	if p.open() {
		p.plan(cty.NullVal(p.kind))
	}
}
