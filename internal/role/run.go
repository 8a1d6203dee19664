package role

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

// ErrNotRemoved is wrapped when a member that was to go is still there.
var ErrNotRemoved = errors.New("a member was not removed")

// Run does the tasks, batch by batch. Members stays true whatever it returns.
func (r *Role) Run(ctx context.Context, tasks Tasks) error {
	r.Settle(r.Members)
	if err := r.driver.preflight(ctx, r.Members, r.Allowed(tasks)); err != nil {
		return err
	}
	run := rollout.New(r.standings(r.Members, tasks), r.Policy)
	var stuck []*Member
	for number := 1; ; number++ {
		batch, halt := run.Next()
		if r.Policy.Quorum && len(r.Wanted) > 0 && len(batch) > 0 && batch[0].Status == rollout.Ready {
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
			after = append(after, t.m.standing(t.Work))
			if t.Work == rollout.Remove {
				stuck = append(stuck, t.m)
			}
		}
		run.Record(batch, after)
	}
}

// checkQuorum checks the other ready members before one goes down: any may have died since the plan.
// One that has is failed, and never unreachable, because only a plan may turn a teardown into an eviction.
func (r *Role) checkQuorum(ctx context.Context, run *rollout.Rollout, next string) {
	// Long enough for an election.
	const timeout = 30 * time.Second
	peers := r.peers()
	others := slices.DeleteFunc(r.Members.Sorted(), func(m *Member) bool {
		return m.Status != rollout.Ready || m.Name == next || m.Installed || !r.Scripts.Any()
	})
	Together(others, func(m *Member) {
		brief, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := r.login(brief, m, false)
		if err == nil {
			err = r.check(brief, m, r.environment(m, updating, peers))
		}
		if err != nil && ctx.Err() == nil {
			m.Status, m.LastError = rollout.Failed, r.Redact(err.Error())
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
			ctx, cancel := context.WithTimeout(logs.With(ctx, "member", t.m.Name), r.MemberTimeout)
			defer cancel()
			if t.err = step(t, ctx, peers); t.err != nil {
				t.m.Status, t.m.LastError = statusOf(t.err), r.Redact(t.err.Error())
				logs.Warn(ctx, "a member has failed", logs.Fields{"error": t.m.LastError})
			}
		})
	}
}
