// Command diagram draws the transition table for the manual. It draws in text:
// the Registry shows neither Mermaid nor an image of the repository.
package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
)

func main() {
	states := []provision.State{provision.Enroll}
	for i := 0; i < len(states); i++ {
		fmt.Println(states[i])
		verbs := states[i].Verbs()
		for j, verb := range verbs {
			branch := "├─"
			if j == len(verbs)-1 {
				branch = "└─"
			}
			way, ends := follow(states[i], verb)
			line := fmt.Sprintf(" %s %s %s> %s", branch, verb, strings.Repeat("─", max(1, 9-len(verb))), strings.Join(way, " ─> "))
			for _, failure := range ends[1:] {
				line += " | " + string(failure)
			}
			fmt.Println(line)
			for _, end := range ends {
				if !slices.Contains(states, end) {
					states = append(states, end)
				}
			}
		}
	}
}

// follow returns the way that a verb takes if nothing fails, and where it can end, success first.
func follow(from provision.State, verb provision.Verb) (way []string, ends []provision.State) {
	node := provision.Follow(provision.Node{State: from}, provision.Step{Action: provision.Send, Verb: verb})[0]
	for node.State.Busy() {
		outcomes := provision.Follow(node, provision.Step{Action: provision.Wait})
		way, ends = append(way, "("+string(node.State)+")"), append(ends, outcomes[1].State)
		node = outcomes[0]
	}
	return append(way, string(node.State)), slices.Insert(ends, 0, node.State)
}
