package machine

import "github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"

// Snapshot is a node as the last refresh or apply saw it. Plans rest on it and
// not on a new read, so that the plan that apply makes again comes out the same.
type Snapshot struct {
	UUID string         `json:"uuid,omitempty"`
	Name string         `json:"name"`
	Node provision.Node `json:"node"`
	// At is the node's provision_updated_at.
	At       string `json:"at,omitempty"`
	Instance string `json:"instance,omitempty"`
	// Foreign is set when another create has taken the node over.
	Foreign bool `json:"foreign,omitempty"`
}

// Snapshot returns the node as last seen.
func (m *Machine) Snapshot() Snapshot {
	return Snapshot{UUID: m.Node.UUID, Name: m.Name(), Node: m.Observe(), At: m.Node.ProvisionUpdatedAt, Instance: m.Node.InstanceUUID}
}

// Permit allows route on this very instance.
func (s Snapshot) Permit(route provision.Route) Permit {
	permit := Permit{Harm: route.Harm, Instance: s.Instance, Vacant: !s.Node.State.Deployed()}
	if !s.Node.State.Busy() {
		permit.Seen = s.At
	}
	return permit
}
