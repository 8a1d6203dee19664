package baremetal

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/resume"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// nextSourceKey lets the Delete of a replacement try the new user_data_url before it erases anything.
const nextSourceKey resume.Key[download.Source] = "next_source"

// deploysKey tells an Update that installs from one that only records.
const deploysKey resume.Key[bool] = "deploys"

func (r *deploymentResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var plan, state *deploymentModel
	diags := &resp.Diagnostics
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.State.Get(ctx, &state)...)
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

	var intent resume.Intent
	var next download.Source
	switch {
	case plan == nil:
		intent.Destroy = planUndeploy(seen.snapshot, diags)
	case state == nil && wasSeen && plan.Adopt.ValueBool() && plan.node() == seen.UUID:
		diags.AddAttributeError(path.Root("adopt"), "Invalid adopt", "Replacing this deployment would wipe node "+seen.Name+
			", and then adopt it empty. Set adopt = false to install it afresh.")
	case state == nil:
		intent = resume.Intent{Resumes: !wasSeen, Keep: plan.node()}
		if intent.Destroy = r.planCreate(ctx, plan, !wasSeen, diags); wasSeen {
			previous, _ := resume.IntentKey.Get(ctx, req.Private, diags)
			intent.Destroy = previous.Destroy
		}
		if values.Known(ctx, plan.UserDataURL, plan.UserDataURLCACert, plan.UserDataURLHeaders) {
			next = plan.source()
		}
		diags.Append(resp.Plan.Set(ctx, plan)...)
	default:
		intent = r.planUpdate(ctx, plan, state, seen, req, resp)
	}
	resume.IntentKey.Set(ctx, resp.Private, intent, diags)
	nextSourceKey.Set(ctx, resp.Private, next, diags)
}

// hopefully finds the route as if protection and maintenance were lifted, which
// the same apply may do, and keeps the refusal that holds until then.
func hopefully(node provision.Node, find func(provision.Node) (provision.Route, error)) (provision.Route, error) {
	now, _ := find(node)
	node.Protected, node.Maintenance = false, provision.NoMaintenance
	route, err := find(node)
	route.Refusal = now.Refusal
	return route, err
}

func planUndeploy(seen snapshot, diags *diag.Diagnostics) machine.Permit {
	warn := warnings{diags, seen.Name}
	route, err := hopefully(seen.Node, machine.UndeployRoute)
	if seen.Foreign || warn.unknownState(err) {
		return machine.Permit{}
	}
	warn.harm(route)
	warn.refusal("undeployed", route, seen.Node)
	return seen.Permit(route)
}

// planCreate returns what the Delete of a tainted predecessor may do.
//
// Create gets no private data, so provision_state carries its permit: planned
// as "active" if the way cleans nothing, and unknown if it may. Terraform stops
// an apply in which a known value has become unknown.
func (r *deploymentResource) planCreate(ctx context.Context, plan *deploymentModel, maybeTainted bool, diags *diag.Diagnostics) (predecessor machine.Permit) {
	if plan.Adopt.ValueBool() {
		r.planAdoption(ctx, plan, diags)
		return machine.Permit{}
	}
	node := provision.Node{State: provision.Available}
	warn := warnings{diags, plan.node()}
	resumes := false
	if m := peek(ctx, r.Backend, plan.node()); m != nil {
		warn.name = m.Name()
		switch m.Admission(r.Owner) {
		case machine.Resumable:
			node, resumes = m.Observe(), true
		case machine.Releasable:
			if node = m.Observe(); node.State == provision.Available {
				node.State = provision.Manageable // its ironic_node puts a quarantined node back there
			}
		case machine.Unready:
			warn.add(" is not available", "It is in %q. Unless its ironic_node makes it available first, its deployment fails.", m.Node.ProvisionState)
		case machine.Taken:
			if maybeTainted {
				predecessor = planTaken(m, warn)
			}
		}
	}

	node.SkipsCleaning, node.Outdated = false, true
	route, err := hopefully(node, plan.policy().Route)
	warn.unknownState(err)
	if resumes {
		route.Certain &^= provision.Installs
		if node.State.Running() || node.State.Busy() {
			route.States = nil
		}
	}
	if plan.NodeUUID.IsUnknown() {
		summary := "A new deployment reinstalls its node"
		if route.Harm.Erases() {
			summary += ", and erases disks if an attempt fails"
		}
		diags.AddWarning(summary, "The node is known only after apply. The image overwrites its root disk. "+
			"A node that is not available yet, such as a quarantined one, is cleaned first, which erases disks.")
	} else {
		warn.harm(route)
		warn.refusal("deployed", route, node)
	}
	if plan.ProvisionState = types.StringUnknown(); !plan.NodeUUID.IsUnknown() && !route.Harm.Erases() {
		plan.ProvisionState = types.StringValue(string(provision.Active))
	}
	return predecessor
}

// planAdoption cannot see the ironic_node, whose default target would clean the machine first.
func (r *deploymentResource) planAdoption(ctx context.Context, plan *deploymentModel, diags *diag.Diagnostics) {
	plan.ProvisionState = types.StringValue(string(provision.Active))
	m := peek(ctx, r.Backend, plan.node())
	switch {
	case m == nil:
		diags.AddWarning("A machine is adopted as it runs", "Nothing is installed on it. Its ironic_node must have target_state = \"manageable\": "+
			"the way to \"available\" wipes the machine before it can be adopted.")
	case !m.Adoptable() && m.Admission(r.Owner) != machine.Resumable:
		warnings{diags, m.Name()}.taken(m)
	case m.Node.ProvisionState == provision.Available && !m.Observe().SkipsCleaning:
		warnings{diags, m.Name()}.add(" may be empty", "It is available, so Ironic may have cleaned it, and adopt installs nothing. "+
			"If it runs no system, set adopt = false.")
	}
}

func (w warnings) taken(m *machine.Machine) {
	w.add(" holds another instance", "It is in %q. Unless that changes first, its deployment fails.\n\n%s", m.Node.ProvisionState, machine.TakenAdvice(m))
}

// createPermit reads back what planCreate planned.
func (d *deploymentModel) createPermit() machine.Permit {
	if d.ProvisionState.IsUnknown() {
		return machine.Permit{Harm: provision.Installs | provision.Cleans | provision.Discards}
	}
	return machine.Permit{Harm: provision.Installs}
}

// planTaken cannot tell a tainted resource from a new one: Terraform shows both as a create.
func planTaken(m *machine.Machine, warn warnings) machine.Permit {
	if _, marked := m.Deployment(); !marked {
		warn.taken(m)
		return machine.Permit{}
	}
	seen := m.Snapshot()
	route, _ := hopefully(seen.Node, machine.UndeployRoute)
	warn.add(": this plan erases disks if it replaces a tainted deployment", "%sAn ironic_deployment runs on it. If that is this resource, "+
		"it is undeployed, and all data on the machine is lost. If it is another, this create fails and leaves the machine as it is.\n\n%s",
		routeLine(route), machine.TakenAdvice(m))
	return seen.Permit(route)
}

var deploymentReadOnly = []string{"id", "provision_state", "last_error", "instance_uuid", "incomplete", "claim_id"}

func (r *deploymentResource) planUpdate(ctx context.Context, plan, state *deploymentModel, seen deploymentSnapshot,
	req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse,
) (intent resume.Intent) {
	diags := &resp.Diagnostics
	warn, node := warnings{diags, seen.Name}, seen.Node
	digest := plan.digest(ctx, state.node())
	switch {
	case state.Imported():
	case digest == "":
		node.Outdated = true
	case seen.Last.OtherImage != nil && !seen.Interrupted:
		node.Outdated = plan.namesAnother(ctx, seen.Last.OtherImage)
	case digest == seen.Last.Upgraded && seen.Installed == seen.Last.Digest:
	case seen.Edited && digest == state.digest(ctx, state.node()):
		// ignore_changes has carried the edit into the plan.
	default:
		node.Outdated = digest != seen.Installed
	}

	moved := plan.node() != state.node()
	if moved || node.Outdated && node.State.Deployed() && node.WasActive && values.Keyword(plan.OnChange) == "replace" {
		resp.RequiresReplace = replacedPaths(plan, state, moved)
		intent.Destroy = planUndeploy(seen.snapshot, diags)
		r.planCreate(ctx, plan, false, diags) // Terraform drops the warnings of the plan that follows this one
		if node.Retired && !moved {
			warn.refusal("deployed again", provision.Route{Refusal: provision.IsRetired}, node)
		}
		plan.ProvisionState = types.StringUnknown()
		diags.Append(resp.Plan.Set(ctx, plan)...)
		return intent
	}
	// For -replace, which Terraform does not tell a provider of.
	intent.Destroy = planUndeploy(seen.snapshot, new(diag.Diagnostics))

	deploys := !state.Imported() && (node.Outdated || !node.State.Running())
	if deploys {
		route, err := hopefully(node, plan.policy().Route)
		warn.unknownState(err)
		warn.harm(route)
		warn.refusal("deployed", route, node)
		intent.Apply.Harm = route.Harm
	}
	deploysKey.Set(ctx, resp.Private, deploys, diags)
	if state.Imported() && plan.namesAnother(ctx, state.info(ctx)["image_source"]) {
		warn.add(" runs another image", "This apply only records the import. The plan after it installs the configured image_source, "+
			"unless you set that to the one that the machine runs.")
	}

	unsettled := state.Imported() || state.Incomplete.ValueBool() || seen.Interrupted
	ignored := deploymentReadOnly
	if state.unread() {
		ignored = append([]string{"instance_info"}, ignored...) // it lacks the capabilities, and the digest has spoken for the rest
	}
	if !deploys && !unsettled && values.Same(deploymentSpelling.KeepPrior(req.Plan.Raw, req.State.Raw), req.State.Raw, ignored...) {
		resp.Plan.Raw = req.State.Raw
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
