package role

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

// ErrNotRemoved is wrapped when a member that was to go is still there.
var ErrNotRemoved = errors.New("a member was not removed")

// Run does the tasks, batch by batch. Members stays true whatever it returns.
func (r *Role) Run(ctx context.Context, tasks Tasks) error {
	r.Settle(r.Members)
	if err := r.source.vet(ctx, r.Members, r.Allowed(tasks)); err != nil {
		return err
	}
	run := rollout.New(standings(r.Members, tasks), r.Policy)
	var stuck []*Member
	for number := 1; ; number++ {
		batch, halt := run.Next()
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("the rollout was cut short: %w", ctx.Err())
		case halt != nil:
			return halt
		case len(batch) == 0 && len(stuck) > 0:
			return fmt.Errorf("%w: %s", ErrNotRemoved, Names(stuck))
		case len(batch) == 0:
			return nil
		}
		turns := make([]*turn, len(batch))
		for i, member := range batch {
			turns[i] = &turn{Role: r, m: r.Members[member.Name], Task: tasks[member.Name]}
		}
		r.runBatch(logs.With(ctx, "batch", number), turns)

		var after []rollout.Member
		for _, t := range turns {
			if t.Work == rollout.Remove && t.err == nil {
				delete(r.Members, t.m.Name)
				continue
			}
			if after = append(after, t.m.standing(t.Work)); t.Work == rollout.Remove {
				stuck = append(stuck, t.m)
			}
		}
		run.Record(batch, after)
	}
}

// runBatch has every machine up before any setup runs, so that each learns the addresses of the others.
func (r *Role) runBatch(ctx context.Context, turns []*turn) {
	for _, step := range []func(*turn, context.Context, peers) error{(*turn).prepare, (*turn).join} {
		peers := r.peers()
		peers.hosts = slices.DeleteFunc(peers.hosts, func(host Member) bool {
			return slices.ContainsFunc(turns, func(t *turn) bool { return t.m.Name == host.Name })
		})
		Together(turns, func(t *turn) {
			if t.err != nil {
				return
			}
			ctx, cancel := context.WithTimeout(logs.With(ctx, "member", t.m.Name), r.MemberTimeout)
			defer cancel()
			if t.err = step(t, ctx, peers); t.err != nil {
				t.m.Status, t.m.LastError = statusOf(t.err), r.Redact(t.err.Error())
				logs.Warn(ctx, "a member has failed", logs.Fields{"error": t.m.LastError})
			}
		})
	}
}

// turn is one member's work.
type turn struct {
	*Role
	Task
	m *Member
	// booting is set if the machine may take a while to answer.
	booting bool
	err     error
}

// prepare takes the member out of service as far as its work needs, and brings its machine up.
func (t *turn) prepare(ctx context.Context, peers peers) error {
	m, wanted := t.m, t.Wanted[t.m.Name]
	logs.Info(ctx, "a member's turn begins", logs.Fields{"work": t.Work, "why": t.Why})
	if t.Refusal != "" {
		return errors.New(t.Refusal)
	}
	// A member whose drain has failed is still in service.
	serves := m.Status == rollout.Ready || m.Status == rollout.Failed && m.Setup != "" && !t.Scripts.RefreshCheck
	if t.Work == rollout.Remove || t.Work == rollout.Replace {
		if err := t.retire(ctx, peers); err != nil || t.Work == rollout.Remove {
			return err
		}
	}
	if serves && (t.Work == rollout.Restart || t.Work == rollout.Reinstall) {
		if err := t.script(ctx, "drain", t.Scripts.Drain, m, t.environment(m, updating, peers)); err != nil {
			return err
		}
	}
	t.booting = !m.Machine.Up || m.Installed || t.Work == rollout.Restart || t.Work == rollout.Reinstall
	if !m.Machine.Held {
		m.Claim, m.Trigger = t.Claim, wanted.trigger()
	}
	m.Status, m.LastError, m.Given, m.Port = rollout.Pending, "", wanted.Address, wanted.Port
	if m.Setup != "" {
		// So that work which is killed is not taken for finished.
		m.Setup = ""
		if err := t.source.stamp(ctx, m); err != nil {
			return err
		}
	}
	return t.source.raise(ctx, m, t.Task)
}

// retire has the member leave the cluster, and erases its machine.
func (t *turn) retire(ctx context.Context, peers peers) error {
	m := t.m
	if m.Entered {
		if err := t.leave(ctx, peers); err != nil {
			return fmt.Errorf("%w\n\nIts machine was left as it is", err)
		}
		m.Entered, m.Joined, m.Setup = false, false, ""
		if m.Machine.Held && !m.Machine.Emptied {
			// Only so that teardown is not repeated: the release that follows reports a machine that is out of reach.
			_ = t.source.stamp(ctx, m)
		}
	}
	if m.Machine.Held {
		if err := t.source.release(ctx, m); err != nil {
			return err
		}
	}
	m.Machine, m.HostKey, m.Installed = Machine{}, "", false
	logs.Info(ctx, "a member has left")
	return nil
}

func (t *turn) leave(ctx context.Context, peers peers) error {
	m, environment := t.m, t.environment(t.m, updating, peers)
	unreachable := m.Status == rollout.Unreachable
	switch {
	case unreachable && t.Scripts.Evict != "" && len(peers.hosts) > 0:
		return t.script(ctx, "evict on "+peers.hosts[0].Key, t.Scripts.Evict, &peers.hosts[0], environment)
	case unreachable && t.Scripts.Evict != "" && len(t.Wanted) > 0:
		return unreachableError{errors.New("it is unreachable, and there is no ready member to evict it on")}
	case m.Machine.Emptied, unreachable && t.Scripts.Evict != "", t.Scripts.Teardown == "":
		return nil
	}
	if err := t.login(ctx, m, false); err != nil {
		return fmt.Errorf("teardown cannot run: %w. An evict script removes a member that the plan shows as unreachable", err)
	}
	return t.script(ctx, "teardown", t.Scripts.Teardown, m, environment)
}

// join runs setup and the check.
func (t *turn) join(ctx context.Context, peers peers) error {
	if t.Work == rollout.Remove {
		return nil
	}
	m, phase := t.m, bootstrapping
	if m.Joined {
		phase = updating
	} else if peers.formed {
		phase = joining
	}
	if t.Scripts.Any() {
		before := m.Member
		if err := t.login(ctx, m, t.booting); err != nil {
			return err
		}
		if m.Entered = true; m.Member != before {
			if err := t.source.stamp(ctx, m); err != nil {
				return err
			}
		}
		environment := t.environment(m, phase, peers)
		if err := t.script(ctx, "setup", t.Scripts.Setup, m, environment); err != nil {
			return err
		}
		if err := t.check(ctx, m, environment); err != nil {
			return err
		}
	}
	m.Entered, m.Joined, m.Setup = true, true, t.Scripts.digest()
	if err := t.source.stamp(ctx, m); err != nil {
		m.Setup = ""
		return err
	}
	m.Status = rollout.Ready
	logs.Info(ctx, "a member is ready", logs.Fields{"address": t.Address(m)})
	return nil
}
