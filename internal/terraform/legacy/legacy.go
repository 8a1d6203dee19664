// Package legacy serves the earlier provider's _v1 names, by translating them for package baremetal.
package legacy

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/baremetal"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

const legacySuffix = "_v1"

func legacyDescription(successor string) string {
	return "Keeps configurations for the earlier provider working, with that provider's resource name and arguments. In new configurations, use `" + successor + "`. " +
		"To switch an existing resource, [use a `moved` block](../guides/migration.md#2-move-to-the-new-names)."
}

// Resources returns the _v1 resources, and their successors, which a moved block leads to.
func Resources() []func() resource.Resource {
	return []func() resource.Resource{
		newNodeV1, newPortV1, newAllocationV1,
		func() resource.Resource {
			return struct {
				*baremetal.Node
				mover
			}{new(baremetal.Node), mover{"ironic_node", movedNode}}
		},
		func() resource.Resource {
			return struct {
				*baremetal.Record
				mover
			}{baremetal.NewPort(), mover{"ironic_port", movedRecord}}
		},
		func() resource.Resource {
			return struct {
				*baremetal.Allocation
				mover
			}{baremetal.NewAllocation(), mover{"ironic_allocation", movedRecord}}
		},
	}
}

// upgrader opens the earlier provider's state.
type upgrader func(*tfprotov6.RawState, *diag.Diagnostics) declared.Object

func (u upgrader) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return map[int64]resource.StateUpgrader{0: {
		StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			upgraded := u(req.RawState, &resp.Diagnostics)
			resp.State.Raw = values.Null(ctx, resp.State)
			resp.Diagnostics.Append(values.Put(ctx, &resp.State, upgraded)...)
		},
	}}
}

// mover follows a moved block from a _v1 name to its successor.
type mover struct {
	successor string
	translate func(*tfprotov6.RawState, *diag.Diagnostics) declared.Object
}

func (m mover) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{
		StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
			if req.SourceTypeName != m.successor+legacySuffix {
				return
			}
			moved := m.translate(req.SourceRawState, &resp.Diagnostics)
			resp.Diagnostics.Append(values.Put(ctx, &resp.TargetState, moved)...)
			identity.Set(ctx, resp.TargetIdentity, ironic.Record(moved).Text("id"), &resp.Diagnostics)
		},
	}}
}
