package baremetal

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type deploymentResource struct {
	backend.User
	identity.ByUUID
}

var (
	_ resource.ResourceWithModifyPlan  = (*deploymentResource)(nil)
	_ resource.ResourceWithImportState = (*deploymentResource)(nil)
)

// NewDeployment returns ironic_deployment.
func NewDeployment() resource.Resource { return &deploymentResource{} }

func (*deploymentResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_deployment"
}

func (r *deploymentResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan deploymentModel
	diags := &resp.Diagnostics
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.Config.GetAttribute(ctx, path.Root("user_data_wo"), &plan.UserDataWO)...)
	if diags.HasError() {
		return
	}
	op := newOperation(ctx, diags, "Node "+plan.node(), plan.secrets(ctx))
	defer op.Close()
	m, err := op.load(r.Backend, plan.Timeouts.Create, plan.node())
	if op.Failed("cannot be read", err, "Nothing was deployed.") {
		return
	}
	instance, err := m.NewInstance(r.Owner, plan.Adopt.ValueBool())
	if err == nil {
		err = plan.create(op, instance)
	}
	err = m.Quote(op.Ctx, err)
	if instance.Token == "" {
		op.Failed("was not deployed", err)
		return
	}
	op.Failed("was not deployed", err, lifecycle.Kept)

	var last finish
	if err == nil {
		last = plan.finishOf(ctx, m.Node, plan.digest(ctx, plan.node()))
	}
	plan.Status = lifecycle.NewStatus(instance.StoredToken(), err != nil)
	identity.Set(ctx, resp.Identity, m.Node.UUID, diags)
	planned := plan.ProvisionState
	plan.observe(op, instance)
	if err == nil && !planned.IsUnknown() {
		plan.ProvisionState = planned // a resumed instance may be in rescue by now: the next refresh says so
	}
	plan.save(op, instance, last, &resp.State, resp.Private)
}

func (d *deploymentModel) create(op *operation, instance *machine.Instance) error {
	if !d.Adopt.ValueBool() {
		return d.deploy(op, instance, d.ForCreate(), "", false)
	}
	return instance.Deploy(op.Ctx, machine.DeploySpec{
		Limits: d.limits(impact.Impact{}), Policy: machine.Policy{Adopt: true},
		InstanceInfo: d.info(op.Ctx), Digest: d.digest(op.Ctx, d.node()), VIFs: attribute.ReadVIFs(d.VIFs),
	})
}

// deploy takes marked, the digest that the plan saw in the marker and did not believe.
func (d *deploymentModel) deploy(op *operation, instance *machine.Instance, allowed impact.Impact, marked string, rebuilds bool) error {
	spec, err := d.spec(op, allowed)
	if err != nil {
		return userDataError(err)
	}
	spec.Stale = marked == spec.Digest
	if rebuilds {
		if err := instance.Try(op.Ctx, machine.Successor{InstanceInfo: spec.InstanceInfo, VIFs: spec.VIFs}); err != nil {
			return err
		}
	}
	if warning := instance.NetworkDataWarning(values.Object(op.Ctx, d.NetworkData)); warning != "" {
		op.Warnf(" may not get its network_data", "%s", warning)
	}
	return instance.Deploy(op.Ctx, spec)
}

func userDataError(err error) error {
	return fmt.Errorf("user_data_url: %w. The node was not touched: correct the URL, its CA or its headers, and apply again", err)
}

func (d *deploymentModel) save(op *operation, instance *machine.Instance, last finish, state *tfsdk.State, private lifecycle.Private) {
	d.UserDataWO, d.Flags = types.StringNull(), permit.Flags{}
	deploymentKey.Set(op.Ctx, private, snapshotOf(instance, last), op.Diags)
	op.Diags.Append(state.Set(op.Ctx, d)...)
}

func (r *deploymentResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, state deploymentModel
	diags := &resp.Diagnostics
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.State.Get(ctx, &state)...)
	diags.Append(req.Config.GetAttribute(ctx, path.Root("user_data_wo"), &plan.UserDataWO)...)
	if !plan.UserData.IsNull() {
		// The plan may have kept the old line ends. The machine gets the text as it is written now.
		diags.Append(req.Config.GetAttribute(ctx, path.Root("user_data"), &plan.UserDataWO)...)
	}
	intent, _ := lifecycle.IntentKey.Get(ctx, req.Private, diags)
	seen, _ := deploymentKey.Get(ctx, req.Private, diags)
	deploys, _ := deploysKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	identity.Set(ctx, resp.Identity, state.ID.ValueString(), diags)
	op := newOperation(ctx, diags, "Node "+cmp.Or(seen.Name, state.node()), plan.secrets(ctx))
	defer op.Close()
	m, err := op.load(r.Backend, plan.Timeouts.Update, state.node())
	if op.Failed("cannot be read", err, "Nothing was changed.") {
		return
	}

	instance := state.instance(m, r.Owner)
	last := seen.Last
	if deploys {
		disbelieved := ""
		if seen.Marked != seen.Installed {
			disbelieved = seen.Marked
		}
		err = plan.deploy(op, instance, intent.Apply, disbelieved, true)
		if err == nil {
			last = plan.finishOf(ctx, m.Node, plan.digest(ctx, plan.node()))
		}
	} else {
		last, err = plan.record(op, instance, &state, seen)
	}

	outcome := "was not updated"
	if m.Harmed != impact.Harmless {
		outcome = "its reinstall failed"
	}
	if op.Failed(outcome, err) {
		// The old settings stay in state, so that the next plan shows the change again.
		state.deploymentPolicy = plan.deploymentPolicy
		plan, last = state, seen.Last
	} else {
		plan.Status = lifecycle.NewStatus(instance.Token, false)
	}
	plan.observe(op, instance)
	plan.save(op, instance, last, &resp.State, resp.Private)
}

// record is an update that installs nothing.
func (d *deploymentModel) record(op *operation, instance *machine.Instance, state *deploymentModel, seen deploymentSnapshot) (finish, error) {
	ctx := op.Ctx
	last := finish{Digest: d.digest(ctx, d.node())}
	if shown := instance.Node.InstanceInfo["image_source"]; state.Imported() && d.installsAnother(ctx, instance.Node.InstanceInfo) {
		last = finish{OtherImage: shown}
	}
	inherited := state.Imported() || state.unread() || seen.Last.OtherImage != nil || last.Digest == seen.Last.Upgraded
	err := instance.Record(ctx, machine.Recording{
		Planned: seen.Marked, Digest: last.Digest, InstanceInfo: d.info(ctx), HasConfigDrive: d.hasConfigDrive(ctx),
		Restore: !inherited && (seen.Interrupted || !declared.Equal(d.info(ctx), state.info(ctx))),
	})
	if err == nil {
		err = instance.SetVIFs(ctx, attribute.ReadVIFs(d.VIFs))
	}
	if last.OtherImage == nil {
		last = d.finishOf(ctx, instance.Node, last.Digest)
	}
	return last, err
}

func (r *deploymentResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state deploymentModel
	diags := &resp.Diagnostics
	diags.Append(req.State.Get(ctx, &state)...)
	intent, _ := lifecycle.IntentKey.Get(ctx, req.Private, diags)
	next, _ := nextSourceKey.Get(ctx, req.Private, diags)
	successor, _ := successorKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	op := newOperation(ctx, diags, "Node "+state.node(), state.secrets(ctx))
	defer op.Close()
	m, err := op.load(r.Backend, state.Timeouts.Delete, state.node())
	if errors.Is(err, ironic.ErrNotFound) || op.Failed("cannot be read", err, "Its deployment stays in the state.") {
		return
	}

	instance := state.instance(m, r.Owner)
	gone := !instance.Held() && m.Node.ProvisionState.Known()
	switch {
	case gone && !m.Node.ProvisionState.Deployed():
	case !op.MayDestroy(intent, lifecycle.Object{Status: state.Status, Foreign: gone, Identity: state.node(), KeepForResume: instance.KeepForResume}):
	case intent.Resumes && state.Incomplete.ValueBool() && !m.Node.ProvisionState.Idle():
		// The plan of the create on the new node could not warn about this one.
		op.Warn("was left as it is", fmt.Errorf("the node's unfinished deployment has moved to another node. This node was not undeployed, and stays in %q", m.Node.ProvisionState),
			"To use this node again, apply target_state = \"manageable\" to its ironic_node. All data on the machine is then lost.")
	case state.DeletionProtection.ValueBool():
		permit.RefuseProtected(diags, "The deployment on node "+m.Name())
	default:
		if next.URL != "" {
			if _, err := next.Text(op.Ctx); err != nil {
				op.Failed("was not replaced", userDataError(err))
				return
			}
		}
		if successor.Undeploys && op.Failed("was not replaced", instance.Try(op.Ctx, successor)) {
			return
		}
		lost, err := instance.Undeploy(op.Ctx, state.limits(intent.Destroy))
		outcome := "was not undeployed"
		if !m.Node.ProvisionState.Deployed() {
			outcome = "was undeployed, and is not available yet"
		}
		if !op.Failed(outcome, err, intent.TaintNote()...) && lost != nil {
			op.Warn("has lost its allocation", lost)
		}
	}
}
