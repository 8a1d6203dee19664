package offline

import (
	"encoding/json"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/provider"
)

// planner makes the calls for one resource instance.
type planner struct {
	*run
	// storedAt differs from address after a moved block.
	address, storedAt string
	schema            *tfprotov6.Schema
	kind              cty.Type

	prior   cty.Value
	private []byte
	tainted bool
}

func (r *run) planner(address string) *planner {
	r.t.Helper()
	schema := r.resourceSchema(address)
	kind := r.typeOf(schema.ValueType())
	return &planner{run: r, address: address, schema: schema, kind: kind, prior: cty.NullVal(kind)}
}

func (p *planner) validate(config cty.Value) bool {
	response := call(p.Workspace, p.server.ValidateResourceConfig, &tfprotov6.ValidateResourceConfigRequest{
		TypeName: resourceType(p.address), Config: p.send(config, p.kind),
		ClientCapabilities: &tfprotov6.ValidateResourceConfigClientCapabilities{WriteOnlyAttributesAllowed: true},
	})
	return p.result.report(p.address, response.Diagnostics)
}

// open upgrades or moves what the state holds.
func (p *planner) open() bool {
	stored := p.State[p.storedAt]
	if stored == nil {
		return true
	}
	p.private = stored.Private
	p.tainted = stored.Status == tainted
	raw := &tfprotov6.RawState{JSON: stored.Attributes}

	var state *tfprotov6.DynamicValue
	var diagnostics []*tfprotov6.Diagnostic
	if resourceType(p.storedAt) == resourceType(p.address) {
		upgraded := call(p.Workspace, p.server.UpgradeResourceState, &tfprotov6.UpgradeResourceStateRequest{
			TypeName: resourceType(p.address), Version: stored.SchemaVersion, RawState: raw,
		})
		state, diagnostics = upgraded.UpgradedState, upgraded.Diagnostics
	} else {
		moved := call(p.Workspace, p.server.MoveResourceState, &tfprotov6.MoveResourceStateRequest{
			SourceProviderAddress: provider.Address, SourceTypeName: resourceType(p.storedAt), SourceSchemaVersion: stored.SchemaVersion,
			SourceState: raw, SourcePrivate: stored.Private, TargetTypeName: resourceType(p.address),
		})
		state, diagnostics, p.private = moved.TargetState, moved.Diagnostics, moved.TargetPrivate
	}
	if !p.result.report(p.address, diagnostics) {
		return false
	}
	p.prior = p.receive(state, p.kind)
	return true
}

// plan records the change, and returns the planned value. A null configuration is a destroy.
func (p *planner) plan(config cty.Value) cty.Value {
	p.t.Helper()
	nothing := cty.NullVal(p.kind)
	// Terraform hides a tainted object from the plan of its replacement.
	hidden := p.tainted && !config.IsNull()
	prior, private := p.prior, p.private
	if hidden {
		prior, private = nothing, nil
	}
	response, planned := p.ask(prior, config, private)
	if !p.result.report(p.address, response.Diagnostics) {
		return cty.UnknownVal(p.kind)
	}

	action := Update
	switch {
	case config.IsNull():
		action = Delete
	case hidden:
		action = Replace
	case prior.IsNull():
		action = Create
	case slices.Contains(p.replace, p.address), p.forcesReplacement(response.RequiresReplace, planned):
		action = Replace
		response, planned = p.ask(nothing, config, response.PlannedPrivate)
		// Terraform drops the warnings of this second plan, unless it fails.
		if slices.ContainsFunc(response.Diagnostics, isError) {
			p.result.report(p.address, response.Diagnostics)
			return cty.UnknownVal(p.kind)
		}
	case same(planned, prior):
		action = NoOp
	}
	before, _ := plain(p.prior).(map[string]any)
	after, _ := plain(planned).(map[string]any)
	p.result.Changes[p.address] = Change{Action: action, Before: before, After: after, Private: p.privateKeys(response.PlannedPrivate)}
	return planned
}

func (p *planner) ask(prior, config cty.Value, private []byte) (*tfprotov6.PlanResourceChangeResponse, cty.Value) {
	p.t.Helper()
	response := call(p.Workspace, p.server.PlanResourceChange, &tfprotov6.PlanResourceChangeRequest{
		TypeName: resourceType(p.address), PriorState: p.send(prior, p.kind), PriorPrivate: private,
		Config: p.send(config, p.kind), ProposedNewState: p.send(propose(p.schema.Block.Attributes, prior, config), p.kind),
	})
	if slices.ContainsFunc(response.Diagnostics, isError) {
		return response, cty.UnknownVal(p.kind)
	}
	planned := p.receive(response.PlannedState, p.kind)
	if !config.IsNull() {
		p.requireValid(p.schema.Block.Attributes, prior, config, planned)
	}
	return response, planned
}

// forcesReplacement passes over an attribute that does not change, as Terraform does.
func (p *planner) forcesReplacement(paths []*tftypes.AttributePath, planned cty.Value) bool {
	return slices.ContainsFunc(paths, func(path *tftypes.AttributePath) bool {
		var steps cty.Path
		for _, step := range path.Steps() {
			switch step := step.(type) {
			case tftypes.AttributeName:
				steps = steps.GetAttr(string(step))
			case tftypes.ElementKeyString:
				steps = steps.IndexString(string(step))
			case tftypes.ElementKeyInt:
				steps = steps.IndexInt(int(step))
			}
		}
		before, errBefore := steps.Apply(p.prior)
		after, errAfter := steps.Apply(planned)
		return errBefore != nil || errAfter != nil || !same(before, after)
	})
}

func (p *planner) privateKeys(private []byte) map[string]any {
	var stored map[string][]byte
	if len(private) > 0 {
		require.NoError(p.t, json.Unmarshal(private, &stored))
	}
	keys := map[string]any{}
	for key, text := range stored {
		var value any
		require.NoError(p.t, json.Unmarshal(text, &value))
		keys[key] = value
	}
	return keys
}
