package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const theRole = "ironic_cluster_role.metal"

// metal is nodes, with deployments on them or a role.
type metal struct {
	*scenario
	*ironicServer
	nodes map[string]*node
	role  *metalRole
	// pace is the machines' driver_info.
	pace string
	// restarts is whether Ironic may be restarted, which simhw's agents do not survive.
	restarts bool
	history  map[string]*history
}

type node struct {
	rack int
	// A spare is never deployed.
	spare, parked bool
	bios          int
	settings      []string
	// image is 0 without a deployment.
	image     int
	allocated bool
	policy    []string
}

type metalRole struct {
	// members has each one's entry in member_triggers.
	members          map[string]int
	image            int
	policy, settings []string
}

func newMetal(s *scenario, withRole bool) *metal {
	m := &metal{scenario: s, nodes: map[string]*node{}, history: map[string]*history{}, restarts: s.chance(20)}
	m.pace = pick(s, "", "sim_clean_delay = 0.3, sim_deploy_delay = 0.3", "sim_clean_wait = 0.4, sim_deploy_wait = 0.6")
	if m.restarts {
		m.pace = "sim_clean_delay = 0.4, sim_deploy_delay = 0.4, sim_teardown_delay = 0.2"
	}
	m.ironicServer = newIronicServer(s, m)
	if withRole {
		tally.add("scenarios with a role on bare metal")
		m.role = &metalRole{members: map[string]int{"a": 0}, image: 1, policy: m.drawPolicy()[:2]}
		m.role.settings = []string{pick(s, "", `serial = ["1"]`, `serial = ["100%"]`), set("max_fail_percentage", pick(s, 0, 0, 50))}
		if s.chance(60) {
			m.role.members["b"] = 0
		}
		for _, name := range []string{"n1", "n2", "n3"}[:2+s.dice.IntN(2)] {
			m.nodes[name] = &node{}
		}
		return m
	}
	tally.add("scenarios with nodes and deployments")
	m.nodes["n1"] = m.drawNode(false)
	if s.chance(60) {
		m.nodes["n2"] = m.drawNode(s.chance(50))
	}
	return m
}

func (m *metal) drawPolicy() []string {
	s := m.scenario
	return []string{
		set("max_attempts", pick(s, 1, 2)), set("on_change", pick(s, "rebuild", "replace")),
		set("retry_via", pick(s, "redeploy", "clean")), set("on_failure", pick(s, "keep", "manageable")),
	}
}

func (m *metal) drawNode(spare bool) *node {
	s := m.scenario
	n := &node{spare: spare, settings: []string{set("max_attempts", pick(s, 1, 2)), set("inspect", s.chance(20))}}
	if spare {
		n.parked, n.bios = s.chance(50), s.dice.IntN(2)
		n.settings = append(n.settings, set("on_failure", pick(s, "error", "warn")))
	} else {
		n.image, n.allocated, n.policy = 1, s.chance(25), m.drawPolicy()
	}
	return n
}

func imageURL(version int) string { return fmt.Sprintf("http://127.0.0.1/%d.qcow2", version) }

func instanceInfo(version int) string {
	return fmt.Sprintf(`instance_info = { image_source = %q, image_checksum = "sum-%d" }`, imageURL(version), version)
}

func sorted[V any](all map[string]V) []string { return slices.Sorted(maps.Keys(all)) }

func (m *metal) config() (text string) {
	var ids []string
	for _, name := range sorted(m.nodes) {
		n, id := m.nodes[name], "ironic_node."+name+".id"
		ids = append(ids, id)
		lines := append([]string{
			set("name", name), `driver = "sim"`, `resource_class = "soak"`, "driver_info = { " + m.pace + " }", set("release_trigger", fmt.Sprint(m.releases)),
			fmt.Sprintf("extra = { rack = %d }\ntraits = [\"CUSTOM_RACK_%[1]d\"]", n.rack), `ports = [{ address = "52:54:00:00:00:0` + name[1:] + `" }]`,
		}, n.settings...)
		if n.parked {
			lines = append(lines, `target_state = "manageable"`)
		}
		if n.bios > 0 {
			lines = append(lines, fmt.Sprintf(`bios_settings = { version = "%d" }`, n.bios))
		}
		text += block("node", name, lines...)
		if n.allocated {
			text += block("allocation", name, set("name", name), `resource_class = "soak"`, "candidate_nodes = ["+id+"]")
			id = "ironic_allocation." + name + ".node_uuid"
		}
		if n.image > 0 {
			text += block("deployment", name, append([]string{"node_uuid = " + id, instanceInfo(n.image), `user_data = "#cloud-config"`}, n.policy...)...)
		}
	}
	if r := m.role; r != nil {
		pool := append([]string{`resource_class = "soak"`, instanceInfo(r.image)}, r.policy...)
		text += block("cluster_role", "metal", append([]string{
			`cluster = "soak"`, `name = "metal"`, membersConfig(r.members, ""), "baremetal = {\n" + strings.Join(pool, "\n") + "\n}",
			"depends_on = [" + strings.ReplaceAll(strings.Join(ids, ", "), ".id", "") + "]",
		}, r.settings...)...)
	}
	return text
}

func (m *metal) changes() (all []change) {
	for _, name := range sorted(m.nodes) {
		all = append(all, m.nodeChanges(name, m.nodes[name])...)
	}
	r := m.role
	if r == nil {
		if name := pick(m.scenario, "n2", "n3"); m.nodes[name] == nil {
			added := m.drawNode(m.chance(30))
			all = append(all, change{name: "add " + name, do: func() { m.nodes[name] = added }})
		}
		return all
	}
	all = append(all[:1], imageChanges("the role", &r.image)...)
	// A member that leaves frees its node only after the others have joined.
	return append(all, memberChanges(m.scenario, theRole, r.members, len(m.nodes), false)...)
}

func (m *metal) nodeChanges(name string, n *node) []change {
	all := []change{{name: "move " + name + " to another rack", do: func() { n.rack++ }}}
	node, deployment := "ironic_node."+name, "ironic_deployment."+name
	whole := []string{node}
	switch {
	case m.role != nil:
		return all
	case n.spare:
		all = append(all,
			change{name: "the other target_state for " + name, do: func() { n.parked = !n.parked }},
			change{name: "new BIOS settings for " + name, do: func() { n.bios++ }})
	case n.image == 0:
		deploy := change{name: "deploy " + name, do: func() { n.image = 1 }}
		all = append(all, deploy, deploy)
	default:
		whole = append(whole, deployment)
		all = append(all, imageChanges(name, &n.image)...)
		all = append(all, change{name: "undeploy " + name, do: func() { n.image = 0 }, drops: []string{deployment}})
	}
	if n.allocated {
		whole = append(whole, "ironic_allocation."+name)
	}
	if len(m.nodes) > 1 {
		all = append(all, change{name: "remove " + name, do: func() { delete(m.nodes, name) }, drops: whole})
	}
	return all
}

// imageChanges include the way back, on which a reinstall that never began must not be sent.
func imageChanges(of string, image *int) []change {
	next := change{name: "a new image for " + of, do: func() { *image++ }}
	if *image == 1 {
		return []change{next, next}
	}
	return []change{next, {name: "the last image for " + of, do: func() { *image-- }}}
}
