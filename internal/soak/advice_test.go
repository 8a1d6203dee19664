package soak

import (
	"regexp"
	"slices"
	"strings"
)

// deferred is what a role says of the members that its plan did not see.
const deferred = "the next plan shows the work"

var importAdvice = regexp.MustCompile(`terraform import (?:<address>|\S+<name>) "?([^\s"]*[^\s".])`)

// followAdvice does what an apply has told the user to do, in the cases that the guides list.
// It reports whether anything excuses another apply.
func (s *scenario) followAdvice(plan savedPlan, said diagnostics) (excused bool) {
	follow := func(advice string) {
		s.note("  advice: %s", advice)
		tally.add("advice: " + advice)
		excused = true
	}
	// These come first: the same errors offer an import, which would take what is someone else's.
	for _, remedy := range s.remedies {
		if advice := remedy(said); advice != "" {
			follow(advice)
			s.configure()
			return true
		}
	}
	for _, d := range said {
		// Only a kill, or an older state, loses a create that has finished.
		if id := importAdvice.FindStringSubmatch(d.Detail); id != nil && d.Severity == "error" && (s.killed || s.outdated) {
			if s.outdated {
				follow("import, into an older state")
			} else {
				follow("import, on " + s.CLI)
			}
			// create_before_destroy leaves the old object at the address, and then Terraform's import says to remove it first.
			if d.says("terraform state rm") || s.outdated && s.state()[d.Address] {
				if _, code := s.wait(s.start(nil, "state", "rm", d.Address)); code != 0 {
					s.broke(converges, "%s could not be removed from the state", d.Address)
				}
			}
			if _, code := s.wait(s.start(nil, "import", "-no-color", d.Address, id[1])); code != 0 {
				s.broke(converges, "the import of %s failed", id[1])
			}
			s.imported = true
		}
	}
	for _, d := range plan.diagnostics {
		// A role whose create is unfinished, and which has since lost its last member.
		if role, unfinished := strings.CutSuffix(d.Summary, " is not finished"); unfinished && slices.ContainsFunc(said, func(refusal diagnostic) bool {
			return strings.HasPrefix(refusal.Summary, role+":") && refusal.says("terraform untaint")
		}) {
			follow("untaint")
			if _, code := s.wait(s.start(nil, "untaint", "-no-color", d.Address)); code != 0 {
				s.broke(converges, "%s could not be untainted", d.Address)
			}
		}
	}
	switch {
	case excused:
	case s.imported:
		s.imported, excused = false, true // the first apply after an import only records it
	case said.say("ake a new plan", deferred, "inconsistent final plan"):
		follow("make a new plan")
	}
	if said.say("too few free nodes", "Ironic found no node") && (said.say(" quarantined: ") || plan.say(" is quarantined")) {
		follow("change release_trigger")
		s.releases++
		s.configure()
	}
	return excused
}
