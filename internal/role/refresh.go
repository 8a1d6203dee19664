package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// Refresh reads the members' machines and, if the role has scripts, sees who answers. It writes nothing.
func (r *Role) Refresh(ctx context.Context, timeout time.Duration) error {
	var unseen map[string]error
	if r.Source.Installs() {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		found, missed, err := r.driver.discover(ctx, r.Members)
		if err != nil {
			return err
		}
		unseen = missed
		r.merge(found, unseen)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	peers := r.peers()
	Together(r.Members.Sorted(), func(m *Member) {
		// A quorum counts skipped members too.
		counts := (!r.Policy.Skip[m.Name] || r.Policy.Quorum) && !r.parked(m)
		runs := (m.Entered || m.Machine.State == Running) && !m.Machine.Gone()
		// Only a login shows whether another state still holds a host.
		if counts && unseen[m.Name] == nil && (runs || m.Holder != "" && !r.Source.Installs()) {
			r.refreshStatus(ctx, m, peers)
		}
	})
	return nil
}

// HoldsAny reports whether any member is still this resource's, or may be.
func (r *Role) HoldsAny(ctx context.Context, timeout time.Duration) bool {
	return r.Refresh(ctx, timeout) != nil || slices.ContainsFunc(r.Members.Sorted(), func(m *Member) bool { return m.Machine.Held() })
}

var errGone = errors.New("its machine has gone, or is someone else's now")

// merge takes in this resource's machines, also one that an apply had no time to store.
func (r *Role) merge(found []*Member, unseen map[string]error) {
	ours := Members{}
	for _, f := range found {
		if known := r.Members[f.Name]; r.isOurs(f) {
			// A name has two machines if one was given up, and would not be cleaned.
			if other := ours[f.Name]; other == nil || f.Machine.State == Running && other.Machine.State != Running || known != nil && f.Machine.ID == known.Machine.ID && (f.Machine.State == Running || other.Machine.State != Running) {
				ours[f.Name] = f
			}
		}
	}
	holders := r.holders(found)
	for name, m := range r.Members {
		m.Holder = holders[name]
		if err := unseen[name]; err != nil && m.Machine.Held() && ours[name] == nil {
			m.fail(rollout.Unreachable, err)
		} else if m.Machine.Held() && ours[name] == nil {
			m.lose(errGone)
		}
	}
	for name, f := range ours {
		if known := r.Members[name]; known != nil {
			f.Key, f.Given, f.FQDN, f.Port, f.Vars = known.Key, known.Given, known.FQDN, known.Port, known.Vars
			f.Canary, f.Proven = known.Canary, known.Proven
			f.keepDrain(*known)
			if f.Machine.ID == known.Machine.ID {
				f.Machine.remember(known.Machine)
			}
			if f.Status != rollout.Ready && known.Status.Degraded() {
				f.Status, f.LastError = known.Status, known.LastError
			}
		}
		if f.Setup != "" && f.Machine.State != Running || f.Machine.Gone() {
			f.fail(rollout.Unreachable, errors.New(f.Machine.trouble()))
		}
		r.Members[name] = f
	}
}

func (r *Role) isOurs(found *Member) bool {
	known := r.Members[found.Name]
	return found.Token == r.Claim.Token || known != nil && known.Token == found.Token
}

// holders returns, by member, the machine on which a role of the same name and owner_id in another state has it.
func (r *Role) holders(found []*Member) map[string]string {
	holders := map[string]string{}
	for _, f := range found {
		// A node that an earlier create gave up, and could not clean, keeps that create's marker.
		givenUp := f.Machine.Gone() || !f.Entered && f.Machine.Node != nil && f.Machine.Node.Node.State.Broken()
		if !r.isOurs(f) && f.Owner == r.Owner.ID() && !givenUp {
			holders[f.Name] = cmp.Or(f.Machine.Name(), "its hypervisor")
		}
	}
	return holders
}

// Recover looks again for the members that the plan saw without a machine: a killed apply, or another state, may have given them one.
func (r *Role) Recover(ctx context.Context, tasks Tasks) error {
	homeless := Members{}
	for name, m := range r.Members {
		if work := tasks[name].Work; !m.Machine.Held() && work != rollout.None && work != rollout.Remove {
			homeless[name] = m
		}
	}
	// A host only gets setup again, unless it has started the cluster.
	if !r.Source.Installs() && !r.Scripts.NeedsFounder() || len(homeless) == 0 {
		return nil
	}
	found, _, err := r.driver.discover(ctx, homeless)
	holders := r.holders(found)
	for _, f := range found {
		switch m := homeless[f.Name]; {
		case m == nil, f.Token != r.Claim.Token && !r.Source.Installs():
		case f.Token != r.Claim.Token || f.Machine.Gone():
			m.Holder = holders[f.Name]
		case tasks[f.Name].Work == rollout.Replace:
			return fmt.Errorf("%s has been given %s since the plan was made. Make a new plan", m.Key, f.Machine.Name())
		default:
			m.Member, m.Machine = f.Member, f.Machine
		}
	}
	return err
}

// remember keeps what discovery cannot see.
func (m *Machine) remember(before Machine) {
	if m.Address == "" {
		m.Address = before.Address
	}
	if m.Node != nil && before.Node != nil {
		m.Node.Pin = before.Node.Pin
		if last := before.Node.Last; last.Info != "" && m.Node.Image == before.Node.Image && m.Node.Last.Info != last.Info {
			m.Node.Last = last
		}
	}
}

func (m *Machine) trouble() string {
	switch {
	case m.Node != nil:
		return fmt.Sprintf("node %s is in %q", m.Node.Name, m.Node.Node.State)
	case m.State == Emptied:
		return "its disk has gone"
	}
	return "its domain is not running"
}

// refreshStatus tells a member that does not answer from one that does.
func (r *Role) refreshStatus(ctx context.Context, m *Member, peers peers) {
	// A machine that has yet to show its new host key was not seen to answer either.
	if !r.Scripts.Any() && !r.logsIn() || r.awaitsLogin(m) {
		return
	}
	err := r.driver.probe(ctx, m)
	if errors.As(err, new(unreadableError)) {
		m.fail(rollout.Failed, err)
	} else if err != nil && m.Entered {
		m.fail(rollout.Unreachable, m.explain(err))
	}
	if err != nil || m.Machine.Gone() {
		return
	}
	if m.Setup == "" || m.Machine.State != Running {
		switch m.Status {
		case rollout.Unreachable:
			m.Status = rollout.Failed
		case rollout.Ready:
			m.Status = rollout.Pending
		}
		return
	}
	m.Status, m.LastError = rollout.Ready, ""
	if r.Scripts.RefreshCheck && r.Scripts.Check != "" {
		if _, err := r.script(ctx, check, call{m: m, phase: updating, peers: peers}); err != nil {
			m.fail(statusOf(err), err)
		}
	}
}

// probe logs in to a member. Drivers that have nothing more to read inherit it.
func (r *Role) probe(ctx context.Context, m *Member) error {
	if !r.logsIn() {
		return nil
	}
	_, err := r.SSH.Run(ctx, r.target(m), "true", "")
	return err
}
