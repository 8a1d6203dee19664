package legacy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/baremetal"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// nodeV1Resource translates each call for ironic_node, and the answer back.
type nodeV1Resource struct {
	identity.ByUUID
	upgrader
	node baremetal.Node
}

var (
	_ resource.ResourceWithConfigure    = (*nodeV1Resource)(nil)
	_ resource.ResourceWithModifyPlan   = (*nodeV1Resource)(nil)
	_ resource.ResourceWithUpgradeState = (*nodeV1Resource)(nil)
)

func newNodeV1() resource.Resource {
	return &nodeV1Resource{upgrader: upgradedNode, node: baremetal.Node{OpenEnded: true}}
}

func (*nodeV1Resource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_node" + legacySuffix
}

func (r *nodeV1Resource) Configure(ctx context.Context, req resource.ConfigureRequest, resp *resource.ConfigureResponse) {
	r.node.Configure(ctx, req, resp)
}

var nodeSchema = sync.OnceValue(func() schema.Schema {
	var resp resource.SchemaResponse
	new(baremetal.Node).Schema(context.Background(), resource.SchemaRequest{}, &resp)
	return resp.Schema
})

// asNode returns attributes as a value of ironic_node.
func asNode(ctx context.Context, attributes declared.Object, diags *diag.Diagnostics) tfsdk.State {
	state := tfsdk.State{Schema: nodeSchema()}
	state.Raw = values.Null(ctx, state)
	diags.Append(values.Put(ctx, &state, attributes)...)
	return state
}

// answer gives state the value base, with what ironic_node has changed between given and got.
func answer(ctx context.Context, state *tfsdk.State, base tftypes.Value, given, got tfsdk.State, diags *diag.Diagnostics) {
	if got.Raw.IsNull() {
		state.RemoveResource(ctx)
		return
	}
	state.Raw = base
	diags.Append(values.Put(ctx, state, nodeV1(values.Attributes(base)).changes(values.Attributes(given.Raw), values.Attributes(got.Raw)))...)
}

func (r *nodeV1Resource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	config, prior := nodeV1(values.Attributes(req.Config.Raw)), nodeV1(values.Attributes(req.State.Raw))
	if config != nil && prior != nil {
		diags.Append(values.PutPlanned(ctx, &resp.Plan, config.leftToIronic(prior))...)
		resp.Plan.Raw = nodeV1Spelling.KeepPrior(resp.Plan.Raw, req.State.Raw)
	}
	plan := nodeV1(values.Attributes(resp.Plan.Raw))
	target := plan.target(prior)

	inner, answered := req, *resp
	inner.Config = tfsdk.Config(asNode(ctx, config.translate(prior, target), diags))
	inner.Plan = tfsdk.Plan(asNode(ctx, plan.translate(prior, target), diags))
	inner.State = asNode(ctx, prior.translate(prior, target), diags)
	answered.Plan, answered.Diagnostics = inner.Plan, nil
	r.node.ModifyPlan(ctx, inner, &answered)
	diags.Append(answered.Diagnostics...)
	if plan == nil || diags.HasError() {
		return
	}
	if prior != nil && values.Same(answered.Plan.Raw, inner.State.Raw) && values.Same(resp.Plan.Raw, req.State.Raw, baremetal.NodeReadOnly...) {
		resp.Plan.Raw = values.Unchanged(req.Plan.Raw, req.State.Raw)
		return
	}
	planned := values.Attributes(answered.Plan.Raw)
	for name := range planned {
		if !slices.Contains(append([]string{"id", "provision_route", "incomplete", "claim_id"}, permit.Names...), name) {
			delete(planned, name)
		}
	}
	for _, name := range nodeV1Observed {
		planned[name] = values.Unknown{}
	}
	diags.Append(values.PutPlanned(ctx, &resp.Plan, planned)...)
}

func (r *nodeV1Resource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := nodeV1(values.Attributes(req.Plan.Raw))
	given := asNode(ctx, plan.translate(nil, plan.target(nil)), diags)
	inner, answered := req, *resp
	inner.Config, inner.Plan = tfsdk.Config(given), tfsdk.Plan(given)
	answered.State, answered.Diagnostics = asNode(ctx, nil, diags), nil
	r.node.Create(ctx, inner, &answered)
	diags.Append(answered.Diagnostics...)
	answer(ctx, &resp.State, req.Plan.Raw, given, answered.State, diags)
}

func (r *nodeV1Resource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	prior := nodeV1(values.Attributes(req.State.Raw))
	inner, answered := req, *resp
	inner.State = asNode(ctx, prior.translate(prior, stay), diags)
	answered.State, answered.Diagnostics = inner.State, nil
	r.node.Read(ctx, inner, &answered)
	diags.Append(answered.Diagnostics...)
	answer(ctx, &resp.State, req.State.Raw, inner.State, answered.State, diags)
}

func (r *nodeV1Resource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	plan, prior := nodeV1(values.Attributes(req.Plan.Raw)), nodeV1(values.Attributes(req.State.Raw))
	target := plan.target(prior)
	given := asNode(ctx, plan.translate(prior, target), diags)
	config := asNode(ctx, nodeV1(values.Attributes(req.Config.Raw)).translate(prior, target), diags)
	inner, answered := req, *resp
	inner.Config, inner.Plan, inner.State = tfsdk.Config(config), tfsdk.Plan(given), asNode(ctx, prior.translate(prior, target), diags)
	answered.State, answered.Diagnostics = inner.State, nil
	r.node.Update(ctx, inner, &answered)
	diags.Append(answered.Diagnostics...)
	answer(ctx, &resp.State, req.Plan.Raw, given, answered.State, diags)
	if diags.HasError() {
		// They act when they change, so the next plan has to see them change again.
		pending := declared.Object{}
		for _, name := range slices.Concat(triggers, hardwareArguments, []string{powerArgument}) {
			pending[name] = prior[name]
		}
		diags.Append(values.Put(ctx, &resp.State, pending)...)
	}
}

func (r *nodeV1Resource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	prior := nodeV1(values.Attributes(req.State.Raw))
	req.State = asNode(ctx, prior.translate(prior, stay), &resp.Diagnostics)
	r.node.Delete(ctx, req, resp)
}

// inheritedNode reads a stored ironic_node_v1. With no claim_id, the first apply treats it as imported.
func inheritedNode(raw *tfprotov6.RawState, diags *diag.Diagnostics) nodeV1 {
	old := declared.WithoutBlanks(values.Stored(raw, diags))
	for _, name := range nodeV1NeverNull {
		old[name] = cmp.Or(old[name], any(""))
	}
	maps.Copy(old, declared.Object{"claim_id": nil, "incomplete": old["incomplete"] == true, "provision_route": []any{}})
	return old
}

func upgradedNode(raw *tfprotov6.RawState, diags *diag.Diagnostics) declared.Object {
	return inheritedNode(raw, diags)
}

// movedNode returns a stored ironic_node_v1 as an ironic_node.
func movedNode(raw *tfprotov6.RawState, diags *diag.Diagnostics) declared.Object {
	old := inheritedNode(raw, diags)
	target := baremetal.RestingTarget(provision.State(ironic.Record(old).Text("provision_state")))
	moved := old.translate(old, string(target))
	moved[powerArgument] = old[powerArgument]
	return moved
}
