package soak

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// A command that takes longer has hung.
const patience = 3 * time.Minute

type diagnostic struct{ Severity, Summary, Detail, Address string }

func (d diagnostic) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(d.Summary+"\n"+d.Detail, phrase) })
}

type diagnostics []diagnostic

func (all diagnostics) say(phrases ...string) bool {
	return slices.ContainsFunc(all, func(d diagnostic) bool { return d.says(phrases...) })
}

// warn reports whether a warning that is about the thing has the phrase in its summary, where pipelines look.
func (all diagnostics) warn(phrase string, about func(diagnostic) bool) bool {
	return slices.ContainsFunc(all, func(d diagnostic) bool {
		return d.Severity == "warning" && strings.Contains(d.Summary, phrase) && about(d)
	})
}

// process is a run of the CLI.
type process struct {
	cmd    *exec.Cmd
	out    bytes.Buffer
	exited chan struct{}
	// actions has what a plan does to each address.
	actions map[string]string
}

// start holds the lock, so that a fault at the first request finds the process.
func (s *scenario) start(faults []*fault, args ...string) *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	p := &process{cmd: s.Command(ctx, args...), exited: make(chan struct{}), actions: map[string]string{}}
	p.cmd.Stdout, p.cmd.Stderr = &p.out, &p.out
	s.Cleanup(cancel)
	require.NoError(s, p.cmd.Start())
	s.faults, s.apply = faults, p
	return p
}

// signal goes to the CLI and the provider, as a terminal's does. It reports whether they were still there.
func (p *process) signal(signal syscall.Signal) bool {
	select {
	case <-p.exited:
		return false
	default:
		return syscall.Kill(-p.cmd.Process.Pid, signal) == nil
	}
}

func (s *scenario) wait(p *process) (said diagnostics, code int) {
	_ = p.cmd.Wait()
	close(p.exited)
	code = p.cmd.ProcessState.ExitCode()
	for line := range strings.Lines(p.out.String()) {
		var message struct {
			Text       string `json:"@message"`
			Type       string
			Diagnostic *diagnostic
			Change     struct {
				Resource struct{ Addr string }
				Action   string
			}
		}
		switch err := json.Unmarshal([]byte(line), &message); {
		case err != nil && p.cmd.Args[1] == "import" && code == 0:
		case err != nil:
			s.note("    %s", strings.TrimSpace(line))
		case message.Type == "planned_change" && p.cmd.Args[1] == "plan":
			p.actions[message.Change.Resource.Addr] = message.Change.Action
			s.note("    %s", message.Text)
		case message.Type == "apply_complete":
			s.note("    %s", message.Text)
		case message.Diagnostic != nil && !message.Diagnostic.says("development overrides"):
			d := *message.Diagnostic
			said = append(said, d)
			s.note("    %s: %s (%s): %.700s", d.Severity, d.Summary, d.Address, strings.Join(strings.Fields(d.Detail), " "))
		}
	}
	s.note("  %s exited with %d", p.cmd.Args[1], code)
	for _, bug := range []string{"panic:", "invalid result object", "invalid plan", "inconsistent result"} {
		require.NotContains(s, p.out.String(), bug)
	}
	return said, code
}

// applySaved applies the saved plan, and holds what the servers then show against that plan's warnings.
func (s *scenario) applySaved(plan savedPlan, faults []*fault) (said diagnostics, succeeded bool) {
	for _, f := range faults {
		if f.before != nil {
			s.note("  fault: %s", f)
			f.before()
		}
	}
	began := time.Now()
	said, code := s.wait(s.start(faults, "apply", "-json", "saved"))
	hung := time.Since(began) >= patience
	s.mu.Lock()
	s.faults = nil
	s.mu.Unlock()
	s.striking.Wait()
	s.succeeded, s.killed = code == 0 && !said.say(deferred), s.killed || code < 0
	tally.add("applies")
	for _, p := range s.parts {
		p.calm()
		p.audit(plan)
	}
	s.checkForeseen(plan, said)
	if hung {
		s.broke(converges, "an apply hung")
	}
	return said, code == 0
}
