package baremetal

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	planner "github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// ModifyPlan finds the route from prior state and configuration. It asks Ironic only about settings that are new, and about a node that may have been abandoned.
func (r *Node) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	plan := values.Decode[nodeModel](ctx, req.Plan.Schema, req.Plan.Raw, diags)
	state := values.Decode[nodeModel](ctx, req.State.Schema, req.State.Raw, diags)
	config := values.Decode[nodeModel](ctx, req.Config.Schema, req.Config.Raw, diags)
	seen, wasSeen := nodeKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}

	if state != nil && !wasSeen {
		seen.snapshot = snapshot{Name: state.Name.ValueString(), Node: provision.Node{State: provision.State(state.ProvisionState.ValueString())}}
	}

	var intent lifecycle.Intent
	switch {
	case plan == nil:
		intent.Destroy = announce(diags, state.removal().Plan(r.noticeAbandonment(ctx, seen), seen.Deployed))
	case state == nil:
		// Only an object that is not tainted hands its private data to the plan of its replacement.
		previous, _ := lifecycle.IntentKey.Get(ctx, req.Private, diags)
		intent = lifecycle.Intent{Resumes: !wasSeen, Keep: strings.TrimSpace(plan.Name.ValueString()), Destroy: previous.Destroy}
		enrolled := nodeSnapshot{snapshot: snapshot{Node: provision.Node{State: provision.Enroll}}}
		result, _ := plan.planRoute(ctx, plan.spec(ctx, impact.Impact{}), machine.NodeSettings{}, enrolled, diags)
		r.requireFeatures(ctx, plan, result, diags)
		diags.Append(resp.Plan.Set(ctx, plan)...)
	default:
		// For -replace, which Terraform does not tell a provider of.
		intent.Destroy = state.removal().Plan(seen.snapshot, seen.Deployed).Impact
		intent.Apply = r.planUpdate(ctx, nodeChange{plan, state, config, r.readNewSettings(ctx, plan, state, seen)}, req, resp)
		if r.Backend != nil {
			r.RememberPlan(state.ID.ValueString(), backend.PlannedNode{
				Name: strings.TrimSpace(plan.Name.ValueString()), Traits: spelledTraits(plan.Traits), RootDevice: plan.rootDevice(ctx, state),
				SkipsCleaning: plan.AutomatedClean.IsUnknown() || plan.AutomatedClean.Equal(types.BoolValue(false)),
				ChangesBoot:   plan.changesBoot(state),
			})
		}
	}
	lifecycle.IntentKey.Set(ctx, resp.Private, intent, diags)
}

// noticeAbandonment looks whether a role has abandoned the node since its state was saved, which is the usual step before its removal.
// Terraform 1.11 plans the destroy of a resource that has left the configuration without that resource's refresh.
func (r *Node) noticeAbandonment(ctx context.Context, seen nodeSnapshot) snapshot {
	if seen.Member && seen.Node.Maintenance != provision.NoMaintenance {
		if m := peek(ctx, r.Backend, seen.UUID); m != nil && m.Observe().Abandoned {
			seen.Node = m.Observe()
		}
	}
	return seen.snapshot
}

// readNewSettings reads the firmware and BIOS settings that no refresh has, because the state does not declare them. Unread, they count as lacking.
func (r *Node) readNewSettings(ctx context.Context, plan, state *nodeModel, seen nodeSnapshot) nodeSnapshot {
	want := plan.hardware(ctx)
	if seen.Reading.Covers(want) || state.Imported() {
		return seen
	}
	if m := peek(ctx, r.Backend, state.ID.ValueString()); m != nil {
		ctx, cancel := context.WithTimeout(ctx, backend.PeekTimeout)
		defer cancel()
		seen.Reading, _ = m.ReadHardware(ctx, want, seen.Reading)
	}
	return seen
}

// requireFeatures refuses a change that this Ironic is too old for.
func (r *Node) requireFeatures(ctx context.Context, plan *nodeModel, result planner.Result, diags *diag.Diagnostics) {
	var features []string
	for feature, used := range map[string]bool{
		"firmware": !plan.Firmware.IsNull(), "network_data": !plan.NetworkData.IsNull(), "parent_node": !plan.ParentNode.IsNull(),
		"disable_power_off": !plan.DisablePowerOff.IsNull(), "servicing": slices.Contains(result.Route.States, provision.Servicing),
	} {
		if used {
			features = append(features, feature)
		}
	}
	slices.Sort(features)
	if err := r.Require(ctx, features...); err != nil {
		diags.AddError(plan.subject()+" needs a newer Ironic", err.Error()+".")
	}
}

// rootDevice returns the hint that the update from prior leaves in properties, or "" if neither declares one.
func (n *nodeModel) rootDevice(ctx context.Context, prior *nodeModel) disks.Hint {
	properties, _ := values.Document(ctx, n.Properties)
	hint := declared.At(properties, "root_device")
	if hint == nil && (prior.Imported() || values.Object(ctx, prior.Properties)["root_device"] == nil) {
		return ""
	}
	return disks.HintOf(hint)
}

// changesBoot reports whether the update from prior changes the node's boot or deploy interface, or what those two read.
func (n *nodeModel) changesBoot(prior *nodeModel) bool {
	return !n.Driver.Equal(prior.Driver) || !n.BootInterface.Equal(prior.BootInterface) || !n.DeployInterface.Equal(prior.DeployInterface) ||
		!n.DriverInfo.Equal(prior.DriverInfo) || !n.Properties.Equal(prior.Properties)
}

type nodeChange struct {
	plan, state, config *nodeModel
	seen                nodeSnapshot
}

// NodeReadOnly names the attributes of a node that no configuration sets.
var NodeReadOnly = append([]string{
	"id", "provision_state", "power_state", "last_error", "fault", "instance_uuid", "quarantine_reason",
	"firmware_versions", "provision_route", "incomplete", "claim_id",
}, permit.Names...)

func (r *Node) planUpdate(ctx context.Context, c nodeChange, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) impact.Impact {
	plan, state, diags := c.plan, c.state, &resp.Diagnostics
	if values.Keyword(plan.TargetState) == "enroll" && values.Keyword(state.TargetState) != "enroll" && c.seen.Node.State != provision.Enroll && !c.seen.Node.Adopted {
		cause, advice := provision.NoWayBack.Explain(c.seen.Node)
		diags.AddAttributeError(path.Root("target_state"), "Invalid target_state",
			"Node "+c.seen.Name+" is in \""+string(c.seen.Node.State)+"\", and "+cause+". "+advice)
		return impact.Impact{}
	}
	c.keepInterfaces()
	previous := state.previous(ctx, plan, c.seen)
	spec := plan.spec(ctx, impact.Impact{})
	spec.Release, spec.PriorTarget, spec.Imported = state.releases(plan, c.seen), state.appliedTarget(), state.Imported()
	result, gap := plan.planRoute(ctx, spec, previous, c.seen, diags)
	route := result.Route
	c.advise(ctx, previous, route, warnings{diags, c.seen.Name})

	resp.Plan.Raw = values.Encode(ctx, resp.Plan.Schema, plan, diags)
	moves := len(route.States) > 0 || route.Refusal != "" || !c.seen.Node.State.Known()
	unsettled := state.Imported() || state.Incomplete.ValueBool() || c.seen.SecretLost || c.switchesPower() || gap.Open()
	if !moves && !unsettled && values.Same(NodeSpelling.KeepPrior(resp.Plan.Raw, req.State.Raw), req.State.Raw, NodeReadOnly...) {
		resp.Plan.Raw = values.Unchanged(req.Plan.Raw, req.State.Raw)
		return impact.Impact{}
	}

	r.requireFeatures(ctx, plan, result, diags)
	if !moves && len(state.ProvisionRoute.Elements()) > 0 && !req.Config.Raw.IsFullyKnown() {
		// Once all is known there may be no change at all, and then the old route stays.
		plan.ProvisionRoute = types.ListUnknown(types.StringType)
	}
	unknown := types.StringUnknown()
	plan.ID, plan.Status = state.ID, state.Planned()
	plan.nodeObserved = nodeObserved{unknown, unknown, unknown, unknown, unknown, unknown}
	diags.Append(resp.Plan.Set(ctx, plan)...)
	resp.Plan.Raw = NodeSpelling.KeepPrior(resp.Plan.Raw, req.State.Raw)
	return result.Impact
}

// keepInterfaces plans no change for an interface that is left to Ironic, unless the driver changes.
func (c nodeChange) keepInterfaces() {
	sameDriver := !c.plan.Driver.IsUnknown() && values.Keyword(c.plan.Driver) == values.Keyword(c.state.Driver)
	configured, prior := c.config.textFields(), c.state.textFields()
	for field, value := range c.plan.textFields() {
		if provision.IsInterface(field) && configured[field].IsNull() {
			*value = types.StringUnknown()
			if sameDriver {
				*value = *prior[field]
			}
		}
	}
}

func (c nodeChange) switchesPower() bool {
	target := values.Keyword(c.plan.TargetPowerState)
	return target != "" && machine.PowerAfter(target) != c.state.PowerState.ValueString() && !c.seen.Node.State.Busy()
}

// planRoute sets provision_route and the permit's flags, and warns of what lies on the route.
func (n *nodeModel) planRoute(ctx context.Context, spec machine.NodeSpec, previous machine.NodeSettings, seen nodeSnapshot, diags *diag.Diagnostics) (planner.Result, hardware.Gap) {
	ifUnknown := func(settings ...attr.Value) planner.Maybe[bool] {
		if values.Known(ctx, settings...) {
			return nil
		}
		return planner.Either()
	}
	change := planner.Node{
		Seen: seen.snapshot, PriorTarget: spec.PriorTarget, GivenUp: seen.givenUp(), Target: planner.Is(spec.Goal.Target),
		Inspect: flag(n.Inspect), AllowUndeploy: flag(n.AllowUndeploy), AllowService: flag(n.AllowService),
		Retired: ifUnknown(n.Retired), SkipsCleaning: ifUnknown(n.AutomatedClean), EndsMaintenance: ifUnknown(n.Maintenance),
		Unconfigured: ifUnknown(n.RAID, n.BIOSSettings, n.Firmware),
	}
	foreseen := spec.Foresee(previous, seen.Node)
	gap := spec.Gap(previous, foreseen, seen.Hardware, seen.Reading)
	change.Seen.Name, change.Seen.Node = n.label(), gap.Mark(foreseen)
	if seen.UUID != "" {
		change.Details = gap.Details()
	}
	if n.TargetState.IsUnknown() {
		change.Target = planner.Maybe[provision.Target]{provision.ToAvailable, provision.ToManageable, provision.ToEnroll, provision.ToStay}
	}
	if n.Maintenance.IsUnknown() {
		change.Seen.Node.Maintenance = seen.Node.Maintenance
	}
	if seen.Node.Protected {
		change.Protected = ifUnknown(n.Protected)
	}
	if seen.Node.Quarantined {
		change.Quarantined = ifUnknown(n.ReleaseTrigger)
	}
	if seen.Node.Adopted || len(gap.Changes)+len(gap.Drift) > 0 && seen.UUID != "" {
		// The goal decides whether an adopted node's first settings count as applied, and whether drift is put right.
		change.Unconfigured = ifUnknown(n.RAID, n.BIOSSettings, n.Firmware, n.TargetState, n.AllowUndeploy, n.AllowService)
	}
	change.Serviceable = change.Unconfigured

	result := change.Plan()
	result.Notices = append(result.Notices, gap.Notices(n.label())...)
	n.FirmwareVersions = types.MapUnknown(types.StringType)
	if n.Firmware.IsNull() {
		n.FirmwareVersions = types.MapNull(types.StringType)
	}
	n.ProvisionRoute, n.Flags = routeValue(result.Route), permit.Planned(announce(diags, result))
	if result.Undecided {
		n.ProvisionRoute = types.ListUnknown(types.StringType)
	}
	return result, gap
}

func flag(value types.Bool) planner.Maybe[bool] {
	return planner.Flag(value.ValueBool(), value.IsUnknown())
}

// advise says what the plan leaves undone, and why.
func (c nodeChange) advise(ctx context.Context, previous machine.NodeSettings, route provision.Route, warn warnings) {
	node, stays := c.seen.Node, len(route.States) == 0
	staysUp := stays && values.Keyword(c.plan.TargetState) == "available"
	switch {
	case c.seen.Foreign:
		warn.add(" has been taken over", "Another ironic_node, probably of another workspace, has claimed this node, so any change to the node from here fails. "+
			"Give each workspace its own owner_id. If the node does belong here, run terraform state rm on this resource, and import the node.")
	case node.Maintenance == provision.PowerFailure && route.Refusal == "":
		warn.add(" has a BMC that Ironic cannot reach", "Ironic has put the node into maintenance, and cannot power, rebuild or undeploy the machine. %s\n\n"+
			"Ironic's last error: %s",
			provision.PowerFailureAdvice, c.state.LastError.ValueString())
	case stays && node.State == provision.ServiceFailed && route.Refusal == "":
		warn.add(" is in \"service failed\"", "Servicing has failed. The machine's disks are as they were, but its system may be down. %s\n\nIronic's last error: %s", provision.ServiceFailedAdvice, c.seen.Cause)
	case staysUp && node.State.Broken():
		warn.add(" is in \""+string(node.State)+"\"", "ironic_node leaves the node alone, because the machine may still hold data. "+
			"If this plan retries the node's deployment, you need not do anything else. "+
			"To reclaim the machine instead, and lose its data, apply target_state = \"manageable\".\n\nIronic's last error: %s", cmp.Or(c.seen.Cause, c.state.LastError.ValueString()))
	case staysUp && node.Quarantined && node.State == provision.Manageable:
		warn.add(" is quarantined", "The node stays in \"manageable\" until you release it. "+
			"Repair the machine, and then change release_trigger, or apply a deployment that names the node. Either way, Ironic cleans the node.\n\nReason: %s",
			c.state.QuarantineReason.ValueString())
	case staysUp && c.plan.Inspect.ValueBool() && !c.state.Inspect.ValueBool() && !node.Inspected && node.State != provision.Manageable:
		warn.add(" is not inspected now", "Ironic inspects a node in \"manageable\", and this node is already past that state. "+
			"The node will be inspected the next time that it is \"manageable\".")
	}
	if c.seen.Member && slices.Contains(route.States, provision.Servicing) {
		warn.add(" is serviced outside its role's rollout", "The node is a member of a role, but a change to its ironic_node ignores the role's batches, drain script and quorum. "+
			"To roll out firmware or BIOS settings in batches, declare them in the role's baremetal attribute instead.")
	}
	if c.state.Imported() {
		warn.add(" is new to this resource", "This apply records the imported node. A value that the plan shows as removed stays in Ironic, and Terraform does not manage it. "+
			"RAID and BIOS settings count as applied. If Ironic reports other settings, the next plan shows the difference.")
		if slices.Contains(c.state.secrets(), declared.Mask) {
			warn.add(": its secrets are taken on trust", "The old state has only Ironic's mask in place of the secrets, so the provider cannot compare them. "+
				"This apply records the configured secrets, and does not send them to Ironic. To change a secret, do so in a later apply.")
		}
	}
	if !c.state.Imported() && c.state.describesAdopted(c.plan, c.seen) {
		warn.add(": its RAID and BIOS settings count as applied", "The machine was adopted while running, so this apply only records raid and bios_settings, and does not change the machine. "+
			"A later change to those settings is applied as usual.")
	}
	if c.switchesPower() && node.State.Running() && machine.PowerAfter(values.Keyword(c.plan.TargetPowerState)) == "power off" {
		warn.add(" will be powered off", "The node runs an instance, and its target_power_state is \"power off\". "+
			"To keep the machine running, remove target_power_state or set it to \"power on\".")
	}
	if moved := c.changedIdentity(ctx); node.State.Deployed() && !c.state.Imported() && (len(moved) > 1 || slices.Contains(moved, "BMC")) {
		warn.add(" may be given another machine's identity", "The node runs an instance, and this plan changes its %s. "+
			"If the new values belong to another machine, do not apply: Ironic would power, rebuild and clean that other machine from then on.\n\n"+
			"This usually happens when the nodes use count, and an entry is removed from the list. Use for_each with the machines' names instead, and add moved blocks.", strings.Join(moved, " and its "))
	}
	if blocked := c.blockedEdits(ctx, previous, route); len(blocked) > 0 {
		warn.add(" cannot take this change", "Ironic does not change %s in %q. The apply will fail for this node, unless the node is in another state by then.\n\n%s",
			strings.Join(blocked, ", "), node.State, machine.EditAdvice)
	}
}

// changedIdentity lists which of the things that tell one machine from another are replaced.
func (c nodeChange) changedIdentity(ctx context.Context) (changed []string) {
	from, to := c.state.settings(ctx), c.plan.settings(ctx)
	if to.Name() != "" && to.Name() != from.Name() {
		changed = append(changed, "name")
	}
	if slices.ContainsFunc(declared.Keys(from.DriverInfo), func(key string) bool {
		locates := strings.HasSuffix(key, "_address") || key == "ipmi_port" || key == "redfish_system_id"
		return locates && to.DriverInfo[key] != nil && !declared.Matches(from.DriverInfo[key], to.DriverInfo[key])
	}) {
		changed = append(changed, "BMC")
	}
	if len(from.Ports) > 0 && len(to.Ports) > 0 && !slices.ContainsFunc(sortedKeys(from.Ports), func(mac string) bool { return to.Ports[mac] != nil }) {
		changed = append(changed, "MACs")
	}
	return changed
}

func (c nodeChange) blockedEdits(ctx context.Context, previous machine.NodeSettings, route provision.Route) (blocked []string) {
	states := append(slices.Clone(route.States), c.seen.Node.State)
	inMaintenance := c.plan.Maintenance.ValueBool() || c.seen.Node.Maintenance != provision.NoMaintenance
	from, to := c.state.settings(ctx), c.plan.settings(ctx)
	for _, field := range declared.Keys(to.Fields) {
		editable := func(s provision.State) bool {
			return machine.Editable(field, from.Fields[field], to.Fields[field], s, inMaintenance)
		}
		if !declared.Equal(from.Fields[field], to.Fields[field]) && field != "protected" && !slices.ContainsFunc(states, editable) {
			blocked = append(blocked, field)
		}
	}
	rewirable := slices.ContainsFunc(states, func(s provision.State) bool { return provision.Editable(provision.PortSettings, s, inMaintenance) })
	for _, port := range c.plan.ports() {
		mac := values.MAC(port.Address.ValueString())
		if before, exists := previous.Ports[mac]; exists && !rewirable && !reflect.DeepEqual(before, to.Ports[mac]) {
			blocked = append(blocked, "the settings of port "+mac)
		}
	}
	return blocked
}
