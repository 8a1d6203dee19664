package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
)

// ErrNotRemoved is wrapped when a member that was to go, or to be replaced, is still on its machine.
var ErrNotRemoved = errors.New("a member was not removed from its machine")

// Run does the tasks, batch by batch. Members stays true whatever it returns.
func (r *Role) Run(ctx context.Context, tasks Tasks) error {
	ctx = progress.About(ctx, r.ID)
	r.Settle(r.Members)
	allowed := r.Allowed(tasks)
	for _, m := range r.Members.Sorted() {
		if task, has := allowed[m.Name]; has && m.Holder != "" && task.Work != rollout.Remove {
			return fmt.Errorf("nothing was changed, because %w", r.heldElsewhere(m))
		}
	}
	if err := r.driver.preflight(ctx, r.Members, allowed); err != nil {
		return err
	}
	if err := r.RecoverOutputs(ctx, allowed); err != nil {
		return err
	}
	defer r.forgetOutputs(ctx, r.outputsName())
	r.recheck(ctx)
	run := rollout.New(r.standings(r.Members, tasks), r.Policy)
	var stuck, undrained []*Member
	for number := 1; ; number++ {
		batch, halt := run.Next()
		if r.Policy.Quorum && len(r.Wanted) > 0 && len(batch) > 0 && (batch[0].Status == rollout.Ready || batch[0].Work.Wipes()) {
			r.checkQuorum(ctx, run, batch[0].Name)
			batch, halt = run.Next()
		}
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("the rollout was cut short: %w", ctx.Err())
		case halt != nil:
			for _, m := range halt.Canaries {
				r.Members[m.Name].Canary = true
			}
			return halt
		case len(batch) == 0 && len(stuck) > 0:
			return fmt.Errorf("%w: %s", ErrNotRemoved, Names(stuck))
		case len(batch) == 0 && len(undrained) > 0:
			return notDrained(undrained)
		case len(batch) == 0:
			return nil
		}
		progress.Note(ctx, "batch %d: %s", number, r.Members.Describe(batch))
		turns := make([]*turn, len(batch))
		for i, member := range batch {
			turns[i] = &turn{Role: r, m: r.Members[member.Name], Task: tasks[member.Name]}
			r.noteProven(turns[i].m)
		}
		r.runBatch(logs.With(ctx, "batch", number), turns)

		var after []rollout.Member
		for _, t := range turns {
			if t.Work == rollout.Remove && t.err == nil {
				delete(r.Members, t.m.Name)
				continue
			}
			after = append(after, t.m.standing(t.Work))
			if t.Work == rollout.Remove || t.Work == rollout.Replace && !t.retired {
				stuck = append(stuck, t.m)
			}
			if t.Work == rollout.Drain && t.err != nil {
				undrained = append(undrained, t.m)
			}
			if t.err != nil && t.m.Phase() == rollout.Outside && r.awaitsBootstrap() && !r.Source.Installs() {
				// Its marker is out of reach, so nothing shows whether bootstrap has run there.
				return fmt.Errorf("%s is to run bootstrap, but the provider cannot check whether an earlier apply has already run bootstrap there. "+
					"Make that host reachable, and apply again. To start the cluster on another host, name %[1]s in skip", t.m.Key)
			}
		}
		run.Record(batch, after)
	}
}

// noteProven remembers what a ready member runs before its turn. A change that no fingerprint shows has no rollback that one would.
func (r *Role) noteProven(m *Member) {
	if m.Status != rollout.Ready {
		return
	}
	present, wanted := r.fingerprints(m)
	m.Proven = present
	if present == wanted {
		m.Proven = ""
	}
}

// recheck finds the members that only the plan saw as down. Taken for broken, they would get no drain, and under a quorum would all go together.
func (r *Role) recheck(ctx context.Context) {
	peers := r.peers()
	doubtful := slices.DeleteFunc(r.Members.Sorted(), func(m *Member) bool {
		down := m.Status == rollout.Unreachable || m.Status == rollout.Failed && r.Policy.Quorum
		return !down || m.Setup == "" || m.Machine.State != Running || r.Policy.Skip[m.Name] && !r.Policy.Quorum || r.parked(m)
	})
	Together(doubtful, func(m *Member) {
		if r.health(ctx, m, peers) == nil {
			m.Status, m.LastError = rollout.Ready, ""
		}
	})
}

// health fails unless a member answers, and passes check. Where neither can be tried, its machine must run.
func (r *Role) health(ctx context.Context, m *Member, peers peers) error {
	const election = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, election)
	defer cancel()
	if !r.canProbe(m) {
		found, _, err := r.driver.discover(ctx, Members{m.Name: m})
		if !slices.ContainsFunc(found, func(f *Member) bool { return f.Name == m.Name && r.owns(m, f.Member) && f.Status == rollout.Ready }) {
			return cmp.Or(err, errGone)
		}
		return nil
	}
	if err := r.login(ctx, m, false); err != nil {
		return err
	}
	return r.check(ctx, call{m: m, phase: updating, peers: peers})
}

func (r *Role) canProbe(m *Member) bool {
	return (r.logsIn() || r.Scripts.Check != "") && !r.awaitsLogin(m)
}

// checkQuorum checks the other ready members before one goes down: any may have died since the plan.
// One that has is failed, and never unreachable, because only a plan may turn a teardown into an eviction.
func (r *Role) checkQuorum(ctx context.Context, run *rollout.Rollout, next string) {
	peers := r.peers()
	others := slices.DeleteFunc(r.Members.Sorted(), func(m *Member) bool {
		return m.Status != rollout.Ready || m.Name == next || r.parked(m) || !r.canProbe(m)
	})
	Together(others, func(m *Member) {
		if err := r.health(ctx, m, peers); err != nil && ctx.Err() == nil {
			m.Status, m.LastError = rollout.Failed, r.redact(err.Error())
		}
	})
	for _, m := range others {
		if m.Status != rollout.Ready {
			run.Fail(m.Name)
		}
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
			ctx, cancel := context.WithTimeout(t.announced(ctx), r.MemberTimeout)
			defer cancel()
			t.err = step(t, ctx, peers)
			if t.err != nil {
				t.m.Status, t.m.LastError = statusOf(t.err), r.redact(t.err.Error())
				progress.Failure(ctx, "%s: %s", t.m.Status, t.m.LastError)
			}
		})
	}
}
