package soak

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// history is what Ironic's journal says of one node.
type history struct {
	// clean is set from the end of a clean until there is a reason for another.
	clean bool
	// holdsData is set from the end of a deploy until an undeploy, and failed from a failed deploy until the next.
	holdsData, failed bool
	// image is that of the deploy that has finished, if no other has begun since. member is whose it is.
	image, member string
	// triggers is member_triggers as it was when the node was taken.
	triggers map[string]int
	// bios is the version that a manual clean has applied, and askedBIOS that of the last one to begin.
	bios, askedBIOS int
	manual          bool
}

func (m *metal) audit(plan diagnostics) {
	moves, err := m.ironic.Journal(m.Context())
	require.NoError(m, err)
	for _, move := range moves {
		m.note("    ironic: %s: %s -> %s", move.Node, move.From, move.To)
	}
	for _, move := range moves {
		if move.From == "" {
			m.history[move.Node] = &history{}
		}
		m.checkWarned(move, plan)
		m.checkOnce(move)
		m.history[move.Node].follow(move, m)
	}
}

// The steps that a verb begins. The clean after an undeploy is part of that.
func undeploys(move lab.Move) bool { return move.To == "deleting" }
func cleans(move lab.Move) bool    { return move.To == "cleaning" && move.From == "manageable" }
func installs(move lab.Move) bool  { return move.To == "deploying" && move.From != "wait call-back" }

func (m *metal) checkWarned(move lab.Move, plan diagnostics) {
	h, phrase := m.history[move.Node], "erases disks"
	if installs(move) {
		phrase = "reinstalls"
	} else if !undeploys(move) && !cleans(move) {
		return
	}
	tally.add("checked: " + phrase)
	if !plan.warn(phrase, func(d diagnostic) bool {
		// What is said of a failed attempt, or of no node in particular, does not cover a machine with data.
		if h.holdsData && !installs(move) && strings.HasSuffix(d.Summary, " fails") {
			return false
		}
		return strings.HasPrefix(d.Summary, "Node "+move.Node+":") || d.says(" on node "+move.Node+":") ||
			d.Address == "ironic_deployment."+move.Node || !h.holdsData && strings.Contains(d.Summary, "nodes of the pool")
	}) {
		m.broke(warned, "%s went from %s to %s, and the plan did not say %q of it", move.Node, move.From, move.To, phrase)
	}
}

// wanted returns a node's configuration, or nil if it is to go.
func (m *metal) wanted(name string) *node {
	if m.destroying {
		return nil
	}
	return m.nodes[name]
}

// stillWanted reports whether the configuration asks for just what the node has finished installing.
func (m *metal) stillWanted(name string) bool {
	h, n := m.history[name], m.wanted(name)
	if n == nil || m.role == nil {
		return n != nil && h.image == imageURL(n.image)
	}
	trigger, isMember := m.role.members[h.member]
	return isMember && h.image == imageURL(m.role.image) && trigger == h.triggers[h.member]
}

func (m *metal) checkOnce(move lab.Move) {
	h, n := m.history[move.Node], m.wanted(move.Node)
	switch {
	case move.To == "" && n != nil:
		m.broke(once, "%s was deleted, and has to be enrolled again", move.Node)
	case cleans(move) && move.Target == "manageable":
		if n == nil || h.bios == n.bios {
			m.broke(once, "the BIOS settings of %s were applied again", move.Node)
		}
	case cleans(move) && h.clean:
		m.broke(once, "%s was clean, and was cleaned again", move.Node)
	case (installs(move) || undeploys(move)) && m.stillWanted(move.Node):
		m.broke(once, "%s ran %s as configured, and went to %s", move.Node, h.image, move.To)
	case move.To == "active" && m.role != nil:
		for name, other := range m.history {
			if name != move.Node && other.member == move.Member && m.stillWanted(name) {
				m.broke(once, "the member %s ran on %s, and was deployed again on %s", move.Member, name, move.Node)
			}
		}
	}
}

func (h *history) follow(move lab.Move, m *metal) {
	n := m.wanted(move.Node)
	switch {
	case installs(move):
		if h.clean, h.failed, h.image = false, false, ""; move.From == "available" && m.role != nil {
			h.triggers = maps.Clone(m.role.members)
		}
	case move.To == "active":
		h.holdsData, h.image, h.member = true, move.Image, move.Member
	case undeploys(move):
		h.holdsData, h.image = false, ""
	case strings.HasSuffix(move.To, " failed"), move.To == "error":
		h.failed = h.failed || move.To == "deploy failed"
		tally.add("seen: " + move.To)
	case cleans(move):
		if h.manual = move.Target == "manageable"; h.manual {
			h.askedBIOS = n.bios
		}
	case move.From == "cleaning" && move.To == "available":
		h.clean = true
	case move.From == "cleaning" && move.To == "manageable" && h.manual:
		h.bios = h.askedBIOS
	case move.From == "available" && move.To == "manageable":
		// The only way back is through cleaning, so the step needs a reason: the configuration, or a quarantine.
		h.clean = n != nil && !n.parked && n.bios == h.bios && !h.failed
	}
}

func (m *metal) list(kind string) (all []lab.Object) {
	path := kind + "/detail"
	if kind == "allocations" {
		path = kind
	}
	answer, err := m.ironic.Do(m.Context(), http.MethodGet, path, nil)
	require.NoError(m, err)
	for _, item := range answer[kind].([]any) {
		all = append(all, item.(lab.Object))
	}
	return all
}

func (m *metal) differences() []string {
	var got, want, members []string
	for _, live := range m.list("nodes") {
		name, extra, state := live["name"].(string), live["extra"].(lab.Object), live["provision_state"]
		h := m.history[name]
		if h.image != "" && m.role != nil {
			members = append(members, fmt.Sprintf("member %s runs %s under trigger %d", h.member, h.image, h.triggers[h.member]))
		}
		image, reserved := h.image, live["instance_uuid"] != nil
		// A quarantine has no diff, and the role may have any of its nodes.
		if quarantined := state == "manageable" && extra["terraform_ironic_quarantine"] != nil; quarantined || m.role != nil && state == "active" {
			state, image, reserved = "available", "", quarantined && reserved
		}
		got = append(got, describeNode(name, state, image, reserved, extra["rack"], live["traits"], h.bios))
	}
	for name, n := range m.nodes {
		state, image := "available", ""
		if n.parked {
			state = "manageable"
		} else if n.image > 0 {
			state, image = "active", imageURL(n.image)
		}
		want = append(want, describeNode(name, state, image, n.allocated || n.image > 0, n.rack, fmt.Sprintf("[CUSTOM_RACK_%d]", n.rack), n.bios))
	}
	if m.role != nil {
		for name, trigger := range m.role.members {
			want = append(want, fmt.Sprintf("member %s runs %s under trigger %d", name, imageURL(m.role.image), trigger))
		}
	}
	return compare(append(got, members...), want)
}

func describeNode(name string, state any, image string, reserved bool, rack, traits any, bios int) string {
	return fmt.Sprintf("%s is %v (image %q, reserved %t, rack %v, traits %v, BIOS %d)", name, state, image, reserved, rack, traits, bios)
}

// compare says what the server has in place of what it should.
func compare(got, want []string) []string {
	slices.Sort(got)
	if slices.Sort(want); slices.Equal(got, want) {
		return nil
	}
	return []string{fmt.Sprintf("the server has\n%s\nin place of\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))}
}

func (m *metal) leftovers() (left []string) {
	for _, kind := range []string{"nodes", "ports", "allocations"} {
		for _, item := range m.list(kind) {
			left = append(left, fmt.Sprint(kind, " has ", item["uuid"], " ", item["name"]))
		}
	}
	for name, h := range m.history {
		if h.holdsData {
			left = append(left, name+" still has its instance on its disks")
		}
	}
	return left
}
