package baremetal

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/resume"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// ModifyPlan reads nothing: the route follows from prior state and configuration alone.
func (r *nodeResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var plan, state, config *nodeModel
	diags := &resp.Diagnostics
	diags.Append(req.Plan.Get(ctx, &plan)...)
	diags.Append(req.State.Get(ctx, &state)...)
	diags.Append(req.Config.Get(ctx, &config)...)
	seen, wasSeen := nodeKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}

	if state != nil && !wasSeen {
		seen.snapshot = snapshot{Name: state.Name.ValueString(), Node: provision.Node{State: provision.State(state.ProvisionState.ValueString())}}
	}

	var intent resume.Intent
	switch {
	case plan == nil:
		intent.Destroy = state.planRemoval(seen, diags)
	case state == nil:
		// Only an object that is not tainted hands its private data to the plan of its replacement.
		previous, _ := resume.IntentKey.Get(ctx, req.Private, diags)
		intent = resume.Intent{Resumes: !wasSeen, Keep: strings.TrimSpace(plan.Name.ValueString()), Destroy: previous.Destroy}
		plan.planCreate(ctx, diags)
		diags.Append(resp.Plan.Set(ctx, plan)...)
	default:
		// For -replace, which Terraform does not tell a provider of.
		intent.Destroy = state.planRemoval(seen, new(diag.Diagnostics))
		intent.Apply = planNodeUpdate(ctx, nodeChange{plan, state, config, seen}, req, resp)
		if r.Backend != nil {
			r.RememberPlan(state.ID.ValueString(), backend.PlannedNode{Name: strings.TrimSpace(plan.Name.ValueString()), Traits: spelledTraits(plan.Traits)})
		}
	}
	resume.IntentKey.Set(ctx, resp.Private, intent, diags)
}

func (n *nodeModel) planCreate(ctx context.Context, diags *diag.Diagnostics) provision.Route {
	return n.planRoute(ctx, n.spec(ctx, machine.Permit{}), machine.NodeSettings{}, nodeSnapshot{snapshot: snapshot{Node: provision.Node{State: provision.Enroll}}}, diags)
}

type nodeChange struct {
	plan, state, config *nodeModel
	seen                nodeSnapshot
}

var nodeReadOnly = []string{
	"id", "provision_state", "power_state", "last_error", "fault", "instance_uuid", "quarantine_reason",
	"provision_route", "incomplete", "claim_id",
}

func planNodeUpdate(ctx context.Context, c nodeChange, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) machine.Permit {
	plan, state, diags := c.plan, c.state, &resp.Diagnostics
	if values.Keyword(plan.TargetState) == "enroll" && values.Keyword(state.TargetState) != "enroll" && c.seen.Node.State != provision.Enroll && !c.seen.Node.Adopted {
		cause, advice := machine.Explain(provision.NoWayBack, c.seen.Node)
		diags.AddAttributeError(path.Root("target_state"), "Invalid target_state",
			"Node "+c.seen.Name+" is in \""+string(c.seen.Node.State)+"\", and "+cause+". "+advice)
		return machine.Permit{}
	}
	c.keepInterfaces()
	previous := state.previous(ctx, plan, c.seen)
	spec := plan.spec(ctx, machine.Permit{})
	spec.Release, spec.Reclaim = state.releases(plan, c.seen), state.reclaims(plan)
	route := plan.planRoute(ctx, spec, previous, c.seen, diags)
	c.advise(ctx, previous, route, warnings{diags, c.seen.Name})

	diags.Append(resp.Plan.Set(ctx, plan)...)
	moves := len(route.States) > 0 || route.Refusal != "" || !c.seen.Node.State.Known()
	unsettled := state.Imported() || state.Incomplete.ValueBool() || c.seen.SecretLost || c.switchesPower()
	if !moves && !unsettled && values.Same(nodeSpelling.KeepPrior(resp.Plan.Raw, req.State.Raw), req.State.Raw, nodeReadOnly...) {
		resp.Plan.Raw = req.State.Raw
		return machine.Permit{}
	}

	if !moves && len(state.ProvisionRoute.Elements()) > 0 && !req.Config.Raw.IsFullyKnown() {
		// Once all is known there may be no change at all, and then the old route stays.
		plan.ProvisionRoute = types.ListUnknown(types.StringType)
	}
	unknown := types.StringUnknown()
	plan.ID, plan.Status = state.ID, state.Planned()
	plan.nodeObserved = nodeObserved{unknown, unknown, unknown, unknown, unknown, unknown}
	diags.Append(resp.Plan.Set(ctx, plan)...)
	resp.Plan.Raw = nodeSpelling.KeepPrior(resp.Plan.Raw, req.State.Raw)
	return c.seen.Permit(route)
}

// keepInterfaces plans no change for an interface that is left to Ironic, unless the driver changes.
func (c nodeChange) keepInterfaces() {
	sameDriver := !c.plan.Driver.IsUnknown() && values.Keyword(c.plan.Driver) == values.Keyword(c.state.Driver)
	configured, prior := c.config.textFields(), c.state.textFields()
	for field, value := range c.plan.textFields() {
		if provision.IsInterface(field) && configured[field].IsNull() {
			if *value = types.StringUnknown(); sameDriver {
				*value = *prior[field]
			}
		}
	}
}

func (c nodeChange) switchesPower() bool {
	target := values.Keyword(c.plan.TargetPowerState)
	return target != "" && machine.PowerAfter(target) != c.state.PowerState.ValueString() && !c.seen.Node.State.Busy()
}

// planRoute sets provision_route, and warns of what lies on it.
func (n *nodeModel) planRoute(ctx context.Context, spec machine.NodeSpec, previous machine.NodeSettings, seen nodeSnapshot, diags *diag.Diagnostics) provision.Route {
	warn := warnings{diags, n.label()}
	node := spec.Foresee(previous, seen.Node, seen.Hardware)

	decided := values.Known(ctx, n.TargetState, n.Inspect, n.AllowUndeploy, n.Retired, n.Protected, n.Maintenance, n.AutomatedClean,
		n.RAID, n.BIOSSettings) && (!spec.Release || !n.ReleaseTrigger.IsUnknown())
	if !decided {
		n.ProvisionRoute = types.ListUnknown(types.StringType)
		if n.worstHarm(ctx, spec.Goal, node).Erases() {
			warn.add(": this plan erases disks, depending on values known only after apply",
				"Its route from %q cannot be told yet, and may pass through cleaning, which wipes all disks of the machine.", node.State)
		}
		return provision.Route{} // apply plans again, with the values
	}

	route, err := provision.Plan(node, spec.Goal)
	n.ProvisionRoute = routeValue(route)
	if !warn.unknownState(err) {
		warn.harm(route)
		what := "made " + string(spec.Goal.Target)
		if route.Refusal == provision.NeedsCleaning {
			what = "reconfigured"
		}
		warn.refusal(what, route, node)
	}
	return route
}

// worstHarm gives each unknown value its most permissive meaning.
func (n *nodeModel) worstHarm(ctx context.Context, goal provision.Goal, node provision.Node) (harm provision.Harm) {
	node.Unconfigured = node.Unconfigured || !values.Known(ctx, n.RAID, n.BIOSSettings)
	goal.AllowUndeploy = goal.AllowUndeploy || n.AllowUndeploy.IsUnknown()
	node.Retired = node.Retired && !n.Retired.IsUnknown()
	node.Protected = node.Protected && !n.Protected.IsUnknown()
	node.SkipsCleaning = node.SkipsCleaning && !n.AutomatedClean.IsUnknown()
	if n.Maintenance.IsUnknown() {
		node.Maintenance = provision.NoMaintenance
	}
	targets := []provision.Target{goal.Target}
	if n.TargetState.IsUnknown() {
		targets = []provision.Target{provision.ToManageable, provision.ToAvailable}
	}
	for _, goal.Target = range targets {
		route, _ := provision.Plan(node, goal)
		harm |= route.Harm
	}
	return harm
}

// advise says what the plan leaves undone, and why.
func (c nodeChange) advise(ctx context.Context, previous machine.NodeSettings, route provision.Route, warn warnings) {
	node, stays := c.seen.Node, len(route.States) == 0
	staysUp := stays && values.Keyword(c.plan.TargetState) == "available"
	switch {
	case c.seen.Foreign:
		warn.add(" has been taken over", "Another create has claimed it, so any change to it here fails. Give each workspace its own owner_id.")
	case staysUp && node.State.Broken():
		warn.add(" is in \""+string(node.State)+"\"", "ironic_node leaves it alone, because it may still hold data. Its deployment can try again. "+
			"To reclaim the machine and lose that data, apply target_state = \"manageable\".\n\nIronic's last error: %s", c.state.LastError.ValueString())
	case staysUp && node.Quarantined && node.State == provision.Manageable:
		warn.add(" is quarantined", "It stays in \"manageable\" until release_trigger changes, or a deployment that names it is applied.\n\nReason: %s",
			c.state.QuarantineReason.ValueString())
	case staysUp && c.plan.Inspect.ValueBool() && !c.state.Inspect.ValueBool() && !node.Inspected && node.State != provision.Manageable:
		warn.add(" is not inspected now", "It is past \"manageable\" already. It will be inspected when it is next there.")
	}
	if c.state.Imported() {
		warn.add(" is new to this resource", "This apply records it. Whatever the plan shows as removed is only left unmanaged, and stays in Ironic. "+
			"RAID and BIOS settings count as applied.")
		if slices.Contains(c.state.secrets(), declared.Mask) {
			warn.add(": its secrets are taken on trust", "The old state holds only Ironic's mask, so the configured secrets are recorded and not sent. "+
				"Rotate them in a later apply.")
		}
	}
	if !c.state.Imported() && c.state.describesAdopted(c.plan, c.seen) {
		warn.add(": its RAID and BIOS settings count as applied", "The machine was adopted as it runs, so they are only recorded. A later change applies them.")
	}
	if c.switchesPower() && node.State.Running() && machine.PowerAfter(values.Keyword(c.plan.TargetPowerState)) == "power off" {
		warn.add(" will be powered off", "It runs an instance, and target_power_state is \"power off\".")
	}
	if blocked := c.blockedEdits(ctx, previous, route); len(blocked) > 0 {
		warn.add(" cannot take this change", "Ironic does not change %s in %q. Unless the node moves first, the apply fails for it.\n\n%s",
			strings.Join(blocked, ", "), node.State, machine.EditAdvice)
	}
}

func (c nodeChange) blockedEdits(ctx context.Context, previous machine.NodeSettings, route provision.Route) (blocked []string) {
	states := append(slices.Clone(route.States), c.seen.Node.State)
	inMaintenance := c.plan.Maintenance.ValueBool() || c.seen.Node.Maintenance != provision.NoMaintenance
	from, to := c.state.settings(ctx), c.plan.settings(ctx)
	for _, field := range declared.Keys(to.Fields) {
		editable := func(s provision.State) bool {
			return machine.Editable(field, from.Fields[field], to.Fields[field], s, inMaintenance)
		}
		if from.Fields[field] != to.Fields[field] && field != "protected" && !slices.ContainsFunc(states, editable) {
			blocked = append(blocked, field)
		}
	}
	rewirable := slices.ContainsFunc(states, func(s provision.State) bool { return provision.Editable(provision.PortSettings, s, inMaintenance) })
	for _, port := range c.plan.ports(ctx) {
		mac := values.MAC(port.Address.ValueString())
		if before, exists := previous.Ports[mac]; exists && !rewirable && !reflect.DeepEqual(before, to.Ports[mac]) {
			blocked = append(blocked, "the settings of port "+mac)
		}
	}
	return blocked
}

// planRemoval warns of what a destroy does.
func (n *nodeModel) planRemoval(seen nodeSnapshot, diags *diag.Diagnostics) machine.Permit {
	warn := warnings{diags, seen.Name}
	removal := n.removal(machine.Permit{})
	route, err := removal.Route(seen.Node)
	switch {
	case seen.Foreign, warn.unknownState(err):
		return machine.Permit{}
	case removal.GivesUp(seen.Node):
		warn.add(" is given up", "It is deleted from Ironic as it is. The machine keeps its instance, its data and its power.")
	case route.Refusal == provision.RunsInstance && seen.Deployed, route.Refusal == provision.IsClaimed:
		// The usual destroy removes that first, so one summary serves all nodes.
		diags.AddWarning("A node that is in use is to be destroyed", "Node "+seen.Name+" can go only after its deployment or allocation. "+
			"If this plan does not destroy that too, the apply fails for this node and leaves it as it is. "+
			"With allow_undeploy applied, ironic_node undeploys the instance itself.")
	default:
		warn.harm(route)
		warn.refusal("destroyed", route, seen.Node)
	}
	return seen.Permit(route)
}
