package machine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Limits bound what an operation may do to a machine.
type Limits struct {
	// Permit is what the plan warned about.
	Permit      impact.Impact
	MaxAttempts int
}

// journey is one drive of a node to a goal.
type journey struct {
	Limits
	goal provision.Goal
	// observe stands in for Machine.Observe. It fails if the node is no longer ours.
	observe func() (provision.Node, error)
	// arrived, if set, ends the journey short of its goal.
	arrived func(provision.Node) bool
	// prepare writes what must be on the node before a step other than a wait.
	prepare func(provision.Step) error
	// arguments returns those of a deploy, a rebuild or a manual clean.
	arguments func() ironic.Transition
	// keeps is set if the journey's end destroys nothing and drops nothing from state, so that a list may show it.
	keeps bool

	// busySince is when the journey last sent a verb, or else began.
	busySince time.Time
	// refusals counts the verbs that Ironic had no room for.
	refusals int
	sent     *sentVerb
	failures map[provision.State]int
	// undeployed is set once the journey has sent an undeploy.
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

func (m *Machine) drive(ctx context.Context, j *journey) error {
	j.failures, j.busySince = map[provision.State]int{}, time.Now()
	err := m.takeTurns(ctx, func() error { return m.step(ctx, j) })
	m.fresh = err == nil && j.keeps
	return err
}

// poll ends the turn once the node has been read again.
func (m *Machine) poll(ctx context.Context, j *journey, reason error) error {
	return cmp.Or(wait.Because(m.seeRead(m.client.Poll(ctx, m.Node, time.Since(j.busySince))), reason), errWaited)
}

func (m *Machine) step(ctx context.Context, j *journey) error {
	node, err := j.observe()
	step, unknown := provision.Next(node, j.goal)
	if err == nil && j.arrived != nil && j.arrived(node) {
		step, unknown = provision.Step{Action: provision.Done}, nil
	}
	harmless := err == nil && unknown == nil && (step.Action == provision.Wait || step.Action == provision.Done && j.keeps)
	switch {
	case m.Node.Listed && !harmless:
		return errWaited
	case err != nil:
		return err
	case unknown != nil:
		return m.failure("Upgrade the provider, or move the node with Ironic's own client.", "%w", unknown)
	}
	j.vacated = j.vacated || !node.State.Deployed()
	if step.Action == provision.Wait {
		return m.poll(ctx, j, m.settled())
	}
	if j.sent != nil && m.Node.WorkedSince(j.sent.since) {
		m.unanswered = false
	}
	j.countOutcome(m.Node)
	if failures := j.failures[node.State]; failures >= j.MaxAttempts {
		if route, _ := provision.Plan(node, j.goal); route.Repeats(node.State) {
			return m.exhausted(failures)
		}
	}
	if !j.permits(step, m.Node) {
		return m.movedOn("the next step (%q) would overwrite disks in a way that the plan did not warn about", step.Verb)
	}
	if j.prepare != nil {
		if err := j.prepare(step); err != nil {
			return err
		}
	}

	switch step.Action {
	case provision.Refuse:
		return m.refused(step.Refusal)
	case provision.ClearMaintenance:
		return wrote(m.client.ClearMaintenance(ctx, m.Node.UUID))
	case provision.Send:
		return m.send(ctx, j, step)
	}
	return nil
}

func (j *journey) permits(step provision.Step, node *ironic.Node) bool {
	// A failed undeploy, and a deploy's own failed attempts, are still the plan's business.
	if step.Verb == provision.VerbUndeploy && node.ProvisionState != provision.Error && j.goal.Target != provision.ToActive {
		permit := j.Permit
		if j.vacated || permit.Vacant || permit.Seen != "" && node.WorkedSince(permit.Seen) || permit.Instance != "" && permit.Instance != node.InstanceUUID {
			return false
		}
	}
	return j.Permit.Harm.Covers(step.Harm)
}

func (m *Machine) send(ctx context.Context, j *journey, step provision.Step) error {
	// The bug must not keep a node from being undeployed or deleted.
	if err := m.CheckParent(); err != nil && j.goal.Target != provision.ToUndeployed && j.goal.Target != provision.ToRemovable {
		return err
	}
	var transition ironic.Transition
	if step.Verb.TakesArguments() {
		transition = j.arguments()
	}
	transition.Target = step.Verb
	logs.Info(ctx, "sending a provision verb", logs.Fields{"node": m.Name(), "state": m.Node.ProvisionState, "verb": step.Verb})

	err := m.client.Provision(ctx, m.Node, transition)
	m.unanswered = ironic.Unanswered(err)
	if !ironic.Rejected(err) {
		j.sent = m.sent(step.Verb, err)
		if step.Verb == provision.VerbUndeploy {
			j.undeployed, j.vacated = true, j.vacated || err == nil
		}
	}
	if ironic.IsCrowded(err) {
		j.refusals++
		return cmp.Or(wait.Because(m.client.AwaitRoom(ctx, j.refusals), err), errWaited)
	} else if err != nil {
		return err
	}
	j.busySince = time.Now()
	if err := m.poll(ctx, j, nil); !errors.Is(err, errWaited) {
		m.lastLook(ctx) // or the state would show the node as it was before the verb
		return wait.Because(err, m.settled())
	}
	return errWrote
}

// countOutcome counts the verb last sent as a failed attempt, if that is how it ended.
func (j *journey) countOutcome(node *ironic.Node) {
	if j.sent == nil || node.ProvisionState.Busy() {
		return
	}
	// A failed verification has no state of its own.
	failed := node.ProvisionState.Failed() || node.ProvisionState == provision.Enroll
	if failed && (j.sent.accepted || node.WorkedSince(j.sent.since)) {
		j.failures[node.ProvisionState]++
	}
	j.sent = nil
}
