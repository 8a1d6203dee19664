package soak

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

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
		h := m.history[keyOf(name)]
		if h.foreign() {
			continue
		}
		if h.image != "" && m.role != nil {
			members = append(members, fmt.Sprintf("member %s runs %s under trigger %d", h.member, h.image, h.triggers[h.member]))
		}
		image, reserved := h.image, live["instance_uuid"] != nil
		// A quarantine has no diff, and the role may have any of its nodes.
		if quarantined := state == "manageable" && extra["terraform_ironic_quarantine"] != nil; quarantined || m.role != nil && state == "active" {
			state, image, reserved = "available", "", quarantined && reserved
		}
		// No ironic_node looks after an operator's node whose clean has failed.
		if m.uuids != nil && !reserved && h.holder == nobody {
			state = "available"
		}
		got = append(got, describeNode(name, state, image, reserved, extra["rack"], live["traits"], h.bios))
	}
	for key, n := range m.nodes {
		state, image := "available", ""
		switch h := m.history[key]; {
		case n.image > 0:
			state, image = "active", imageURL(n.image)
		case n.parked:
			state = "manageable"
		case h != nil && h.foreign():
			continue
		}
		want = append(want, describeNode(m.name(key), state, image, n.allocated || n.image > 0, n.rack, fmt.Sprintf("[CUSTOM_RACK_%d]", n.rack), n.bios))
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
	slices.Sort(want)
	if slices.Equal(got, want) {
		return nil
	}
	return []string{fmt.Sprintf("the server has\n%s\nin place of\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))}
}

func (m *metal) leftovers() (left []string) {
	for _, kind := range []string{"nodes", "ports", "allocations"} {
		for _, item := range m.list(kind) {
			if name := fmt.Sprint(item["name"]); m.uuids[name] == "" || item["instance_uuid"] != nil && !m.history[name].foreign() {
				left = append(left, fmt.Sprint(kind, " has ", item["uuid"], " ", name))
			}
		}
	}
	for name, h := range m.history {
		if h.holdsData && !h.foreign() {
			left = append(left, name+" still has its instance on its disks")
		}
	}
	return left
}
