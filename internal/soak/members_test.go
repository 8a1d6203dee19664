package soak

import (
	"fmt"
	"strings"
)

// membersConfig takes each member's entry in member_triggers, and the fields that all have.
func membersConfig(members map[string]int, fields string) string {
	var instances, triggers []string
	for _, name := range sorted(members) {
		instances = append(instances, fmt.Sprintf("%s = { %s }", name, fields))
		triggers = append(triggers, fmt.Sprintf("%s = %d", name, members[name]))
	}
	return fmt.Sprintf("instances = { %s }\nmember_triggers = { %s }", strings.Join(instances, ", "), strings.Join(triggers, ", "))
}

// memberChanges add, replace or remove one of the first few letters.
func memberChanges(s *scenario, role string, members map[string]int, few int, blind bool) (all []change) {
	for _, name := range []string{"a", "b", "c"}[:few] {
		if _, has := members[name]; !has {
			all = append(all, change{name: "add the member " + name, do: func() { members[name] = 0 }})
		}
	}
	if len(members) > 0 {
		name := pick(s, sorted(members)...)
		trigger := members[name]
		undo := func() { members[name] = trigger }
		all = append(all,
			change{name: "replace the member " + name, do: func() { members[name]++ }, undo: undo},
			change{name: "remove the member " + name, do: func() { delete(members, name) }, undo: undo, drops: []string{role}, blind: blind})
	}
	return all
}
