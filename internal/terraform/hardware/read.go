package hardware

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
)

const (
	defaultTimeout   = 30 * time.Second
	inventoryFeature = "the inventory"
)

// withIronic starts the clock once Ironic is up: the wait for that has its own.
func withIronic(ctx context.Context, from *backend.Backend, limit time.Duration, read func(context.Context, *ironic.Client) error) error {
	client, err := from.Ironic(ctx)
	if errors.Is(err, backend.ErrUnknownConfig) {
		return fmt.Errorf("%w: give the data source a depends_on that names the resource that creates Ironic, so that Terraform reads the data source during the apply", err)
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return read(ctx, client)
}

// findNode takes a name, or a UUID in any spelling.
func findNode(ctx context.Context, client *ironic.Client, ident string) (*ironic.Node, error) {
	node, err := client.Node(ctx, identity.NameOrUUID(ident))
	if errors.Is(err, ironic.ErrNotFound) {
		return nil, fmt.Errorf("there is no such node: check the name or UUID. If this configuration creates the node, refer to the id of its ironic_node (%w)", err)
	}
	return node, err
}

// hasFailed reports whether the machine itself has kept a node from being inspected.
func hasFailed(node *ironic.Node) bool {
	return node.ProvisionState == provision.InspectFailed || node.ProvisionState == provision.CleanFailed ||
		node.ProvisionState == provision.Enroll && node.LastError != ""
}

// explain adds the node's state to err, and what to do about a missing inventory.
// It does not quote last_error, which may hold a BMC password that only the node's resource could mask.
func explain(node *ironic.Node, err error) error {
	var advice string
	switch state := node.ProvisionState; {
	case errors.Is(err, ironic.ErrManyInventories):
		advice = "Upgrade Ironic, or have its operator remove this node's older rows from the node_inventory table."
	case !errors.Is(err, ironic.ErrNoInventory):
	case state == provision.Inspecting, state == provision.InspectWait:
		advice = "Its inspection has not finished. Try again later, or refer to the id of its ironic_node, so that Terraform waits for the inspection."
	case state == provision.InspectFailed:
		advice = "Its inspection failed. Fix the cause that the node's last_error gives, and inspect the node again."
	case hasFailed(node):
		advice = "It has failed before its inspection. Fix the cause that the node's last_error gives, and apply its ironic_node again."
	case node.InspectionFinishedAt != "":
		advice = "It was inspected, but Ironic has stored no inventory. Check the node's inspect_interface and Ironic's [inventory]data_backend, and inspect the node again."
	default:
		advice = "It has not been inspected. Set `inspect = true` on its ironic_node, and refer to that resource's id."
	}
	return fmt.Errorf("%w\n\n%s", err, strings.TrimSpace(fmt.Sprintf("Node %s is in %q. %s", cmp.Or(node.Name, node.UUID), node.ProvisionState, advice)))
}
