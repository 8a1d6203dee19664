package role

import (
	"encoding/json"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// A member's life has two sides: its phase in the cluster, and the state of its machine.
// Markers and private state keep both as flags, which only this file sets.

// Phase returns how far the member has come into its cluster.
func (m *Member) Phase() rollout.Phase {
	switch {
	case m.Joined:
		return rollout.Joined
	case m.Entered:
		return rollout.Entered
	}
	return rollout.Outside
}

func (m *Member) setPhase(phase rollout.Phase) {
	m.Entered, m.Joined = phase != rollout.Outside, phase == rollout.Joined
}

// State is that of a member's machine.
type State int

// The states.
const (
	// None is a member that has no machine yet.
	None State = iota
	// Down is a machine that is being installed, has failed or is stopped.
	Down
	Running
	// Emptied is a machine that is still the member's, though what was installed has gone.
	Emptied
	// Lost is a machine that has gone, or is someone else's, while the cluster still knows the member.
	Lost
)

// Held reports whether anything of the member's exists.
func (m Machine) Held() bool { return m.State != None && m.State != Lost }

// Gone reports whether what was installed has gone.
func (m Machine) Gone() bool { return m.State == Emptied || m.State == Lost }

type (
	plainMachine  Machine
	storedMachine struct {
		plainMachine
		Held    bool `json:"held,omitempty"`
		Up      bool `json:"up,omitempty"`
		Emptied bool `json:"emptied,omitempty"`
	}
)

// MarshalJSON implements json.Marshaler.
func (m Machine) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedMachine{plainMachine(m), m.Held(), m.State == Running, m.Gone()})
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Machine) UnmarshalJSON(text []byte) error {
	var stored storedMachine
	err := json.Unmarshal(text, &stored)
	*m = Machine(stored.plainMachine)
	switch {
	case stored.Emptied && stored.Held:
		m.State = Emptied
	case stored.Emptied:
		m.State = Lost
	case stored.Up:
		m.State = Running
	case stored.Held:
		m.State = Down
	}
	return err
}
