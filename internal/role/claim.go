package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// Discover returns the members that a role with no state would take over: unfinished ones, or after an import all.
func (r *Role) Discover(ctx context.Context, imported bool) (Members, error) {
	found, unseen, err := r.driver.discover(ctx, r.Enlist(nil))
	if err != nil {
		return nil, err
	}
	for name, err := range unseen {
		if imported {
			return nil, fmt.Errorf("cannot look for %s: %w", name, err)
		}
	}
	members, finished := Members{}, Members{}
	for _, f := range found {
		switch {
		case f.Owner != r.Owner.ID():
		case r.Owner.SeesUnderWay(f.Member):
			return nil, fmt.Errorf("another provider alias, or another apply on this computer, is creating this role now, and holds %s on %s. Give each role its own name",
				f.Key, cmp.Or(f.Machine.Name(), "its host"))
		case !imported && !f.Unfinished:
			finished[f.Name] = f
		case members[f.Name] == nil || f.Machine.State == Running:
			members[f.Name] = f
			r.locate(f)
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
	return fmt.Sprintf("the role exists already, with the members %s, and was left as it is. To manage that role here, run: terraform import <address> %s\n\n"+
		"To create a separate role, give this workspace another cluster name or owner_id. If this is a replacement, turn create_before_destroy off",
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
	if !r.Source.Installs() {
		for name, m := range r.Members {
			// Beside hosts with markers, one that answers and has none has never been set up.
			if found[name] == nil && (len(found) == 0 || r.probe(ctx, m) != nil) {
				m.setPhase(rollout.Joined)
				m.Setup, m.Trigger, m.Reboot = r.Scripts.digest(), r.Wanted[name].trigger(), triggerDigest(r.RebootTrigger)
				m.Status, m.Machine = rollout.Ready, Machine{State: Running}
			}
		}
	}
	r.Settle(r.Members)
	return r.WriteClaim(ctx, r.Claim)
}

// KeepForResume leaves the machines of a create that failed to the next one, whose owner_id may be another.
func (r *Role) KeepForResume(ctx context.Context) error {
	if !r.Source.Installs() {
		return nil
	}
	found, _, err := r.driver.discover(ctx, r.Enlist(nil))
	if err != nil {
		return err
	}
	r.merge(found, nil)
	return r.WriteClaim(ctx, marker.Claim{Token: r.Claim.Token, Owner: r.Owner.ID(), Unfinished: true})
}

// TakeOver marks the machines that an unfinished create has left as this create's. One that kept its
// old mark would be erased with that create's deposed object, under create_before_destroy.
func (r *Role) TakeOver(ctx context.Context) error {
	err := r.writeClaim(ctx, r.Claim, func(m *Member, _ error) bool { return m.Entered || m.Machine.State == Running })
	if err != nil {
		return fmt.Errorf("cannot take over the unfinished create's member %w", err)
	}
	return nil
}

// WriteClaim puts claim on the machines that need it. It fails only for a member that is ready.
func (r *Role) WriteClaim(ctx context.Context, claim marker.Claim) error {
	return r.writeClaim(ctx, claim, func(m *Member, err error) bool {
		return m.Status == rollout.Ready && !errors.As(err, new(unreachableError))
	})
}

func (r *Role) writeClaim(ctx context.Context, claim marker.Claim, matters func(*Member, error) bool) error {
	r.Claim = claim
	members := r.toMark(claim)
	// The writes wait for each other.
	timeout := time.Minute + time.Duration(len(members))*time.Second
	failures := make(chan error, len(members))
	Together(members, func(m *Member) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if err := r.driver.writeMarker(ctx, m); err != nil && matters(m, err) {
			failures <- fmt.Errorf("%s: %w", m.Key, err)
		}
	})
	close(failures)
	return <-failures
}

// witnesses is how many ready nodes of a role say that its create has finished. Discover leaves a role alone if
// any one does, and a patch for each of the others would add a fifth to Ironic's work. Every update restores the number.
const witnesses = 5

// toMark returns the members whose markers must be rewritten to carry claim.
func (r *Role) toMark(claim marker.Claim) (members []*Member) {
	finished := 0
	for _, m := range r.Members.Sorted() {
		node := m.Machine.Node
		ours := m.Token == claim.Token && m.Owner == claim.Owner && !r.Renamed
		switch {
		case !m.Machine.Held(), node != nil && node.Node.State.Busy(): // a node that hangs in a deploy takes no write
			continue
		case ours && m.Unfinished == claim.Unfinished:
		case ours && !claim.Unfinished && finished >= witnesses:
		default:
			members = append(members, m)
		}
		if node != nil && m.Status == rollout.Ready {
			finished++
		}
	}
	return members
}
