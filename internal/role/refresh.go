package role

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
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
		if (!r.Policy.Skip[m.Name] || r.Policy.Quorum) && unseen[m.Name] == nil && (m.Entered || m.Machine.Up) && !m.Machine.Emptied {
			r.refreshStatus(ctx, m, peers)
		}
	})
	return nil
}

var errGone = errors.New("its machine has gone, or is someone else's now")

// merge takes in this resource's machines, also one that an apply had no time to store.
func (r *Role) merge(found []*Member, unseen map[string]error) {
	ours := Members{}
	for _, f := range found {
		known := r.Members[f.Name]
		if f.Token == r.Claim.Token || known != nil && known.Token == f.Token {
			// A name has two machines if one was given up, and would not be cleaned.
			if other := ours[f.Name]; other == nil || f.Machine.Up && !other.Machine.Up || known != nil && f.Machine.ID == known.Machine.ID && (f.Machine.Up || !other.Machine.Up) {
				ours[f.Name] = f
			}
		}
	}
	for name, m := range r.Members {
		if err := unseen[name]; err != nil && m.Machine.Held && ours[name] == nil {
			m.fail(rollout.Unreachable, err)
		} else if m.Machine.Held && ours[name] == nil {
			m.lose(errGone)
		}
	}
	for name, f := range ours {
		if known := r.Members[name]; known != nil {
			f.Key, f.Given, f.Port, f.Vars = known.Key, known.Given, known.Port, known.Vars
			f.Canary = known.Canary
			if f.Machine.ID == known.Machine.ID {
				f.Machine.remember(known.Machine)
			}
			if f.Status != rollout.Ready && known.Status.Degraded() {
				f.Status, f.LastError = known.Status, known.LastError
			}
		}
		if f.Setup != "" && !f.Machine.Up || f.Machine.Emptied {
			f.fail(rollout.Unreachable, errors.New(f.Machine.trouble()))
		}
		r.Members[name] = f
	}
}

// Recover takes in the machines that a killed apply has given to members which the plan saw without one.
func (r *Role) Recover(ctx context.Context, tasks Tasks) error {
	homeless := Members{}
	for name, m := range r.Members {
		if work := tasks[name].Work; !m.Machine.Held && (work == rollout.Add || work == rollout.Retry) {
			homeless[name] = m
		}
	}
	if !r.Source.Installs() || len(homeless) == 0 {
		return nil
	}
	found, _, err := r.driver.discover(ctx, homeless)
	for _, f := range found {
		if m := homeless[f.Name]; m != nil && f.Token == r.Claim.Token && !f.Machine.Emptied {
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
	}
}

func (m *Machine) trouble() string {
	switch {
	case m.Node != nil:
		return fmt.Sprintf("node %s is in %q", m.Node.Name, m.Node.Node.State)
	case m.Emptied:
		return "its disk has gone"
	}
	return "its domain is not running"
}

// refreshStatus tells a member that does not answer from one that does.
func (r *Role) refreshStatus(ctx context.Context, m *Member, peers peers) {
	// A machine that has yet to show its new host key was not seen to answer either.
	if !r.Scripts.Any() || m.Installed {
		return
	}
	err := r.driver.probe(ctx, m)
	if err != nil && m.Entered {
		m.fail(rollout.Unreachable, err)
	}
	if err != nil || m.Machine.Emptied {
		return
	}
	if m.Setup == "" || !m.Machine.Up {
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
		if err := r.script(ctx, "check", r.Scripts.Check, m, r.environment(m, updating, peers)); err != nil {
			m.fail(statusOf(err), err)
		}
	}
}

func (r *Role) target(m *Member) ssh.Target {
	return ssh.Target{Host: r.Address(m), Port: m.Port, HostKey: m.HostKey}
}

// probe logs in to a member. Drivers that have nothing more to read inherit it.
func (r *Role) probe(ctx context.Context, m *Member) error {
	_, err := r.SSH.Run(ctx, r.target(m), "true", "")
	return err
}
