package machine

import (
	"context"
	"errors"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// Remove undeploys the node if it must and may, and deletes it.
func (e *Enrollment) Remove(ctx context.Context, removal plan.Removal, limits Limits) error {
	r := &reconciler{Limits: limits, goal: provision.Goal{Target: provision.ToRemovable, AllowUndeploy: removal.AllowUndeploy}}
	cleaned := false
	r.observe = func() (provision.Node, error) {
		node, err := e.observe()
		// What this reconciler undeployed is cleaned to the end, as the plan said.
		cleaned = cleaned || r.undeployed && (node.State == provision.Available || node.Retired || node.Quarantined)
		r.goal.Target = provision.ToRemovable
		if r.undeployed && !cleaned && !node.State.Deployed() {
			r.goal.Target = provision.ToAvailable
		}
		return node, err
	}
	r.arrived = removal.GivesUp
	r.prepare = func(step provision.Step) result {
		if step.Action != provision.Done {
			return done
		}
		if e.Node.Reservation != "" {
			return ended(e.settled())
		}
		return ended(e.client.DeleteNode(ctx, e.Node.UUID))
	}
	err := e.reconcile(ctx, r)
	if errors.Is(err, ironic.ErrNotFound) {
		return nil
	}
	return e.explainUndeploy(err)
}

// explainUndeploy adds the way out for a machine that is stuck with its instance.
func (m *Machine) explainUndeploy(err error) error {
	err = m.explain(err)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Hardware && failure.State.Deployed() {
		failure.Advice += " " + GiveUpAdvice
	}
	return err
}
