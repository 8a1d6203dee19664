package baremetal

import (
	"context"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// UpgradeState opens the state of both earlier providers.
func (*deploymentResource) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return map[int64]resource.StateUpgrader{0: {
		StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			old := values.Stored(req.RawState, &resp.Diagnostics)
			if resp.Diagnostics.HasError() {
				return
			}
			delete(old, "timeouts")
			// An empty claim_id is no import: what is installed is known. An empty instance_uuid is unread.
			maps.Copy(old, declared.Object{"claim_id": "", "instance_uuid": "", "incomplete": false})
			if old["last_error"] == "" {
				old["last_error"] = nil
			}
			resp.State.Raw = values.Null(ctx, resp.State)
			resp.Diagnostics.Append(values.Put(ctx, &resp.State, old)...)
			var state deploymentModel
			resp.Diagnostics.Append(resp.State.Get(ctx, &state)...)
			if !resp.Diagnostics.HasError() {
				state.deploymentPolicy = defaultDeploymentPolicy(state.Timeouts)
				resp.Diagnostics.Append(resp.State.Set(ctx, &state)...)
			}
		},
	}}
}

// unread reports whether the state comes from an earlier provider, and has not been refreshed since.
func (d *deploymentModel) unread() bool { return d.InstanceUUID.Equal(types.StringValue("")) }

// withCapabilitiesOf adds what the earlier provider sent, and left out of its state.
func (i installation) withCapabilitiesOf(ctx context.Context, source declared.Object) installation {
	if info := i.info(ctx); info["capabilities"] == nil && source["capabilities"] != nil {
		completed := declared.Object{"capabilities": capabilityList(source["capabilities"])}
		maps.Copy(completed, info)
		i.InstanceInfo = values.Dynamic(ctx, completed)
	}
	return i
}

// capabilityList prefers the earlier provider's "k:v,k:v": Terraform crashes when ignore_changes copies an object into a map of strings.
func capabilityList(capabilities any) any {
	object, _ := capabilities.(declared.Object)
	var items []string
	for _, name := range declared.Keys(object) {
		items = append(items, name+":"+values.AsText(object[name]))
	}
	text := strings.Join(items, ",")
	if parsed := withCapabilities(declared.Object{"capabilities": text}); declared.Equal(parsed, declared.Object{"capabilities": capabilities}) {
		return text
	}
	return capabilities
}

func (d *deploymentModel) completeUpgrade(ctx context.Context, node *ironic.Node) finish {
	asStored := d.digest(ctx, node.UUID)
	d.installation = d.withCapabilitiesOf(ctx, node.InstanceInfo)
	last := d.finishOf(ctx, node, d.digest(ctx, node.UUID))
	last.Upgraded = asStored
	return last
}
