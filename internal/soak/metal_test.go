package soak

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// theRole stands for the role where a node has "n1".
const theRole = "metal"

// metal is nodes, with deployments on them or a role.
type metal struct {
	*scenario
	*ironicServer
	// A node's key is the start of each name and address that it ever has.
	nodes map[string]*node
	role  *metalRole
	// pace is the machines' driver_info, as both HCL and JSON.
	pace string
	// restarts is whether Ironic may be restarted, which simhw's agents do not survive.
	restarts bool
	history  map[string]*history
	// renames and moves count a key's changes of name and of address.
	renames, moves      map[string]int
	createBeforeDestroy bool
	// forgotten is the key of a deployment that leaves the state, and is not destroyed.
	forgotten string
	// uuids is set if the nodes are an operator's, and not in the configuration.
	uuids map[string]string
	// second is a second workspace, until it is destroyed.
	second *scenario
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
	// adopts is set while its deployment has adopt, and reclaimed once it has allow_undeploy.
	adopts, reclaimed bool
	policy            []string
}

type metalRole struct {
	// members has each one's entry in member_triggers.
	members          map[string]int
	image            int
	policy, settings []string
}

// drawMetal returns it with no node yet.
func drawMetal(s *scenario, withRole bool) *metal {
	m := &metal{scenario: s, nodes: map[string]*node{}, history: map[string]*history{}, renames: map[string]int{}, moves: map[string]int{}}
	m.restarts, m.createBeforeDestroy = s.chance(20), s.chance(20)
	s.remedies = append(s.remedies, m.endCreateBeforeDestroy)
	m.pace = pick(s, "", `"sim_clean_delay": 0.3, "sim_deploy_delay": 0.3`, `"sim_clean_wait": 0.4, "sim_deploy_wait": 0.6`)
	if m.restarts {
		m.pace = `"sim_clean_delay": 0.4, "sim_deploy_delay": 0.4, "sim_teardown_delay": 0.2`
	}
	m.ironicServer = newIronicServer(s, m)
	if withRole {
		m.role = &metalRole{members: map[string]int{"a": 0}, image: 1, policy: m.drawPolicy()[:2]}
		m.role.settings = []string{pick(s, "", `serial = ["1"]`, `serial = ["100%"]`), set("max_fail_percentage", pick(s, 0, 0, 50))}
		if s.chance(60) {
			m.role.members["b"] = 0
		}
	}
	return m
}

func newMetal(s *scenario, withRole bool) *metal {
	m := drawMetal(s, withRole)
	if withRole {
		tally.add("scenarios with a role on bare metal")
		for _, name := range []string{"n1", "n2", "n3"}[:2+s.dice.IntN(2)] {
			m.nodes[name] = &node{}
		}
		return m
	}
	tally.add("scenarios with nodes and deployments")
	m.nodes["n1"] = m.drawNode(false)
	if s.chance(25) {
		tally.add("pattern: an adoption")
		m.nodes["n1"] = &node{adopts: true, parked: true, image: 1, policy: m.drawPolicy()}
		m.nodes["n1"].policy[1] = set("on_change", "rebuild") // the provider refuses adopt with "replace"
	}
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

// numbered is a key's name or label after so many changes.
func numbered(key string, changes int) string {
	if changes == 0 {
		return key
	}
	return fmt.Sprintf("%s-%d", key, changes)
}

func keyOf(name string) string {
	key, _, _ := strings.Cut(name, "-")
	return key
}

func (m *metal) name(key string) string  { return numbered(key, m.renames[key]) }
func (m *metal) label(key string) string { return numbered(key, m.moves[key]) }

func (m *metal) address(kind, key string) string { return "ironic_" + kind + "." + m.label(key) }

func (m *metal) config() (text string) {
	var nodes []string
	for _, key := range sorted(m.nodes) {
		n, id := m.nodes[key], strconv.Quote(m.uuids[key])
		if m.uuids == nil {
			text += m.nodeConfig(key, n)
			nodes = append(nodes, m.address("node", key))
			id = m.address("node", key) + ".id"
		}
		if n.allocated {
			text += m.block("allocation", m.label(key), set("name", key), `resource_class = "soak"`, "candidate_nodes = ["+id+"]")
			id = m.address("allocation", key) + ".node_uuid"
		}
		if n.image > 0 {
			text += m.deploymentConfig(key, id, n)
		}
	}
	if r := m.role; r != nil {
		pool := m.unknowns.hide(theRole, append([]string{`resource_class = "soak"`, instanceInfo(r.image)}, r.policy...))
		text += m.block("cluster_role", m.label(theRole), append([]string{
			`cluster = "soak"`, set("name", m.name(theRole)), membersConfig(r.members, ""), "baremetal = {\n" + strings.Join(pool, "\n") + "\n}",
			"depends_on = [" + strings.Join(nodes, ", ") + "]", m.lifecycle(),
		}, r.settings...)...)
	}
	return text + m.refactorings()
}

func (m *metal) nodeConfig(key string, n *node) string {
	target := "available"
	if n.parked {
		target = "manageable"
	}
	lines := append([]string{
		set("name", m.name(key)), `driver = "sim"`, `resource_class = "soak"`, "driver_info = { " + m.pace + " }",
		set("target_state", target), set("release_trigger", fmt.Sprint(m.releases)), set("allow_undeploy", n.reclaimed),
		fmt.Sprintf("extra = { rack = %d }", n.rack), fmt.Sprintf(`traits = ["CUSTOM_RACK_%d"]`, n.rack), `ports = [{ address = "52:54:00:00:00:0` + key[1:] + `" }]`,
	}, n.settings...)
	if n.bios > 0 {
		lines = append(lines, fmt.Sprintf(`bios_settings = { version = "%d" }`, n.bios))
	}
	return m.block("node", m.label(key), lines...)
}

func (m *metal) deploymentConfig(key, id string, n *node) string {
	lines := append([]string{"node_uuid = " + id, `user_data = "#cloud-config"`, m.lifecycle()}, n.policy...)
	if n.adopts {
		lines = append(lines, "adopt = true")
	}
	if slices.Contains(n.policy, set("on_change", "replace")) {
		// Terraform decides on a replacement in the plan, so an unknown image would repeat a deploy.
		return m.block("deployment", m.label(key), append(lines, known(instanceInfo(n.image)))...)
	}
	return m.block("deployment", m.label(key), append(lines, instanceInfo(n.image))...)
}

// lifecycle also reaches the nodes and allocations: Terraform passes it on to what a resource depends on.
func (m *metal) lifecycle() string {
	return fmt.Sprintf("lifecycle { create_before_destroy = %t }", m.createBeforeDestroy)
}

// refactorings keeps every moved block, since an older state may come back.
func (m *metal) refactorings() (text string) {
	for _, key := range sorted(m.moves) {
		kinds := []string{"node", "allocation", "deployment"}
		if key == theRole {
			kinds = []string{"cluster_role"}
		}
		for _, kind := range kinds {
			for n := range m.moves[key] {
				text += fmt.Sprintf("moved {\nfrom = ironic_%s.%s\nto = ironic_%[1]s.%[3]s\n}\n", kind, numbered(key, n), numbered(key, n+1))
			}
		}
	}
	if m.forgotten != "" {
		text += fmt.Sprintf("removed {\nfrom = %s\nlifecycle { destroy = false }\n}\n", m.address("deployment", m.forgotten))
	}
	return text
}
