package baremetal

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	planner "github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// nextSourceKey lets the Delete of a replacement try the new user_data_url before it erases anything.
const nextSourceKey lifecycle.Key[download.Source] = "next_source"

// successorKey lets it have Ironic validate the new settings too.
const successorKey lifecycle.Key[machine.Successor] = "successor"

// deploysKey tells an Update that installs from one that only records.
const deploysKey lifecycle.Key[bool] = "deploys"

func (r *deploymentResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	plan := values.Decode[deploymentModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	state := values.Decode[deploymentModel](ctx, req.State.Schema, req.State.Raw, diags)
	seen, wasSeen := deploymentKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	if state != nil && !wasSeen {
		seen.snapshot = snapshot{Name: state.node(), Node: provision.Node{State: provision.State(state.ProvisionState.ValueString()), WasActive: true}}
		seen.Installed = state.digest(ctx, state.node())
		if plan != nil && state.unread() {
			seen.Installed = state.withCapabilitiesOf(ctx, plan.info(ctx)).digest(ctx, state.node())
		}
	}

	var intent lifecycle.Intent
	var next download.Source
	var successor machine.Successor
	previous, wasPlanned := lifecycle.IntentKey.Get(ctx, req.Private, diags)
	replacesInPlace := plan != nil && state == nil && wasSeen && wasPlanned && plan.node() == seen.UUID
	switch {
	case plan == nil && state.DeletionProtection.ValueBool(), state == nil && wasSeen && previous.Protected:
		permit.RefuseProtected(diags, "The deployment on node "+seen.Name)
	case plan == nil:
		intent.Destroy = announce(diags, planner.Undeploy(seen.snapshot))
	case replacesInPlace && plan.Adopt.ValueBool():
		diags.AddAttributeError(path.Root("adopt"), "Invalid adopt", "Replacing this deployment would wipe node "+seen.Name+
			", and then adopt it empty. To replace the deployment and install the machine again, set adopt = false. To keep what the machine runs, do not replace the deployment.")
	case state == nil:
		intent = lifecycle.Intent{Resumes: !wasSeen, Keep: plan.node()}
		intent.Destroy = r.planCreate(ctx, plan, !wasSeen, diags)
		if wasSeen {
			intent.Destroy = previous.Destroy
		}
		// A replacement shows the undeploy too, unless it moves: the old node's flags would permit that harm on the new one.
		if replacesInPlace {
			plan.Flags = plan.With(planner.Undeploy(seen.snapshot).Impact)
			successor = machine.Successor{VIFs: attribute.ReadVIFs(plan.VIFs), Undeploys: true}
			// Terraform changes the node only after the undeploy, so Ironic would validate against settings that are about to go.
			if node := r.Planned(plan.node()); values.Known(ctx, plan.InstanceInfo) && !node.ChangesBoot {
				successor.InstanceInfo = plan.info(ctx)
				successor = successor.Granting(node.Traits)
			}
		}
		if values.Known(ctx, plan.UserDataURL, plan.UserDataURLCACert, plan.UserDataURLHeaders) {
			next = plan.source()
		}
		diags.Append(resp.Plan.Set(ctx, plan)...)
	default:
		intent = r.planUpdate(ctx, plan, state, seen, req, resp)
		intent.Protected = state.DeletionProtection.ValueBool()
	}
	lifecycle.IntentKey.Set(ctx, resp.Private, intent, diags)
	nextSourceKey.Set(ctx, resp.Private, next, diags)
	successorKey.Set(ctx, resp.Private, successor, diags)
}

// planCreate returns what the Delete of a tainted predecessor may do.
func (r *deploymentResource) planCreate(ctx context.Context, plan *deploymentModel, maybeTainted bool, diags *diag.Diagnostics) (predecessor impact.Impact) {
	plan.ProvisionState, plan.Flags = types.StringValue(string(provision.Active)), permit.Flags{}
	if plan.Adopt.ValueBool() {
		r.planAdoption(ctx, plan, diags)
		return predecessor
	}
	if plan.NodeUUID.IsUnknown() {
		plan.Flags = permit.Planned(announce(diags, planner.Anywhere()))
		return predecessor
	}
	install, seen, admission := plan.install(ctx, r.Backend), snapshot{Name: plan.node()}, machine.Free
	m := peek(ctx, r.Backend, plan.node())
	if m != nil {
		seen, admission = m.Snapshot(), m.Admission(r.Owner)
	}
	result := install.Fresh(seen)
	switch {
	case admission == machine.Resumable:
		result = install.Resume(seen)
		if digest := plan.digest(ctx, plan.node()); digest != "" && m.Installing(digest) {
			result.Impact.HoldsData = false // nothing is repeated
		}
	case admission == machine.Releasable:
		result = install.Release(seen)
	case admission == machine.Unready:
		warnings{diags, seen.Name}.add(" is not available", "The node is in %q, and only an available node can be deployed. "+
			"The deployment will fail, unless the node's ironic_node makes the node available first.", seen.Node.State)
	case admission == machine.Taken && maybeTainted:
		predecessor = planTaken(m, warnings{diags, seen.Name})
	}
	// A node that is never cleaned keeps what it came with, and what earlier instances left.
	result.Impact.HoldsData = result.Impact.HoldsData || seen.Node.SkipsCleaning || r.Planned(plan.node()).SkipsCleaning
	plan.Flags = permit.Planned(announce(diags, result))
	if predecessor.Harm != impact.Harmless {
		// The Delete of a tainted deployment may leave it to be resumed, with other settings.
		plan.Flags = permit.Planned(planner.Anywhere().Impact)
	}
	return predecessor
}

// planAdoption cannot see the ironic_node, whose default target would clean the machine first.
func (r *deploymentResource) planAdoption(ctx context.Context, plan *deploymentModel, diags *diag.Diagnostics) {
	m := peek(ctx, r.Backend, plan.node())
	switch {
	case m == nil:
		diags.AddWarning("A machine is adopted as it runs", "Nothing is installed on the machine. Check that its ironic_node has target_state = \"manageable\". "+
			"With the default, \"available\", Ironic wipes the machine before it can be adopted.")
	case !m.Adoptable() && m.Admission(r.Owner) != machine.Resumable:
		warnings{diags, m.Name()}.taken(m)
	case m.Node.ProvisionState == provision.Available && !m.Observe().SkipsCleaning:
		warnings{diags, m.Name()}.add(" may be empty", "The node is available, so Ironic may have cleaned its disks, and an adoption installs nothing. "+
			"If the machine has no system on it, set adopt = false to install one.")
	}
}

func (w warnings) taken(m *machine.Machine) {
	w.add(" holds another instance", "The node is in %q. This deployment will fail, unless the other instance is gone by then.\n\n%s", m.Node.ProvisionState, machine.TakenAdvice(m))
}

// planTaken cannot tell a tainted resource from a new one: Terraform shows both as a create.
func planTaken(m *machine.Machine, warn warnings) impact.Impact {
	if mark, marked := m.Deployment(); !marked || mark.Member != nil {
		warn.taken(m)
		return impact.Impact{}
	}
	undeploy := planner.Undeploy(m.Snapshot())
	warn.add(": this plan erases disks if it replaces a tainted deployment", "Route: %s\n\nThe node already runs an ironic_deployment. If that deployment is this resource, "+
		"the node is undeployed, and all data on the machine is lost. To keep the data, run terraform untaint.\n\n"+
		"If the deployment is another resource, this create fails and leaves the machine as it is. %s",
		undeploy.Route, machine.TakenAdvice(m))
	return undeploy.Impact
}

var deploymentReadOnly = append([]string{"id", "provision_state", "last_error", "instance_uuid", "incomplete", "claim_id"}, permit.Names...)

// outdated reports whether plan installs something else than the node runs, or may.
func outdated(ctx context.Context, plan, state *deploymentModel, seen deploymentSnapshot) bool {
	switch digest := plan.digest(ctx, state.node()); {
	case digest == "":
		return true
	case seen.Last.OtherImage != nil && !seen.Interrupted:
		return plan.namesAnother(ctx, seen.Last.OtherImage)
	case digest == seen.Last.Upgraded && seen.Installed == seen.Last.Digest:
		return false
	case seen.Edited && digest == state.digest(ctx, state.node()):
		return false // ignore_changes has carried the edit into the plan
	default:
		return digest != seen.Installed
	}
}

func (r *deploymentResource) planUpdate(ctx context.Context, plan, state *deploymentModel, seen deploymentSnapshot,
	req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse,
) (intent lifecycle.Intent) {
	diags := &resp.Diagnostics
	if !plan.UserData.IsUnknown() && !plan.UserData.IsNull() && !state.UserData.IsNull() && withLF(plan.UserData.ValueString()) == withLF(state.UserData.ValueString()) {
		plan.UserData = state.UserData
	}
	undeploy := planner.Undeploy(seen.snapshot)
	intent.Destroy = undeploy.Impact // also for -replace, which Terraform does not tell a provider of

	action, result := planner.Keep, planner.Result{}
	moved := plan.node() != state.node()
	if !moved && !state.Imported() {
		action, result = planner.Deployment{
			Seen: seen.snapshot, Install: plan.install(ctx, r.Backend), Outdated: outdated(ctx, plan, state, seen), Replaces: choice(plan.OnChange, "replace"),
		}.Plan()
	}
	replaces := moved || action == planner.Replace
	if replaces && state.DeletionProtection.ValueBool() {
		permit.RefuseProtected(diags, "The deployment on node "+seen.Name)
		return intent
	}
	intent.Apply = announce(diags, result)
	plan.Flags = permit.Planned(intent.Apply)
	if moved {
		announce(diags, undeploy)
		r.planCreate(ctx, plan, false, diags) // Terraform drops the warnings of the plan that follows this one
	}
	if replaces {
		resp.RequiresReplace = replacedPaths(plan, state, moved)
		plan.ProvisionState = types.StringUnknown()
		diags.Append(resp.Plan.Set(ctx, plan)...)
		return intent
	}

	if seen.Node.State == provision.ServiceFailed && action == planner.Keep {
		warnings{diags, seen.Name}.add(" is in \"service failed\", under its deployment", "Servicing has failed. "+
			"The machine's disks are as they were, but its system may be down. %s", provision.ServiceFailedAdvice)
	}
	deploys := action == planner.Deploy
	deploysKey.Set(ctx, resp.Private, deploys, diags)
	if state.Imported() && plan.installsAnother(ctx, state.info(ctx)) {
		warnings{diags, seen.Name}.add(" runs another image", "The imported machine does not run the configured image_source. "+
			"This apply only records the import, but the next plan will overwrite the root disk with the configured image. "+
			"To prevent that, set image_source to the image that the machine runs.")
	}

	unsettled := state.Imported() || state.Incomplete.ValueBool() || seen.Interrupted
	ignored := deploymentReadOnly
	if state.unread() {
		ignored = append([]string{"instance_info"}, ignored...) // it lacks the capabilities, and the digest has spoken for the rest
	}
	if !deploys && !unsettled && values.Same(deploymentSpelling.KeepPrior(req.Plan.Raw, req.State.Raw), req.State.Raw, ignored...) {
		resp.Plan.Raw = values.Unchanged(req.Plan.Raw, req.State.Raw)
		return intent
	}
	plan.ID, plan.Status = state.ID, state.Planned()
	plan.ProvisionState, plan.LastError, plan.InstanceUUID = types.StringUnknown(), types.StringUnknown(), types.StringUnknown()
	diags.Append(resp.Plan.Set(ctx, plan)...)
	resp.Plan.Raw = deploymentSpelling.KeepPrior(resp.Plan.Raw, req.State.Raw)
	return intent
}

// replacedPaths must name an attribute that changes, or Terraform ignores it.
func replacedPaths(plan, state *deploymentModel, moved bool) path.Paths {
	if moved {
		return path.Paths{path.Root("node_uuid")}
	}
	var paths path.Paths
	prior := state.reinstalling()
	for name, value := range plan.reinstalling() {
		if !value.Equal(prior[name]) {
			paths.Append(path.Root(name))
		}
	}
	if len(paths) == 0 {
		return path.Paths{path.Root("provision_state")}
	}
	return paths
}
