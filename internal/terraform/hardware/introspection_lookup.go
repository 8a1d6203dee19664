package hardware

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// introspect turns to the inspector only for what Ironic cannot give: old
// configurations still name one that has long been shut down.
func introspect(ctx context.Context, client *ironic.Client, inspector ironic.Config, node *ironic.Node) (*ironic.Introspection, error) {
	own := statusOf(node)
	client, lack := client.AtLeast(inventoryFeature)
	if lack == nil {
		own.Inventory, lack = client.Inventory(ctx, node.UUID)
		if lack == nil {
			return own, nil
		} else if !errors.Is(lack, ironic.ErrNoInventory) && !errors.Is(lack, ironic.ErrManyInventories) {
			return nil, lack
		}
	}

	if inspector.URL == "" {
		lack = fmt.Errorf("%w, and the provider block names no `inspector` to ask", lack)
	} else if found, err := ironic.Introspect(ctx, inspector, node.UUID); err == nil {
		return found, nil
	} else if errors.Is(err, ironic.ErrNoInventory) {
		lack = errors.Join(lack, err)
	} else {
		// Only text, so that no advice takes the inspector's silence for "never inspected".
		return nil, fmt.Errorf("%s\n%w", lack.Error(), err)
	}
	if own.State != "finished" && errors.Is(lack, ironic.ErrNoInventory) {
		return own, nil
	}
	return nil, lack
}

// statusOf says in the inspector's terms how a node's last inspection stands, if it had one.
func statusOf(node *ironic.Node) *ironic.Introspection {
	status := &ironic.Introspection{StartedAt: report(node.Fields).plain("inspection_started_at"), FinishedAt: node.InspectionFinishedAt}
	switch node.ProvisionState {
	case provision.Inspecting:
		status.State = "starting"
	case provision.InspectWait:
		status.State = "waiting"
	case provision.InspectFailed:
		status.State, status.Finished, status.Error, status.FinishedAt = "error", true, node.LastError, node.ProvisionUpdatedAt
	default:
		status.State, status.Finished = "finished", true
	}
	return status
}
