package role

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

// Refresh reads the members' machines and, if the role has scripts, sees who answers. It writes nothing.
func (r *Role) Refresh(ctx context.Context, patience time.Duration) error {
	var unseen map[string]error
	if _, exist := r.source.(hosts); !exist {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		found, missed, err := r.source.survey(ctx, r.Members)
		if err != nil {
			return err
		}
		unseen = missed
		r.merge(found, unseen)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	peers := r.peers()
	Together(r.Members.Sorted(), func(m *Member) {
		if !r.Policy.Skip[m.Name] && unseen[m.Name] == nil && (m.Entered || m.Machine.Up) && !m.Machine.Emptied {
			r.probe(ctx, m, peers)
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
			if other := ours[f.Name]; other == nil || f.Machine.Up && !other.Machine.Up || known != nil && f.Machine.ID == known.Machine.ID && !other.Machine.Up {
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

// remember keeps what a survey cannot see.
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

// probe tells a member that does not answer from one that does.
func (r *Role) probe(ctx context.Context, m *Member, peers peers) {
	// A machine that has yet to show its new host key was not seen to answer either.
	if !r.Scripts.Any() || m.Installed {
		return
	}
	if _, err := r.SSH.Run(ctx, r.target(m), "true", ""); err != nil {
		if m.Entered {
			m.fail(rollout.Unreachable, err)
		}
		return
	}
	if m.Setup == "" || !m.Machine.Up {
		if m.Status == rollout.Unreachable {
			m.Status = rollout.Failed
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

// Discover returns the members that a role with no state would take over: unfinished ones, or after an import all.
func (r *Role) Discover(ctx context.Context, imported bool) (Members, error) {
	found, _, err := r.source.survey(ctx, r.Enlist(nil))
	if err != nil {
		return nil, err
	}
	members, finished := Members{}, Members{}
	for _, f := range found {
		switch {
		case f.Owner != r.Owner.ID():
		case !imported && !f.Unfinished:
			finished[f.Name] = f
		case members[f.Name] == nil || f.Machine.Up:
			members[f.Name] = f
			f.Given, f.Port = r.Wanted[f.Name].Address, r.Wanted[f.Name].Port
		}
	}
	if len(finished) > 0 {
		return nil, &ExistsError{r.ID(), finished}
	}
	return members, nil
}

// ExistsError is a role that some other state holds.
type ExistsError struct {
	id      string
	members Members
}

func (e *ExistsError) Error() string {
	return fmt.Sprintf("it exists already, with the members %s, and was left as it is. To manage it here, run: terraform import <address> %s\n\n"+
		"For a role of its own, give this workspace another cluster name or owner_id. If this is a replacement, turn create_before_destroy off",
		Names(e.members.Sorted()), e.id)
}

// Names lists members.
func Names(members []*Member) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Key
	}
	return strings.Join(names, ", ")
}

// Import records the members that exist, and changes none of them.
func (r *Role) Import(ctx context.Context) error {
	found, err := r.Discover(ctx, true)
	if err != nil {
		return err
	}
	r.Members = r.Enlist(found)
	if _, exist := r.source.(hosts); exist {
		for name, m := range r.Members {
			if found[name] == nil {
				m.Setup, m.Trigger, m.Entered, m.Joined = r.Scripts.digest(), r.Wanted[name].trigger(), true, true
				m.Status, m.Machine = rollout.Ready, Machine{Held: true, Up: true}
			}
		}
	}
	r.Settle(r.Members)
	return r.Reclaim(ctx, r.Claim)
}

// Spare leaves the machines of a create that failed to the next one, whose owner_id may be another.
func (r *Role) Spare(ctx context.Context) error {
	if _, exist := r.source.(hosts); exist {
		return nil
	}
	found, _, err := r.source.survey(ctx, r.Enlist(nil))
	if err != nil {
		return err
	}
	r.merge(found, nil)
	return r.Reclaim(ctx, marker.Claim{Token: r.Claim.Token, Owner: r.Owner.ID(), Unfinished: true})
}

// Reclaim stamps claim on every machine that lacks it. It fails only for a member that is ready.
func (r *Role) Reclaim(ctx context.Context, claim marker.Claim) error {
	// A node that hangs in a deploy takes no write, and must not hold up the others.
	const patience = time.Minute
	r.Claim = claim
	members := r.Members.Sorted()
	failures := make(chan error, len(members))
	Together(members, func(m *Member) {
		same := m.Token == claim.Token && m.Owner == claim.Owner && m.Unfinished == claim.Unfinished
		if !m.Machine.Held || same || m.Machine.Node != nil && m.Machine.Node.Node.State.Busy() {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := r.source.stamp(ctx, m); err != nil && m.Status == rollout.Ready && !errors.As(err, new(unreachableError)) {
			failures <- fmt.Errorf("%s: %w", m.Key, err)
		}
	})
	close(failures)
	return <-failures
}

func (r *Role) target(m *Member) ssh.Target {
	return ssh.Target{Host: r.Address(m), Port: m.Port, HostKey: m.HostKey}
}
