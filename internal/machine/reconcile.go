package machine

import (
	"context"
	"fmt"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Limits bound what an operation may do to a machine.
type Limits struct {
	// Permit is what the plan warned about.
	Permit      impact.Impact
	MaxAttempts int
}

// reconciler takes a node to a goal, one step after each read.
type reconciler struct {
	Limits
	goal provision.Goal
	// observe stands in for Machine.Observe. It fails if the node is no longer ours.
	observe func() (provision.Node, error)
	// arrived, if set, ends the reconciler short of its goal.
	arrived func(provision.Node) bool
	// prepare writes what must be on the node before a step other than a wait.
	prepare func(provision.Step) result
	// arguments returns those of a deploy, a rebuild, a manual clean or a service.
	arguments func(provision.Verb) ironic.Transition
	// keeps is set if the reconciler's end destroys nothing and drops nothing from state, so that a list may show it.
	keeps bool

	// busySince is when the reconciler last sent a verb, or else began.
	busySince time.Time
	// refusals counts the verbs that Ironic had no room for.
	refusals int
	sent     *sentVerb
	failures map[provision.State]int
	// began is set once the reconciler has sent a verb.
	began bool
	// undeployed is set once the reconciler has sent an undeploy.
	undeployed bool
	// vacated is set once the instance that the plan saw has surely gone.
	vacated bool
}

type sentVerb struct {
	accepted bool
	// since is provision_updated_at before the verb: it shows whether one whose answer was lost got through.
	since string
}

// sent notes a verb that Ironic has not rejected. Call it before the node is read again.
func (m *Machine) sent(verb provision.Verb, err error) *sentVerb {
	if node := m.Observe(); verb != provision.VerbDeploy || node.WasActive {
		m.Harmed |= verb.Harm(node)
	}
	m.lastVerb = verb
	return &sentVerb{accepted: err == nil, since: m.Node.ProvisionUpdatedAt}
}

func (m *Machine) reconcile(ctx context.Context, r *reconciler) error {
	r.failures, r.busySince = map[provision.State]int{}, time.Now()
	err := m.loop(ctx, func() result { return m.step(ctx, r) })
	if err == nil && r.began {
		progress.Note(ctx, "%s", m.Node.ProvisionState)
	}
	m.fresh = err == nil && r.keeps
	return err
}

// poll ends the turn once the node has been read again. Machines that wait together share their reads.
func (m *Machine) poll(ctx context.Context, busySince time.Time, why error) result {
	return after(waited, wait.Because(m.seeRead(m.client.Poll(ctx, m.Node, time.Since(busySince))), why))
}

func (m *Machine) step(ctx context.Context, r *reconciler) result {
	node, err := r.observe()
	step, unknown := provision.Next(node, r.goal)
	if err == nil && r.arrived != nil && r.arrived(node) {
		step, unknown = provision.Step{Action: provision.Done}, nil
	}
	harmless := err == nil && unknown == nil && (step.Action == provision.Wait || step.Action == provision.Done && r.keeps)
	switch {
	case m.Node.Listed && !harmless:
		return result{again: waited}
	case err != nil:
		return ended(err)
	case unknown != nil:
		return ended(m.failure("Upgrade the provider, or move the node with Ironic's own client.", "%w", unknown))
	}
	r.vacated = r.vacated || !node.State.Deployed()
	if step.Action == provision.Wait {
		return m.poll(ctx, r.busySince, m.settled())
	}
	if r.sent != nil && m.Node.WorkedSince(r.sent.since) {
		m.unanswered = false
	}
	r.countOutcome(m.Node)
	if failures := r.failures[node.State]; failures >= r.MaxAttempts {
		if route, _ := provision.Plan(node, r.goal); route.Repeats(node.State) {
			return ended(m.exhausted(failures))
		}
	}
	if step.Harm == impact.Restarts && !r.permits(step, m.Node) {
		return ended(m.changedSincePlan("servicing would restart the machine, which the plan did not warn about"))
	} else if !r.permits(step, m.Node) {
		return ended(m.changedSincePlan("the next step (%q) would overwrite disks in a way that the plan did not warn about", step.Verb))
	}
	if r.prepare != nil {
		if next := r.prepare(step); !next.isDone() {
			return next
		}
	}

	switch step.Action {
	case provision.Refuse:
		return ended(m.refused(step.Refusal))
	case provision.ClearMaintenance:
		return afterWrite(m.client.ClearMaintenance(ctx, m.Node.UUID))
	case provision.Send:
		return m.send(ctx, r, step)
	}
	return done
}

func (r *reconciler) permits(step provision.Step, node *ironic.Node) bool {
	// A failed undeploy, and a deploy's own failed attempts, are still the plan's business.
	if step.Verb == provision.VerbUndeploy && node.ProvisionState != provision.Error && r.goal.Target != provision.ToActive {
		permit := r.Permit
		if r.vacated || permit.Vacant || permit.Seen != "" && node.WorkedSince(permit.Seen) || permit.Instance != "" && permit.Instance != node.InstanceUUID {
			return false
		}
	}
	return r.Permit.Harm.Covers(step.Harm)
}

func (m *Machine) send(ctx context.Context, r *reconciler, step provision.Step) result {
	// The bug must not keep a node from being undeployed or deleted.
	if err := m.CheckParent(); err != nil && r.goal.Target != provision.ToUndeployed && r.goal.Target != provision.ToRemovable {
		return ended(err)
	}
	var transition ironic.Transition
	if step.Verb.TakesArguments() {
		transition = r.arguments(step.Verb)
	}
	transition.Target = step.Verb
	logs.Debug(ctx, "sending a provision verb", logs.Fields{"node": m.Name(), "state": m.Node.ProvisionState, "verb": step.Verb})
	work := r.describe(m.Node.ProvisionState, step.Verb)

	err := m.client.Provision(ctx, m.Node, transition)
	m.unanswered = ironic.Unanswered(err)
	if !ironic.Rejected(err) {
		progress.Note(ctx, "%s", work)
		r.sent, r.began = m.sent(step.Verb, err), true
		if step.Verb == provision.VerbUndeploy {
			r.undeployed, r.vacated = true, r.vacated || err == nil
		}
	}
	if ironic.IsAtConcurrencyLimit(err) {
		r.refusals++
		return after(waited, wait.Because(m.client.AwaitCapacity(ctx, r.refusals), err))
	} else if err != nil {
		return ended(err)
	}
	r.busySince = time.Now()
	if step.Verb == provision.VerbManage {
		err = m.seeRead(m.client.Glance(ctx, m.Node.UUID)) // at most, Ironic asks the BMC for its power state
	} else {
		err = m.poll(ctx, r.busySince, nil).err
	}
	if err != nil {
		m.finalRead(ctx) // or the state would show the node as it was before the verb
		return ended(wait.Because(err, m.settled()))
	}
	return result{again: wrote}
}

// describe names the work that a verb begins, for progress_file: "deploying, attempt 2 of 3".
func (r *reconciler) describe(from provision.State, verb provision.Verb) string {
	state, _ := from.After(verb)
	if !state.Busy() {
		return "moving to " + string(state)
	}
	_, failed := state.Outcomes()
	if attempt := r.failures[failed] + 1; attempt > 1 || state == provision.Deploying {
		return fmt.Sprintf("%s, attempt %d of %d", state, attempt, r.MaxAttempts)
	}
	return string(state)
}

// countOutcome counts the verb last sent as a failed attempt, if that is how it ended.
func (r *reconciler) countOutcome(node *ironic.Node) {
	if r.sent == nil || node.ProvisionState.Busy() {
		return
	}
	// A failed verification has no state of its own.
	failed := node.ProvisionState.Failed() || node.ProvisionState == provision.Enroll
	if failed && (r.sent.accepted || node.WorkedSince(r.sent.since)) {
		r.failures[node.ProvisionState]++
	}
	r.sent = nil
}
