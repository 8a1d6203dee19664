package provision

import (
	"cmp"
	"fmt"
)

// Refusal is why a node cannot go on.
type Refusal string

// The refusals.
const (
	NoWayBack      Refusal = "no way leads back to enroll"
	RunsInstance   Refusal = "it holds an instance"
	IsClaimed      Refusal = "an instance or an allocation has reserved it"
	InMaintenance  Refusal = "it is in maintenance"
	IsProtected    Refusal = "it is protected"
	IsRetired      Refusal = "it is retired"
	OnHold         Refusal = "a hold step has paused it"
	NeedsCleaning  Refusal = "its settings change only by cleaning, which its instance would not survive"
	NeedsServicing Refusal = "its firmware and BIOS settings change under an instance only by servicing, which restarts the machine"
	NotActive      Refusal = "only an active instance can be rebuilt or serviced"
)

// The ways out of Ironic's own faults.
const (
	PowerFailureAdvice = "Check the BMC's address and credentials in driver_info and driver_secrets, and the network between Ironic and the BMC. " +
		"Ironic ends this maintenance itself within minutes of the BMC answering again."
	ServiceFailedAdvice = "To bring the node back to \"active\", apply its ironic_node with allow_service = true. For a member of a role, apply the role. " +
		"That restarts the machine, and keeps its disks."
)

// Explain returns the cause of the refusal and the way out, for plans and errors alike.
func (why Refusal) Explain(node Node) (cause, advice string) {
	cause = string(why)
	switch why {
	case NoWayBack:
		advice = `Set target_state to "manageable" or "available", or replace the node to enroll it again.`
	case RunsInstance:
		advice = "Destroy the node's deployment first, or take its member out of the role. " +
			"Or set allow_undeploy = true on its ironic_node and apply, so that the provider may undeploy the instance. An undeploy erases the machine's disks."
	case IsClaimed:
		advice = "Delete the allocation or the deployment that the node's instance_uuid belongs to."
	case InMaintenance:
		cause += fmt.Sprintf(" (reason: %s)", cmp.Or(node.MaintenanceReason, "none given"))
		advice = "When the work on the machine is done, end the maintenance: set maintenance = false on its ironic_node, and apply."
		if node.Maintenance == PowerFailure {
			cause, advice = "Ironic cannot reach its BMC, so "+cause, PowerFailureAdvice
		}
	case IsProtected:
		advice = "Set protected = false on its ironic_node, and apply that change on its own first."
	case IsRetired:
		advice = "Set retired = false on its ironic_node, or use another node."
	case OnHold:
		advice = "Run the action ironic_node_unhold or ironic_node_abort on the node, and apply again."
	case NeedsCleaning:
		advice = "To keep the instance, put raid, bios_settings and firmware back as they were. Otherwise destroy the node's deployment first, which erases the machine's disks."
	case NeedsServicing:
		advice = "Set allow_service = true on its ironic_node: the disks are kept. Or put bios_settings and firmware back as they were."
	case NotActive:
		advice = "Bring the node back to \"active\" first: unrescue it, or apply its deployment with the settings as they were."
		if node.State == ServiceFailed {
			advice = ServiceFailedAdvice
		}
	}
	return cause, advice
}
