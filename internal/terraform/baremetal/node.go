package baremetal

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/resume"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type nodeResource struct {
	backend.User
	identified
	// legacy is set when it serves ironic_node_v1.
	legacy bool
}

var (
	_ resource.ResourceWithModifyPlan     = (*nodeResource)(nil)
	_ resource.ResourceWithImportState    = (*nodeResource)(nil)
	_ resource.ResourceWithValidateConfig = (*nodeResource)(nil)
)

// NewNode returns ironic_node.
func NewNode() resource.Resource { return &nodeResource{} }

func (*nodeResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_node"
}

const retriedNext = "on_failure is \"warn\", so the apply goes on. The next plan tries this node again."

// tolerates reports whether err is one that on_failure = "warn" is meant for.
func (n *nodeModel) tolerates(err error) bool {
	failure, ok := errors.AsType[*machine.Failure](err)
	return ok && failure.Hardware && values.Keyword(n.OnFailure) == "warn"
}

func (n *nodeModel) writeOnlyKeys() []string {
	return slices.Sorted(maps.Keys(values.TextMap(n.DriverSecretsWO)))
}

func (r *nodeResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan nodeModel
	diags := &resp.Diagnostics
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.Config.GetAttribute(ctx, path.Root("driver_secrets_wo"), &plan.DriverSecretsWO)...)
	if diags.HasError() {
		return
	}
	// Create gets no private data, but its route follows from the configuration alone.
	spec := plan.spec(ctx, machine.Permit{Harm: plan.planCreate(ctx, new(diag.Diagnostics)).Harm})
	spec.OpenEnded = r.legacy

	op := newOperation(ctx, diags, plan.subject(), plan.secrets())
	defer op.close()
	if op.failed("cannot be enrolled", op.connect(r.Backend, plan.Timeouts.Create, defaultTimeout)) {
		return
	}
	node, err := machine.Enroll(op.ctx, op.client, r.Owner, spec)
	if node == nil {
		op.failed("cannot be enrolled", err)
		return
	}
	if err == nil {
		err = node.Converge(op.ctx, spec)
	}
	finished := false
	switch {
	case err == nil:
		err = node.Finish(op.ctx, spec.NodeSettings)
		finished = err == nil
	case plan.tolerates(err):
		op.warn("did not reach its target", err, retriedNext)
		// A node that is stuck in a wait takes no write: the update that retries it finishes it.
		finished = node.Recorded && !node.Node.ProvisionState.Busy() && node.Finish(op.ctx, spec.NodeSettings) == nil
		err = nil
	}
	op.failed("did not reach its target", err, resume.Kept)

	plan.Status = resume.NewStatus(node.Token, !finished)
	setIdentity(ctx, resp.Identity, node.Node.UUID, diags)
	r.RememberSecrets(node.Node.UUID, op.secrets)
	plan.save(op, node, plan.writeOnlyKeys(), &resp.State, resp.Private)
}

func (n *nodeModel) save(op *operation, node *machine.Enrollment, writeOnlyKeys []string, state *tfsdk.State, private resume.Private) {
	n.observe(op, node.Machine)
	n.DriverSecretsWO = types.MapNull(types.StringType)
	nodeKey.Set(op.ctx, private, n.snapshot(node.Machine, writeOnlyKeys), op.diags)
	op.diags.Append(state.Set(op.ctx, n)...)
}

func (r *nodeResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, state nodeModel
	diags := &resp.Diagnostics
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.State.Get(ctx, &state)...)
	diags.Append(req.Config.GetAttribute(ctx, path.Root("driver_secrets_wo"), &plan.DriverSecretsWO)...)
	intent, _ := resume.IntentKey.Get(ctx, req.Private, diags)
	seen, _ := nodeKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	op := newOperation(ctx, diags, plan.subject(), append(plan.secrets(), state.secrets()...))
	op.redacted = state.LastError.ValueString()
	setIdentity(ctx, resp.Identity, state.ID.ValueString(), diags)
	r.RememberSecrets(state.ID.ValueString(), op.secrets)
	defer op.close()
	m, err := op.load(r.Backend, plan.Timeouts.Update, defaultTimeout, state.ID.ValueString())
	if op.failed("cannot be read", err, "Nothing was changed.") {
		return
	}

	spec, previous := plan.spec(ctx, intent.Apply), state.previous(ctx, &plan, seen)
	spec.Release, spec.Reclaim = state.releases(&plan, seen), state.reclaims(&plan)
	spec.OpenEnded, previous.OpenEnded = r.legacy, r.legacy
	node := m.Enrolled(r.Owner, state.ClaimID.ValueString(), previous)
	err = node.Converge(op.ctx, spec)

	// State must not claim a secret, or forget a key, that Ironic has not been told of.
	recorded := err == nil || node.Recorded || reflect.DeepEqual(previous, spec.NodeSettings) && !spec.Release
	if recorded && plan.tolerates(err) {
		op.warn("did not reach its target", err, retriedNext)
		err = nil
	}
	op.failed("did not reach its target", err)
	if !recorded {
		state.nodePolicy = plan.nodePolicy
		state.doubtSecrets(&plan)
		if !state.Imported() {
			state.ClaimID = values.Text(node.Token)
		}
		state.save(op, node, seen.WriteOnlyKeys, &resp.State, resp.Private)
		return
	}
	plan.Status = resume.NewStatus(node.Token, state.Incomplete.ValueBool() && !node.Recorded)
	plan.save(op, node, plan.writeOnlyKeys(), &resp.State, resp.Private)
}

func (r *nodeResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state nodeModel
	diags := &resp.Diagnostics
	diags.Append(req.State.Get(ctx, &state)...)
	intent, _ := resume.IntentKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	op := newOperation(ctx, diags, state.subject(), state.secrets())
	defer op.close()
	m, err := op.load(r.Backend, state.Timeouts.Delete, defaultTimeout, state.ID.ValueString())
	if errors.Is(err, ironic.ErrNotFound) || op.failed("cannot be read", err, "It stays in the state.") {
		return
	}
	token := state.ClaimID.ValueString()
	if !m.OwnsNode(token) {
		op.skipForeign(state.Status)
		return
	}
	node := m.Enrolled(r.Owner, token, state.settings(ctx))
	if intent.Spares(state.Status, m.Node.Name) && m.Node.Name != "" {
		op.spared(intent, node.Spare(op.ctx))
		return
	}
	op.failed("was not destroyed", node.Remove(op.ctx, state.removal(intent.Destroy)), intent.TaintNote()...)
}
