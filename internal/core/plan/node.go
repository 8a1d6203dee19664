package plan

import (
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"strings"
)

// Node is the create or the update of an ironic_node.
type Node struct {
	// Seen has the node as its known settings will leave it, before it moves.
	Seen Snapshot
	// PriorTarget is the target_state that has been applied. It is empty for a create, and after an import.
	PriorTarget provision.Target
	// GivenUp is set if an earlier plan has warned of cleaning the node, and nothing has been kept on its disks since.
	GivenUp bool

	Target                               Maybe[provision.Target]
	Inspect, AllowUndeploy, AllowService Maybe[bool]
	// The rest are empty while they are known, since Seen then has them.
	Retired, Protected, SkipsCleaning, Quarantined, Unconfigured, Serviceable, EndsMaintenance Maybe[bool]
	// Details say what a clean or a service is for.
	Details []string
}

// Reclaims reports whether a change of target asks, in so many words, to undeploy an adopted instance.
func Reclaims(prior provision.Target, goal provision.Goal) bool {
	return prior == provision.ToAvailable && goal.Target == provision.ToManageable && goal.AllowUndeploy
}

type nodeCase struct {
	node provision.Node
	goal provision.Goal
}

// Plan returns the route to the target.
func (n Node) Plan() Result {
	cases := []nodeCase{{node: n.Seen.Node}}
	cases = Vary(cases, n.Target, func(c *nodeCase, target provision.Target) { c.goal.Target = target })
	cases = Vary(cases, n.Inspect, func(c *nodeCase, on bool) { c.goal.Inspect = on })
	cases = Vary(cases, n.AllowUndeploy, func(c *nodeCase, on bool) { c.goal.AllowUndeploy = on })
	cases = Vary(cases, n.AllowService, func(c *nodeCase, on bool) { c.goal.AllowService = on })
	cases = Vary(cases, n.Serviceable, func(c *nodeCase, on bool) { c.node.Serviceable = on })
	cases = Vary(cases, n.Retired, func(c *nodeCase, on bool) { c.node.Retired = on })
	cases = Vary(cases, n.Protected, func(c *nodeCase, on bool) { c.node.Protected = on })
	cases = Vary(cases, n.SkipsCleaning, func(c *nodeCase, on bool) { c.node.SkipsCleaning = on })
	cases = Vary(cases, n.Quarantined, func(c *nodeCase, on bool) { c.node.Quarantined = on })
	cases = Vary(cases, n.Unconfigured, func(c *nodeCase, on bool) { c.node.Unconfigured = on })
	cases = Vary(cases, n.EndsMaintenance, func(c *nodeCase, ends bool) {
		c.node.Maintenance = n.Seen.Node.Maintenance
		if ends {
			c.node.Maintenance = provision.NoMaintenance
		}
	})
	return unite(cases, n.plan)
}

func (n Node) plan(c nodeCase) Result {
	seen := n.Seen
	seen.Node = c.node
	c.node.Adopted = c.node.Adopted && !Reclaims(n.PriorTarget, c.goal)
	route, err := provision.Plan(c.node, c.goal)
	aim := "made " + string(c.goal.Target)
	if route.Refusal != "" && provision.LeftAlone(c.node, c.goal) {
		aim = "reconfigured"
	}
	result := seen.result(route, err, aim)
	if route.Harm.Any(impact.Restarts) {
		result.Impact.Details = []string{servicing}
	}
	result.Impact.Details = append(result.Impact.Details, n.Details...)
	if route.Refusal == provision.NeedsCleaning || route.Refusal == provision.NeedsServicing {
		result.Notices[0].Detail = strings.Join(append([]string{result.Notices[0].Detail}, n.Details...), "\n\n")
	}
	result.Impact.HoldsData = result.Impact.HoldsData || !n.GivenUp || c.node.State.Deployed()
	return result
}

const servicing = "Ironic services the machine, and its system is down until the servicing ends. The disks are kept. Servicing that is already under way is not repeated."

// Service returns the plan of a member's firmware and BIOS settings, or of its way back from a service that has failed.
func Service(seen Snapshot, details []string) Result {
	seen.Node.Unconfigured, seen.Node.Serviceable = true, true
	route, err := assumeUnlocked(seen.Node, func(node provision.Node) (provision.Route, error) { return provision.Plan(node, provision.InPlace) })
	result := seen.result(route, err, "serviced")
	result.Impact.Details = append([]string{servicing}, details...)
	return result
}

// Removal is the destroy of an ironic_node.
type Removal struct {
	AllowUndeploy bool
	// GiveUp deletes a deployed node that is in maintenance, without touching the machine.
	GiveUp bool
	// On is set if the machine's power is on.
	On bool
}

// PowersOff reports whether a node that is on is switched off before it is deleted. One whose adoption has failed runs a system.
func PowersOff(node provision.Node) bool {
	return !node.State.Deployed() && node.State != provision.Enroll && node.State != provision.AdoptFailed && node.Maintenance == provision.NoMaintenance
}

// GivesUp reports whether the node is deleted with its instance on it.
func (r Removal) GivesUp(node provision.Node) bool {
	return (r.GiveUp && r.AllowUndeploy || node.Abandoned) && node.State.Deployed() && node.Maintenance != provision.NoMaintenance && !node.Protected
}

// Plan returns the route to the node's deletion. deployed is set when a deployment has marked the instance as its own.
func (r Removal) Plan(seen Snapshot, deployed bool) Result {
	if seen.Foreign {
		return Result{}
	}
	if r.GivesUp(seen.Node) {
		return Result{Notices: seen.notice(" is given up", "The node is deleted from Ironic with no undeploy. The machine keeps its instance, its data and its power.")}
	}
	route, err := provision.Plan(seen.Node, provision.Goal{Target: provision.ToRemovable, AllowUndeploy: r.AllowUndeploy})
	result := seen.result(route, err, "destroyed")
	if route.Refusal == provision.RunsInstance && deployed || route.Refusal == provision.IsClaimed {
		// The usual destroy removes that first, so one summary serves all nodes.
		result.Notices = []impact.Notice{{
			Summary: "A node that is in use is to be destroyed",
			Detail: "Node " + seen.Name + " can be destroyed only after its deployment or allocation. " +
				"If this plan does not destroy the deployment or allocation too, the apply fails for this node and leaves it as it is. " +
				"To have ironic_node undeploy the instance itself, apply allow_undeploy = true first.",
		}}
	}
	if result.Impact.PowersOff = r.On && PowersOff(seen.Node); result.Impact.PowersOff {
		result.Notices = append(result.Notices, seen.notice(" will be powered off", "The machine is on, and Ironic knows of no instance on it. "+
			"To delete the node and leave the machine on, apply maintenance = true first.")...)
	}
	return result
}
