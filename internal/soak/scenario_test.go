package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// The rules.
const (
	warned    = "no disk is erased that the plan did not warn about"
	once      = "no finished work is repeated"
	converges = "once the faults stop, apply converges to an empty plan"
	noneLeft  = "after destroy nothing is left"
)

// part is some of the configuration, with the server that it is checked against.
type part interface {
	config() string
	// changes returns those that can come next.
	changes() []change
	// fault draws one for the next apply, which is the first or a later one.
	fault(first bool) *fault
	// calm ends all failures, and returns once the server has taken every request that was sent.
	calm()
	// audit checks the first two rules on what has happened since the last audit.
	audit(plan diagnostics)
	// differences returns where the server does not hold what the configuration asks for.
	differences() []string
	leftovers() []string
}

type change struct {
	name string
	do   func()
	// drops are the resources that lose something. Only an apply finds what they have left in no state, so one must come first.
	drops []string
	// blind is set if being in the state is not enough: the last apply must have succeeded.
	blind bool
}

// scenario is one workspace's life. Its seed decides every change and fault; timing is the machine's.
type scenario struct {
	*testing.T
	lab.Workspace
	seed  uint64
	dice  *rand.Rand
	parts []part

	destroying bool
	// succeeded is whether the last apply did all its work, and killed is set from a kill until the next empty plan.
	succeeded, killed bool
	// imported is set from an import until the next apply.
	imported bool
	// releases is every node's release_trigger.
	releases int

	mu     sync.Mutex
	story  []string
	faults []*fault
	apply  *process
	// striking counts the faults that are under way.
	striking sync.WaitGroup
}

func newScenario(t *testing.T, seed uint64) *scenario {
	s := &scenario{T: t, seed: seed, dice: rand.New(rand.NewPCG(seed, 0))}
	s.Workspace = lab.Workspace{CLI: pick(s, "terraform", "terraform", "terraform", "tofu"), CLIConfig: cliConfig, Dir: t.TempDir()}
	// Each command starts the provider several times, and would spend most of its time on certificates and garbage.
	s.Env = []string{"HOME=" + s.Dir, "TF_DISABLE_PLUGIN_TLS=1", "GOGC=off", "GOMEMLIMIT=400MiB", "GOMAXPROCS=1"}
	t.Cleanup(func() {
		if t.Failed() || testing.Verbose() {
			t.Logf("on %s:\n%s\n\nReplay it with: make soak SEED=%d", s.CLI, strings.Join(s.story, "\n"), seed)
		}
	})
	switch n := s.dice.IntN(100); {
	case n < 32:
		s.parts = []part{newMetal(s, false)}
	case n < 60:
		s.parts = []part{newMetal(s, true)}
	case n < 66:
		s.parts = []part{newMetal(s, s.chance(50)), newVirt(s, false)}
	case n < 86:
		s.parts = []part{newVirt(s, false)}
	case n < 90:
		s.parts = []part{newVirt(s, true)}
	default:
		s.parts = []part{newHosts(s)}
	}
	return s
}

func pick[T any](s *scenario, among ...T) T { return among[s.dice.IntN(len(among))] }

func (s *scenario) chance(percent int) bool { return s.dice.IntN(100) < percent }

// note adds a line to what a failure prints.
func (s *scenario) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.story = append(s.story, fmt.Sprintf(format, args...))
}

func (s *scenario) broke(rule, format string, args ...any) {
	s.Fatalf("the rule %q is broken: %s", rule, fmt.Sprintf(format, args...))
}

func (s *scenario) run() {
	s.configure()
	s.applyWithFaults(true)
	for range pick(s, 1, 2, 2, 3) {
		for range pick(s, 0, 1, 1, 2, 2) {
			s.change(pick(s, pick(s, s.parts...).changes()...))
		}
		s.applyWithFaults(false)
	}
	s.settle()

	s.destroying = true
	s.note("destroy")
	if s.chance(50) {
		s.applyWithFaults(false)
	}
	s.settle()
	if left := s.gather(part.leftovers); len(left) > 0 {
		s.broke(noneLeft, "%s", strings.Join(left, "; "))
	}
}

func (s *scenario) gather(from func(part) []string) (all []string) {
	for _, p := range s.parts {
		all = append(all, from(p)...)
	}
	return all
}

func (s *scenario) configure() {
	text := lab.Requirements + `provider "ironic" {
  owner_id = "soak"
  ssh      = fileexists("key") ? { user = "root", private_key = file("key"), known_hosts_file = "known_hosts" } : null
}
`
	for _, p := range s.parts {
		text += p.config()
	}
	require.NoError(s, s.Write("main.tf", text))
}

func (s *scenario) change(c change) {
	stored := s.state()
	missing := slices.ContainsFunc(c.drops, func(address string) bool { return !stored[address] })
	// OpenTofu stores its state only now and then.
	if !s.succeeded && len(c.drops) > 0 && (missing || c.blind || s.killed && s.CLI == "tofu") {
		tally.add("advice: apply before removing")
		s.settle()
	}
	s.note("change: %s", c.name)
	tally.add("changes")
	c.do()
	s.configure()
}

func (s *scenario) applyWithFaults(first bool) {
	var faults []*fault
	for range pick(s, 1, 1, 2, 2, 3) {
		faults = append(faults, pick(s, s.parts...).fault(first))
	}
	if plan, changes := s.plan(); changes {
		s.applySaved(plan, faults)
	}
}

// settle applies with no faults until the plan is empty. Only advice that it has followed excuses another apply.
func (s *scenario) settle() {
	const mostApplies = 6
	excused := true
	for applies := 0; ; applies++ {
		plan, changes := s.plan()
		if !changes {
			break
		}
		if !excused || applies == mostApplies {
			s.broke(converges, "after %d applies the plan is not empty", applies)
		}
		said, succeeded := s.applySaved(plan, nil)
		if succeeded && s.destroying && len(s.state()) == 0 {
			break
		}
		if excused = s.followAdvice(plan, said); !succeeded && !excused {
			s.broke(converges, "an apply failed")
		}
	}
	s.succeeded, s.killed = true, false
	if s.destroying {
		return
	}
	if wrong := s.gather(part.differences); len(wrong) > 0 {
		s.broke(converges, "the plan is empty, but %s", strings.Join(wrong, "; "))
	}
}

func block(kind, name string, lines ...string) string {
	return fmt.Sprintf("resource \"ironic_%s\" %q {\n%s\n}\n", kind, name, strings.Join(lines, "\n"))
}

// set is a line of a block.
func set(attribute string, value any) string { return fmt.Sprintf("%s = %#v", attribute, value) }
