package role

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/outputs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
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
	// outputsName is that of the file which keeps the outputs of bootstrap, or "".
	outputsName string
}

func (r *Role) peers() (p peers) {
	var all, ready []string
	for _, m := range r.Members.Sorted() {
		entry := m.Name + "=" + r.Address(m)
		if _, stays := r.Wanted[m.Name]; r.Address(m) != "" && (stays || m.Entered) {
			all = append(all, entry)
		}
		p.formed = p.formed || m.Phase() == rollout.Joined
		if m.Status == rollout.Ready && !m.Parked {
			ready = append(ready, entry)
			if !r.Policy.Ignores(m.Name) && !m.Installed {
				p.hosts = append(p.hosts, *m)
			}
		}
	}
	p.all, p.ready, p.outputsName = strings.Join(all, ","), strings.Join(ready, ","), r.outputsName()
	return p
}

func (r *Role) environment(c call) map[string]string {
	m, environment := c.m, map[string]string{}
	maps.Copy(environment, r.Scripts.Variables)
	maps.Copy(environment, r.Scripts.Environment)
	maps.Copy(environment, r.Scripts.EnvironmentWO)
	for i, value := range []string{r.Cluster, r.Name, c.phase, m.Name, strconv.Itoa(m.Index), r.FQDN(m.Name), r.Address(m), c.peers.all, c.peers.ready} {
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

// call is one run of a script, about one member.
type call struct {
	m     *Member
	phase string
	peers peers
	// joinFiles are what before_join has written for this member.
	joinFiles outputs.Files
}

// script runs one in its place, within the script timeout.
func (r *Role) script(ctx context.Context, script Script, c call) (*ssh.Exchange, error) {
	exchange := &ssh.Exchange{}
	if r.Scripts.Text(script) == "" {
		return exchange, nil
	}
	err := fmt.Errorf("%s runs on a peer, and no other member is ready. Repair another member, or set run_on to run the script elsewhere", script)
	for _, at := range r.sites(script, c.m, c.peers) {
		exchange, err = r.execute(ctx, script, c, at)
		if !errors.As(err, new(unreachableError)) {
			break
		}
		if at.phrase != "" && script != evict {
			err = errorText{err} // the member itself may well answer
		}
	}
	return exchange, err
}

func (r *Role) exchange(script Script, c call) *ssh.Exchange {
	exchange := &ssh.Exchange{Collects: script == bootstrap || script == beforeJoin, MayReboot: script == setup}
	if script == bootstrap {
		exchange.Keep = r.outputsFile(c.m.Bootstrap)
	} else if r.Outputs != nil || r.Scripts.Bootstrap+r.Scripts.BeforeJoin != "" {
		exchange.Inputs = outputs.Files{}
		maps.Copy(exchange.Inputs, r.Outputs)
		maps.Copy(exchange.Inputs, c.joinFiles)
	}
	return exchange
}

func (r *Role) execute(ctx context.Context, script Script, c call, at site) (*ssh.Exchange, error) {
	name, exchange := string(script)+at.phrase, r.exchange(script, c)
	program := ssh.Script{Text: r.Scripts.Text(script), Environment: r.environment(c), Merged: true, Become: at.become, Exchange: exchange}
	if script != check {
		program.Lock = fmt.Sprintf("%s.%.12s.pid", hostMarkers, digest(declared.Object{"role": r.ID(), "member": c.m.Name}))
		progress.Note(ctx, "running %s", name)
	}
	ctx, cancel := context.WithTimeout(ctx, r.ScriptTimeout)
	defer cancel()
	var output tail
	err := r.SSH.Execute(ctx, at.Target, program, &output)
	written, _ := outputs.Unpack(exchange.Packed)
	r.hide(written)
	switch {
	case err == nil:
		return exchange, nil
	case errors.Is(err, ssh.ErrOutputHeld):
		err = fmt.Errorf("%s has ended, but %w. Start that process with its output redirected, as in: daemon >/var/log/daemon.log 2>&1 &%s", name, err, output.words(r.redact))
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("%s was stopped at its deadline (%w). If the script is only slow, raise timeouts.script or timeouts.member%s", name, err, output.words(r.redact))
	case errors.Is(err, context.Canceled):
		err = fmt.Errorf("%s was interrupted (%w)", name, err)
	case ssh.Exited(err):
		err = fmt.Errorf("%s failed: %w%s", name, err, output.words(r.redact))
	default:
		err = unreachableError{fmt.Errorf("%s did not run to its end: %w%s", name, err, output.words(r.redact))}
	}
	return exchange, err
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
func (r *Role) check(ctx context.Context, c call) error {
	ctx, cancel := context.WithTimeout(ctx, r.ScriptTimeout)
	defer cancel()
	answered := false
	return wait.Until(ctx, func() error {
		_, err := r.script(ctx, check, c)
		if err == nil {
			return nil
		}
		if answered && ctx.Err() != nil {
			return ctx.Err() // the waiter then reports the last try that ran to its end
		}
		answered = true
		return wait.Again(errorText{err})
	})
}

// errorText hides an error's causes: from statusOf, or from the waiter, which passes over what a deadline has cut short.
type errorText struct{ error }
