package soak

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

const stateName = "terraform.tfstate"

type stateFile struct {
	Resources []struct {
		Type, Name string
		Instances  []any
	}
}

// readState fails while the CLI is writing the file.
func (s *scenario) readState() (state stateFile, _ error) {
	text, _ := os.ReadFile(filepath.Join(s.Dir, stateName))
	if len(text) == 0 {
		if _, err := os.Stat(filepath.Join(s.Dir, stateName+".backup")); err != nil {
			return state, nil //nolint:nilerr // nothing has been stored yet
		}
	}
	err := json.Unmarshal(text, &state)
	return state, err
}

// state returns the addresses that it has.
func (s *scenario) state() map[string]bool {
	state, err := s.readState()
	require.NoError(s, err)
	addresses := map[string]bool{}
	for _, resource := range state.Resources {
		if len(resource.Instances) > 0 {
			addresses[resource.Type+"."+resource.Name] = true
		}
	}
	return addresses
}

func (s *scenario) backUp() {
	text, _ := os.ReadFile(filepath.Join(s.Dir, stateName))
	if len(text) == 0 {
		text = []byte(`{"version": 4}`)
	}
	s.backups = append(s.backups, string(text))
}

// olderState puts back what an earlier apply has left. It settles first, because an import takes the configuration for what a machine runs.
func (s *scenario) olderState() change {
	which := s.dice.IntN(max(1, len(s.backups)-1))
	return change{name: "put an older state back", pattern: "an older state", after: func() {}, do: func() {
		s.settle()
		s.note("  the state is that of the apply number %d with faults", which+1)
		require.NoError(s, s.Write(stateName, s.backups[which]))
		s.outdated = true
	}}
}
