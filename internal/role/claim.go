package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	err := r.writeClaim(ctx, r.Claim, r.Members.Sorted(), func(m *Member, _ error) bool { return m.Entered || m.Machine.State == Running })
	if err != nil {
		return fmt.Errorf("cannot take over the unfinished create's member %w", err)
	}
	return nil
}

// WriteClaim puts claim on every machine that lacks it. It fails only for a member that is ready.
func (r *Role) WriteClaim(ctx context.Context, claim marker.Claim) error {
	return r.writeClaim(ctx, claim, r.Members.Sorted(), failsReadyMember)
}

// failsReadyMember reports whether a failed write matters: a member that is not ready gets its marker when it is retried.
func failsReadyMember(m *Member, err error) bool {
	return m.Status == rollout.Ready && !errors.As(err, new(unreachableError))
}

// witnesses is how many ready nodes a create marks as finished. Discover leaves a role alone if any one member is so marked,
// and a patch to each of the others would add a fifth to Ironic's work. MarkOthers catches up before a witness can leave.
const witnesses = 5

// FinishCreate is WriteClaim for the end of a create.
func (r *Role) FinishCreate(ctx context.Context, claim marker.Claim) error {
	ready := 0
	members := slices.DeleteFunc(r.Members.Sorted(), func(m *Member) bool {
		if m.Status != rollout.Ready || m.Machine.Node == nil || m.Token != claim.Token {
			return false
		}
		ready++
		return ready > witnesses
	})
	err := r.writeClaim(ctx, claim, members, failsReadyMember)
	if err != nil && ready > witnesses {
		return r.WriteClaim(ctx, claim)
	}
	return err
}

// MarkOthers marks as finished the members that the create has left to its witnesses. Call it before any member leaves.
// It reports no error, because a node that takes no write must not keep the others from leaving.
func (r *Role) MarkOthers(ctx context.Context, members Members) {
	others := slices.DeleteFunc(members.Sorted(), func(m *Member) bool {
		return m.Machine.Node == nil || m.Token != r.Claim.Token || !m.Unfinished || m.Phase() != rollout.Joined
	})
	if len(others) == 0 {
		return
	}
	// An operation of its own, so that the work that follows reads each node when its turn comes.
	_ = New(r.Spec, r.World, members, r.Claim).writeClaim(ctx, r.Claim, others, failsReadyMember)
}

func (r *Role) writeClaim(ctx context.Context, claim marker.Claim, members []*Member, matters func(*Member, error) bool) error {
	r.Claim = claim
	// A node that hangs in a deploy takes no write, and must not hold up the apply. The writes wait for each other, though.
	timeout := time.Minute + time.Duration(len(members))*time.Second
	failures := make(chan error, len(members))
	Together(members, func(m *Member) {
		same := m.Token == claim.Token && m.Owner == claim.Owner && m.Unfinished == claim.Unfinished && !r.Renamed && !m.renamedBack()
		if !m.Machine.Held() || same || m.Machine.Node != nil && m.Machine.Node.Node.State.Busy() {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if err := r.driver.writeMarker(ctx, m); err != nil && matters(m, err) {
			failures <- fmt.Errorf("%s: %w", m.Key, err)
		}
	})
	close(failures)
	return <-failures
}
