package baremetal

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type nodeSnapshot struct {
	snapshot
	// Deployed is set when an ironic_deployment has marked the instance as its own.
	Deployed bool               `json:"deployed,omitempty"`
	Hardware *hardware.Progress `json:"hardware,omitempty"`
	Reading  hardware.Reading   `json:"reading,omitzero"`
	// Member is set when the instance is a role's.
	Member bool `json:"member,omitempty"`
	// Cause is why the node is in a failed state.
	Cause string `json:"cause,omitempty"`
	// SecretLost is set when Ironic lacks one of WriteOnlyKeys.
	SecretLost bool `json:"secret_lost,omitempty"`
	nodeMemory
}

// nodeMemory is what applies have done that no refresh can read back.
type nodeMemory struct {
	// WriteOnlyKeys are the keys of driver_secrets_wo that were last sent.
	WriteOnlyKeys []string `json:"write_only_keys,omitempty"`
	// GivenUp is plan.Node.GivenUp. It is nil after an import, and in the state of an earlier release.
	GivenUp *bool `json:"given_up,omitempty"`
}

func (s nodeSnapshot) givenUp() bool {
	if s.GivenUp == nil {
		return s.Node.State == provision.Available && !s.Node.SkipsCleaning
	}
	return *s.GivenUp
}

const nodeKey lifecycle.Key[nodeSnapshot] = "node"

func (r *Node) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := values.Decode[nodeModel](ctx, req.State.Schema, req.State.Raw, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	op := newOperation(ctx, &resp.Diagnostics, state.subject(), state.secrets())
	op.redacted = state.LastError.ValueString()
	defer op.Close()
	defer func() { identity.Set(ctx, resp.Identity, state.ID.ValueString(), &resp.Diagnostics) }()
	m, err := op.recall(r.Backend, state.Timeouts.Read, state.ID.ValueString())
	if errors.Is(err, ironic.ErrNotFound) {
		lifecycle.Gone(ctx, resp)
		return
	}
	if op.ReadFailed(err) || op.ReadFailed(state.refresh(op, m)) {
		return
	}
	if state.Incomplete.ValueBool() {
		warnings{&resp.Diagnostics, m.Name()}.add(" is not finished", "The node is in %q. %s", m.Node.ProvisionState, lifecycle.Kept)
	}
	r.RememberSecrets(m.Node.UUID, op.Secrets)
	seen, _ := nodeKey.Get(ctx, req.Private, &resp.Diagnostics)
	reading, err := m.ReadHardware(op.Ctx, state.hardware(ctx), seen.Reading)
	if op.ReadFailed(err) {
		return
	}
	state.observeFirmware(reading)
	seen = state.snapshot(m, reading, seen.nodeMemory)
	if m.Node.ProvisionState.Failed() {
		seen.Cause = op.text(m.Cause(op.Ctx)).ValueString()
	}
	nodeKey.Set(ctx, resp.Private, seen, &resp.Diagnostics)
	resp.State.Raw = values.Encode(ctx, resp.State.Schema, state, &resp.Diagnostics)
}

func (n *nodeModel) snapshot(m *machine.Machine, reading hardware.Reading, memory nodeMemory) nodeSnapshot {
	seen := nodeSnapshot{snapshot: m.Snapshot(), nodeMemory: memory, Hardware: m.Hardware(reading), Reading: reading}
	// Both leave an instance's data on a node that holds no instance.
	if seen.Node.SkipsCleaning || seen.Node.State == provision.AdoptFailed {
		seen.GivenUp = new(false)
	}
	seen.Foreign = m.NodeClaim().Foreign(n.ClaimID.ValueString())
	mark, deployed := m.Deployment()
	seen.Deployed, seen.Member = deployed, deployed && mark.Member != nil
	seen.SecretLost = !m.Node.Redacted && slices.ContainsFunc(memory.WriteOnlyKeys, func(key string) bool { return m.Node.DriverInfo[key] == nil })
	return seen
}

// observe fills in what only Ironic knows.
func (n *nodeModel) observe(op *operation, m *machine.Machine) {
	n.ID = types.StringValue(m.Node.UUID)
	n.nodeObserved = nodeObserved{
		ProvisionState: types.StringValue(string(m.Node.ProvisionState)),
		PowerState:     values.Text(m.Node.PowerState),
		LastError:      op.text(m.Node.LastError),
		Fault:          values.Text(m.Node.Fault),
		InstanceUUID:   values.Text(m.Node.InstanceUUID),
	}
	if quarantine := m.Markers.Quarantine; quarantine != nil {
		n.QuarantineReason = op.text(quarantine.Reason)
	}
	for field, value := range n.textFields() {
		if value.IsUnknown() {
			*value = liveText(m.Node, field)
		}
	}
}

func (n *nodeModel) observeFirmware(reading hardware.Reading) {
	n.FirmwareVersions = types.MapNull(types.StringType)
	if !n.Firmware.IsNull() {
		versions := map[string]attr.Value{}
		for component, version := range reading.Firmware {
			versions[component] = types.StringValue(version)
		}
		n.FirmwareVersions = types.MapValueMust(types.StringType, versions)
	}
}

func liveText(node *ironic.Node, field string) types.String {
	text, _ := node.Setting(field).(string)
	return values.Text(text)
}

func liveFlag(node *ironic.Node, field string) types.Bool {
	if value, isSet := node.Fields[field].(bool); isSet {
		return types.BoolValue(value)
	}
	return types.BoolNull()
}

// refresh takes from the node whatever is declared and has drifted.
func (n *nodeModel) refresh(op *operation, m *machine.Machine) error {
	importing := n.Driver.IsNull()
	if importing {
		n.importSettings(op.Ctx, m.Node)
	}
	if err := n.refreshPorts(op.Ctx, m, importing); err != nil {
		return err
	}
	n.observe(op, m)
	n.refreshFields(m.Node)
	n.refreshObjects(op.Ctx, m.Node)
	if m.Node.ProvisionState.Failed() {
		// The node has left its route. Without it, the plan shows the new one whole.
		n.ProvisionRoute = routeValue(provision.Route{})
	}
	return nil
}

func (n *nodeModel) refreshFields(node *ironic.Node) {
	for field, value := range n.textFields() {
		if (!value.IsNull() || provision.IsInterface(field)) && !node.Has(field, fieldValue(field, *value)) {
			*value = liveText(node, field)
		}
	}
	for field, value := range n.flagFields() {
		awaited := field == "protected" && value.ValueBool() && !provision.Editable(field, node.ProvisionState, false)
		if !value.IsNull() && !awaited {
			*value = liveFlag(node, field)
		}
	}
	if !n.Maintenance.IsNull() {
		n.Maintenance = types.BoolValue(node.Maintenance)
	}
	if !n.Traits.IsNull() && !slices.Equal(spelledTraits(n.Traits), slices.Sorted(slices.Values(node.Traits))) {
		n.Traits = types.SetValueMust(types.StringType, values.Elements(node.Traits))
	}
}

func (n *nodeModel) refreshObjects(ctx context.Context, node *ironic.Node) {
	for field, value := range n.objectFields() {
		live, _ := node.Fields[field].(declared.Object)
		if now, drifted := declared.Observe(live, values.Object(ctx, *value)); drifted && (field != "driver_info" || !node.Redacted) {
			*value = values.Dynamic(ctx, now)
		}
	}
	if live := ironic.Record(node.Fields).Object("network_data"); !n.NetworkData.IsNull() && !declared.Matches(live, values.Object(ctx, n.NetworkData)) {
		n.NetworkData = values.Dynamic(ctx, live)
	}
	if !n.DriverSecrets.IsNull() && !node.Redacted {
		// A secret that has gone or differs leaves the state: Ironic's copy never enters it.
		secrets := n.DriverSecrets.Elements()
		maps.DeleteFunc(secrets, func(key string, secret attr.Value) bool {
			return !secret.IsNull() && !declared.Matches(node.DriverInfo[key], secret.(types.String).ValueString())
		})
		n.DriverSecrets = types.MapValueMust(types.StringType, secrets)
	}
}

// importSettings declares all that the node has, so that a generated configuration is whole and moves nothing.
func (n *nodeModel) importSettings(ctx context.Context, node *ironic.Node) {
	for field, value := range n.textFields() {
		*value = liveText(node, field)
	}
	for field, value := range n.flagFields() {
		if node.Fields[field] != machine.ResetValue(field) {
			*value = liveFlag(node, field)
		}
	}
	for field, value := range n.objectFields() {
		live, _ := node.Fields[field].(declared.Object)
		live = marker.Without(live)
		if field == "driver_info" {
			live = declared.Readable(live)
		}
		if len(live) > 0 {
			*value = values.Dynamic(ctx, live)
		}
	}
	if n.ParentNode.ValueString() == node.UUID {
		n.ParentNode = types.StringNull() // see machine.CheckParent
	}
	if live := ironic.Record(node.Fields).Object("network_data"); len(live) > 0 {
		n.NetworkData = values.Dynamic(ctx, live)
	}
	if len(node.Traits) > 0 {
		n.Traits = types.SetValueMust(types.StringType, values.Elements(node.Traits))
	}

	n.nodePolicy = nodePolicy{
		TargetState: types.StringValue(string(RestingTarget(node.ProvisionState))), OnFailure: types.StringValue("error"),
		MaxAttempts: types.Int64Value(DefaultAttempts), Inspect: types.BoolValue(false), AllowUndeploy: types.BoolValue(false),
		Timeouts: n.Timeouts,
	}
	n.Status, n.ProvisionRoute = lifecycle.NewStatus("", false), routeValue(provision.Route{})
}

// RestingTarget returns the target that moves a node the least.
func RestingTarget(state provision.State) provision.Target {
	switch {
	case state == provision.Enroll:
		return provision.ToEnroll
	case state == provision.Available, state.Deployed():
		return provision.ToAvailable
	}
	return provision.ToManageable
}

func routeValue(route provision.Route) types.List {
	return types.ListValueMust(types.StringType, values.Elements(route.Names()))
}
