package soak

import (
	"github.com/stretchr/testify/require"
)

// copyWorkspace applies the configuration once more, in a folder with no state.
func (m *metal) copyWorkspace() change {
	owner := pick(m.scenario, ourOwner, "second")
	return m.inSecondWorkspace("a copy of the workspace, with owner_id "+owner, func() string {
		// A copy with the same owner_id takes over unfinished work, and any copy would enroll a node that is missing.
		if owner == ourOwner || m.uuids == nil {
			m.settle()
		}
		return m.render(owner, m)
	})
}

// rivalWorkspace asks for every node of the operator's, by a role or by deployments.
func (m *metal) rivalWorkspace() change {
	rival := &metal{scenario: m.scenario, uuids: m.uuids, nodes: map[string]*node{}}
	kind := pick(m.scenario, "deployments", "a role")
	if kind == "a role" {
		// With that budget it goes on with the nodes that it gets.
		rival.role = &metalRole{members: map[string]int{"a": 0, "b": 0, "c": 0}, image: 9, settings: []string{"max_fail_percentage = 100"}}
	} else {
		for key := range m.nodes {
			rival.nodes[key] = &node{image: 9}
		}
	}
	return m.inSecondWorkspace("a second workspace with "+kind, func() string { return m.render("second", rival) })
}

func (m *metal) inSecondWorkspace(name string, config func() string) change {
	stays := m.chance(60)
	return change{name: name, pattern: "a second workspace", do: func() {
		m.destroySecond()
		text := config()
		m.second = &scenario{T: m.T, Workspace: m.Workspace, story: m.story}
		m.second.Dir = m.TempDir()
		require.NoError(m, m.second.Write("main.tf", text))
		m.applySecond()
		if !stays {
			m.destroySecond()
		}
	}}
}

// applySecond may fail. It is held to its own plan, and to the nodes that are nobody's.
func (m *metal) applySecond() (succeeded bool) {
	m.note("  in the second workspace:")
	defer m.note("  back in the first:")
	plan := m.second.plan()
	if !plan.changes {
		return true
	}
	_, succeeded = m.second.applySaved(plan, nil)
	m.calm()
	m.auditAs(secondWorkspace, plan)
	return succeeded
}

func (m *metal) destroySecond() {
	if m.second == nil {
		return
	}
	m.second.destroying = true
	if len(m.second.state()) > 0 && !m.applySecond() {
		m.broke(converges, "the second workspace could not be destroyed")
	}
	m.second = nil
	for key, h := range m.history {
		if h.holder == secondWorkspace {
			m.broke(noneLeft, "the second workspace still holds %s", key)
		}
	}
}
