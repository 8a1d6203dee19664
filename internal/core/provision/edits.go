package provision

import "strings"

// PortSettings stands for pxe_enabled and the other wiring of an existing port.
const PortSettings = "ports"

// Editable reports whether Ironic changes a field of a node that rests in
// state. A resource_class that is still empty can be set in any state.
func Editable(field string, state State, inMaintenance bool) bool {
	switch {
	case field == "resource_class":
		return state.Idle()
	case field == "retired":
		return state != Available
	case field == "protected":
		return state == Active || state == Rescue
	case field == PortSettings:
		return state == Enroll || state == Manageable || inMaintenance
	case field == "driver", IsInterface(field):
		return state.Idle() || inMaintenance
	}
	return true
}

// IsInterface reports whether a field names one of the driver's interfaces.
func IsInterface(field string) bool { return strings.HasSuffix(field, "_interface") }
