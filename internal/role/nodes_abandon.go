package role

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
)

const abandonAdvice = `If the machine is beyond repair, set on_undeploy_failure = "abandon" in the role's baremetal, and make sure that the pool has a free node. ` +
	`If the member names its node, name another node. ` +
	"The next apply then abandons this node, with its disks as they are."

// stuckAdvice follows the advice to end a node's maintenance, which is the wrong cure for a dead machine.
const stuckAdvice = "Once the maintenance has ended, the next apply undeploys the node, and its data is lost.\n\n" + abandonAdvice

// abandons reports whether a member lets go of a node that cannot be undeployed. One that is to have the same node again cannot.
func (b *BareMetal) abandons(w Wanted, m *Member) bool {
	return b.Abandon && (w.Node == "" || !b.pins(w, m))
}

// stuckInMaintenance reports whether only the node's maintenance keeps it from being undeployed.
func stuckInMaintenance(node provision.Node) bool {
	return node.Maintenance.Blocks() && !node.Protected
}

const abandonedNode = "Its disks were not erased, and the machine may still be running. " +
	"Make sure that the machine is off or disconnected before another machine takes its name or its address."

// abandonOutcome explains why a plan that expects to abandon a node still warns that it erases disks.
const abandonOutcome = `The node is in maintenance, and the role has on_undeploy_failure = "abandon", so the apply has two possible outcomes. ` +
	"If the node is still in maintenance then, the role abandons the node, and the disks keep their data. " +
	"If the maintenance has ended by then, because someone has ended it or a lost BMC answers again, the role undeploys the node, and all data on the machine is lost. " +
	impact.NoSecureErase

func abandonNotice(node *NodeFacts) impact.Notice {
	return impact.Notice{
		Summary: fmt.Sprintf("Node %s is in maintenance, so it is abandoned", node.Name),
		Detail: "If the node is still in maintenance during the apply, the role abandons the node, and does not switch the machine off. " +
			"Make sure that the machine is off or disconnected before another machine takes its name or its address.",
	}
}

// foreseeSpares warns if members that abandon their nodes would find too few others.
func (n *nodes) foreseeSpares(ctx context.Context, members Members, tasks Tasks) []impact.Notice {
	displaced := slices.DeleteFunc(members.Sorted(), func(m *Member) bool {
		return !tasks[m.Name].Abandons || tasks[m.Name].Work != rollout.Replace || n.Wanted[m.Name].Node != ""
	})
	if b := n.settings; len(displaced) == 0 || slices.Contains(slices.Concat(b.Candidates, b.Traits, []string{b.ResourceClass}), Unknown) {
		return nil
	}
	free, others, err := n.free(ctx)
	if err != nil || len(free) >= len(displaced) {
		return nil // the apply reports a pool that cannot be read
	}
	return []impact.Notice{{
		Summary: "the pool has no spare for " + Names(displaced),
		Detail: fmt.Sprintf("A member that abandons its node needs a free one: %d wanted, %d found. Unless this plan adds or frees nodes first, the apply fails and changes nothing.%s",
			len(displaced), len(free), others),
	}}
}

// giveUp follows an undeploy that has failed. It returns nil if the role has let go of the node.
func (n *nodes) giveUp(ctx context.Context, m *Member, instance *machine.Instance, err error) error {
	failure, _ := errors.AsType[*machine.Failure](err)
	if failure == nil || !failure.Hardware || ctx.Err() != nil || instance.Node.Protected {
		return err
	}
	failure.Advice = strings.TrimSpace(strings.TrimSuffix(failure.Advice, machine.GiveUpAdvice))
	if !n.settings.abandons(n.Wanted[m.Name], m) {
		failure.Advice += " " + abandonAdvice
		return err
	}
	reason := fmt.Sprintf("The role %s has abandoned this node, which ran %s and could not be undeployed. Its disks were not erased.", n.ID(), m.Key)
	if abandonErr := instance.Abandon(ctx, reason); abandonErr != nil {
		return errors.Join(err, fmt.Errorf("abandoning the node has failed too. %w", abandonErr))
	}
	m.Succeeds = true
	progress.Failure(ctx, "abandoned, and left in maintenance")
	failure.Lost, failure.Advice = "", "The node was left in maintenance. "+abandonedNode+" Destroying its ironic_node removes the node from Ironic, and does not touch the machine."
	n.note("has abandoned nodes", "%s has let go of its node. %s", m.Key, failure)
	return nil
}
