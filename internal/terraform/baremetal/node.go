package baremetal

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Node is the resource ironic_node.
type Node struct {
	backend.User
	identity.ByUUID
	// OpenEnded lets whoever deploys a node make it available first, as the earlier provider did.
	OpenEnded bool
}

var (
	_ resource.ResourceWithModifyPlan     = (*Node)(nil)
	_ resource.ResourceWithImportState    = (*Node)(nil)
	_ resource.ResourceWithValidateConfig = (*Node)(nil)
)

// Metadata names the resource.
func (*Node) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_node"
}

const gainedInstance = "The node has been given an instance since its create first failed, and the plan of a tainted node cannot show that instance. " +
	"Run terraform untaint on the ironic_node, plan again, and read the plan's warnings."

const retriedNext = "The apply continues, because on_failure is \"warn\". The next apply tries this node again."

// tolerates reports whether err is one that on_failure = "warn" is meant for.
func (n *nodeModel) tolerates(err error) bool {
	failure, ok := errors.AsType[*machine.Failure](err)
	return ok && failure.Hardware && values.Keyword(n.OnFailure) == "warn"
}

func (n *nodeModel) writeOnlyKeys() []string {
	return slices.Sorted(maps.Keys(values.TextMap(n.DriverSecretsWO)))
}

// Create enrolls the node, and saves it even if it does not reach its target.
func (r *Node) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan nodeModel
	diags := &resp.Diagnostics
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.Config.GetAttribute(ctx, path.Root("driver_secrets_wo"), &plan.DriverSecretsWO)...)
	if diags.HasError() {
		return
	}
	spec := plan.spec(ctx, plan.ForCreate())
	spec.OpenEnded = r.OpenEnded
	spec.Permit.Vacant = true // the plan of a create starts from "enroll", whatever a resumed node holds by now

	op := newOperation(ctx, diags, plan.subject(), plan.secrets())
	defer op.Close()
	if op.Failed("cannot be enrolled", op.connect(r.Backend, plan.Timeouts.Create, lifecycle.WriteTimeout)) {
		return
	}
	node, err := machine.Enroll(op.Ctx, op.client, r.Owner, spec)
	if node == nil {
		op.Failed("cannot be enrolled", err)
		return
	}
	if err == nil {
		err = node.Converge(op.Ctx, spec)
	}
	finished := false
	switch {
	case err == nil:
		err = node.Finish(op.Ctx, spec.NodeSettings)
		finished = err == nil
	case plan.tolerates(err):
		op.Warn("did not reach its target", err, retriedNext)
		// A node that is stuck in a wait takes no write: the update that retries it finishes it.
		finished = node.Recorded && !node.Node.ProvisionState.Busy() && node.Finish(op.Ctx, spec.NodeSettings) == nil
		err = nil
	}
	next := lifecycle.Kept
	if node.Node.ProvisionState.Deployed() {
		next = gainedInstance
	}
	op.Failed("did not reach its target", err, next)

	plan.Status = lifecycle.NewStatus(node.StoredToken(), !finished)
	identity.Set(ctx, resp.Identity, node.Node.UUID, diags)
	r.RememberSecrets(node.Node.UUID, op.Secrets)
	plan.save(op, node, nodeMemory{plan.writeOnlyKeys(), new(spec.Permit.Harm.Any(impact.Cleans))}, &resp.State, resp.Private)
}

func (n *nodeModel) save(op *operation, node *machine.Enrollment, memory nodeMemory, state *tfsdk.State, private lifecycle.Private) {
	n.observe(op, node.Machine)
	n.observeFirmware(node.Reading)
	n.DriverSecretsWO, n.Flags = types.MapNull(types.StringType), permit.Flags{}
	nodeKey.Set(op.Ctx, private, n.snapshot(node.Machine, node.Reading, memory), op.Diags)
	op.Diags.Append(state.Set(op.Ctx, n)...)
}

// Update converges the node under the permit of its plan.
func (r *Node) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, state, config nodeModel
	diags := &resp.Diagnostics
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.State.Get(ctx, &state)...)
	diags.Append(req.Config.Get(ctx, &config)...)
	plan.DriverSecretsWO = config.DriverSecretsWO
	intent, _ := lifecycle.IntentKey.Get(ctx, req.Private, diags)
	seen, _ := nodeKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	op := newOperation(ctx, diags, plan.subject(), append(plan.secrets(), state.secrets()...))
	op.redacted = state.LastError.ValueString()
	identity.Set(ctx, resp.Identity, state.ID.ValueString(), diags)
	r.RememberSecrets(state.ID.ValueString(), op.Secrets)
	defer op.Close()
	m, err := op.load(r.Backend, plan.Timeouts.Update, state.ID.ValueString())
	if op.Failed("cannot be read", err, "Nothing was changed.") {
		return
	}

	spec, previous := plan.spec(ctx, intent.Apply), state.previous(ctx, &plan, seen)
	spec.Release, spec.PriorTarget, spec.Imported = state.releases(&plan, seen), state.appliedTarget(), state.Imported()
	for field, configured := range config.textFields() {
		if provision.IsInterface(field) && configured.IsNull() {
			// The plan has only kept what Ironic showed, which Ironic may have changed since.
			delete(spec.Fields, field)
			delete(previous.Fields, field)
		}
	}
	spec.OpenEnded, previous.OpenEnded = r.OpenEnded, r.OpenEnded
	node := m.Enrolled(r.Owner, state.ClaimID.ValueString(), previous)
	err = node.Converge(op.Ctx, spec)
	if spec.Permit.Harm.Any(impact.Cleans) {
		seen.GivenUp = new(true)
	}

	// State must not claim a secret, or forget a key, that Ironic has not been told of.
	recorded := err == nil || node.Recorded || reflect.DeepEqual(previous, spec.NodeSettings) && !spec.Release
	if recorded && plan.tolerates(err) {
		op.Warn("did not reach its target", err, retriedNext)
		err = nil
	}
	op.Failed("did not reach its target", err)
	if !recorded {
		state.nodePolicy = plan.nodePolicy
		state.doubtSecrets(&plan)
		if !state.Imported() {
			state.ClaimID = values.Text(node.Token)
		}
		state.save(op, node, seen.nodeMemory, &resp.State, resp.Private)
		return
	}
	plan.Status = lifecycle.NewStatus(node.Token, state.Incomplete.ValueBool() && !node.Recorded)
	plan.save(op, node, nodeMemory{plan.writeOnlyKeys(), seen.GivenUp}, &resp.State, resp.Private)
}

// Delete removes the node from Ironic, unless its create is to be resumed.
func (r *Node) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state nodeModel
	diags := &resp.Diagnostics
	diags.Append(req.State.Get(ctx, &state)...)
	intent, _ := lifecycle.IntentKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	op := newOperation(ctx, diags, state.subject(), state.secrets())
	defer op.Close()
	m, err := op.load(r.Backend, state.Timeouts.Delete, state.ID.ValueString())
	if errors.Is(err, ironic.ErrNotFound) || op.Failed("cannot be read", err, "The node stays in the state.") {
		return
	}
	token := state.ClaimID.ValueString()
	node := m.Enrolled(r.Owner, token, state.settings(ctx))
	if op.MayDestroy(intent, lifecycle.Object{Status: state.Status, Foreign: m.NodeClaim().Foreign(token), Identity: m.Node.Name, KeepForResume: node.KeepForResume}) {
		op.Failed("was not destroyed", node.Remove(op.Ctx, state.removal(), state.limits(intent.Destroy)), intent.TaintNote()...)
	}
}
