package role

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// The values of ROLE_PHASE.
const (
	bootstrapping = "bootstrap"
	joining       = "join"
	updating      = "update"
)

// Variables are those that every script gets.
var Variables = []string{
	"CLUSTER_NAME", "ROLE_NAME", "ROLE_PHASE", "MEMBER_NAME", "MEMBER_INDEX", "MEMBER_FQDN", "MEMBER_ADDRESS", "ROLE_PEERS", "ROLE_READY_PEERS",
}

// peers is the role at one moment. A batch's members change as they go, so they share a copy.
type peers struct {
	all, ready string
	// hosts are the ready members that scripts may run on, and formed is set if any member has ever been one.
	hosts  []Member
	formed bool
}

func (r *Role) peers() (p peers) {
	var all, ready []string
	for _, m := range r.Members.Sorted() {
		entry := m.Name + "=" + r.Address(m)
		if _, stays := r.Wanted[m.Name]; r.Address(m) != "" && (stays || m.Entered) {
			all = append(all, entry)
		}
		p.formed = p.formed || m.Phase() == rollout.Joined
		if m.Status == rollout.Ready {
			ready = append(ready, entry)
			if !r.Policy.Skip[m.Name] && !m.Installed {
				p.hosts = append(p.hosts, *m)
			}
		}
	}
	p.all, p.ready = strings.Join(all, ","), strings.Join(ready, ",")
	return p
}

func (r *Role) environment(m *Member, phase string, peers peers) map[string]string {
	environment := map[string]string{}
	maps.Copy(environment, r.Scripts.Environment)
	maps.Copy(environment, r.Scripts.EnvironmentWO)
	for i, value := range []string{r.Cluster, r.Name, phase, m.Name, strconv.Itoa(m.Index), r.FQDN(m.Name), r.Address(m), peers.all, peers.ready} {
		environment[Variables[i]] = value
	}
	return environment
}

// unreachableError is a failure of the way to a member.
type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }

func statusOf(err error) rollout.Status {
	if errors.As(err, new(unreachableError)) {
		return rollout.Unreachable
	}
	return rollout.Failed
}

// script runs one on a member, within the script timeout.
func (r *Role) script(ctx context.Context, name, text string, on *Member, environment map[string]string) error {
	if text == "" {
		return nil
	}
	logs.Info(ctx, "running a script", logs.Fields{"script": name, "on": on.Name})
	ctx, cancel := context.WithTimeout(ctx, r.ScriptTimeout)
	defer cancel()
	var output tail
	err := r.SSH.Execute(ctx, r.target(on), ssh.Script{Text: text, Environment: environment, Merged: true}, &output)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s was stopped at its deadline (%w). If it is only slow, raise timeouts.script or timeouts.member%s", name, err, output.words(r.Redact))
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("%s was interrupted (%w)", name, err)
	case ssh.Exited(err):
		return fmt.Errorf("%s failed: %w%s", name, err, output.words(r.Redact))
	}
	return unreachableError{fmt.Errorf("%s did not run to its end: %w%s", name, err, output.words(r.Redact))}
}

// OutputKiB is how much of the end of a script's output is kept.
const OutputKiB = 2

type tail struct {
	text []byte
	cut  bool
}

// Write keeps far more than is shown, so that a secret is masked before it is cut.
func (t *tail) Write(data []byte) (int, error) {
	const kept = 64 << 10
	t.text = append(t.text, data...)
	if len(t.text) > 2*kept {
		t.text, t.cut = append(t.text[:0], t.text[len(t.text)-kept:]...), true
	}
	return len(data), nil
}

func (t *tail) words(redact func(string) string) string {
	text := strings.TrimSpace(redact(string(t.text)))
	if over := len(text) - OutputKiB<<10; over > 0 || t.cut {
		text = "…" + text[max(over, 0):]
	}
	if text == "" {
		return ""
	}
	return ". Its output ends:\n" + strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "?")
}

// check repeats the check until it passes.
func (r *Role) check(ctx context.Context, m *Member, environment map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, r.ScriptTimeout)
	defer cancel()
	answered := false
	return wait.Until(ctx, func() error {
		err := r.script(ctx, "check", r.Scripts.Check, m, environment)
		if err == nil || answered && ctx.Err() != nil {
			return err
		}
		answered = true
		return wait.Again(errorText{err})
	})
}

// errorText hides an error's causes from the waiter, which passes over what a deadline has cut short.
type errorText struct{ error }

// login waits for a machine that is booting. Any other gets one try, and one more for a connection that had gone stale.
func (r *Role) login(ctx context.Context, m *Member, booting bool) error {
	if !r.Source.Installs() {
		// The same apply may have just made the host, but a dead one must not cost a whole deploy's time.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.ScriptTimeout)
		defer cancel()
	}
	tries := 0
	err := wait.Until(ctx, func() (err error) {
		if m.Installed {
			m.HostKey, err = r.SSH.Learn(ctx, r.target(m))
			if err == nil {
				m.Installed = false
			}
		}
		if err == nil {
			err = r.probe(ctx, m)
		}
		tries++
		if err != nil && (booting || tries < 2) && !errors.As(err, new(*ssh.HostKeyError)) {
			return wait.Again(err)
		}
		return err
	})
	if err != nil {
		return unreachableError{err}
	}
	return nil
}
