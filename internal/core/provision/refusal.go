package provision

import (
	"cmp"
	"fmt"
)

// Refusal is why a node cannot go on.
type Refusal string

// The refusals.
const (
	NoWayBack     Refusal = "no way leads back to enroll"
	RunsInstance  Refusal = "it holds an instance"
	IsClaimed     Refusal = "an instance or an allocation has reserved it"
	InMaintenance Refusal = "it is in maintenance"
	IsProtected   Refusal = "it is protected"
	IsRetired     Refusal = "it is retired"
	OnHold        Refusal = "a hold step has paused it"
	NeedsCleaning Refusal = "RAID and BIOS settings change only by cleaning, which its instance would not survive"
	NotActive     Refusal = "only an active instance can be rebuilt"
)

// Explain returns the cause of the refusal and the way out, for plans and errors alike.
func (why Refusal) Explain(node Node) (cause, advice string) {
	cause = string(why)
	switch why {
	case NoWayBack:
		advice = `Set target_state to "manageable" or "available", or replace the node to enroll it again.`
	case RunsInstance:
		advice = "Destroy its deployment first, or take its member out of the role. Or set allow_undeploy = true on its ironic_node and apply, so that the provider may undeploy it."
	case IsClaimed:
		advice = "Delete the allocation or the deployment that its instance_uuid belongs to."
	case InMaintenance:
		cause += fmt.Sprintf(" (reason: %s)", cmp.Or(node.MaintenanceReason, "none given"))
		advice = "When the work on it is done, end the maintenance: set maintenance = false on its ironic_node, and apply."
	case IsProtected:
		advice = "Set protected = false on its ironic_node, and apply that first."
	case IsRetired:
		advice = "Set retired = false on its ironic_node, or use another node."
	case OnHold:
		advice = "Unhold or abort the step in Ironic, and apply again."
	case NeedsCleaning:
		advice = "Destroy its deployment first, or put raid and bios_settings back as they were."
	case NotActive:
		advice = "Unrescue it, or end its servicing, and apply again."
	}
	return cause, advice
}
