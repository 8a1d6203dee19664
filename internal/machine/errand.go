package machine

import (
	"context"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// Perform sends one verb to a node that rests in a state which takes it, and waits for the outcome.
func (m *Machine) Perform(ctx context.Context, transition ironic.Transition) error {
	var sent *sentVerb
	return m.explain(m.takeTurns(ctx, func() error {
		state := m.Node.ProvisionState
		began := sent != nil && (sent.accepted || m.Node.WorkedSince(sent.since))
		if m.Node.Maintenance && !began {
			return m.refused(provision.InMaintenance)
		}
		if err := m.settled(); err != nil {
			return err
		}
		_, accepted := state.After(transition.Target)
		switch {
		case began && state.Failed():
			return m.failure("Repair the cause, and try again.", "%q failed", transition.Target)
		case began:
			return nil
		case !accepted:
			return m.failure("Nothing was done to it.", "Ironic does not take %q in this state", transition.Target)
		}
		err := m.client.Provision(ctx, m.Node, transition)
		if !ironic.Rejected(err) {
			sent = &sentVerb{accepted: err == nil, since: m.Node.ProvisionUpdatedAt}
		}
		return wrote(err)
	}))
}

// errand drives a node that holds no instance, and never undeploys.
func (m *Machine) errand(ctx context.Context, target provision.Target, harm provision.Harm) error {
	return m.explain(m.drive(ctx, &journey{
		Limits: Limits{Permit: Permit{Harm: harm}, MaxAttempts: 1},
		goal:   provision.Goal{Target: target},
		observe: func() (provision.Node, error) {
			node := m.Observe()
			if node.State.Deployed() || node.Claimed {
				return node, m.failure("Destroy its deployment and its allocation first.", "it holds an instance, or is reserved for one")
			}
			return node, nil
		},
	}))
}

// Inspect inspects a node, and leaves it in manageable: the way back to available would clean it.
func (m *Machine) Inspect(ctx context.Context) error {
	if err := m.errand(ctx, provision.ToManageable, provision.Harmless); err != nil {
		return err
	}
	return m.Perform(ctx, ironic.Transition{Target: provision.VerbInspect})
}

// Clean runs steps, or else automated cleaning. A node that was available is so again.
func (m *Machine) Clean(ctx context.Context, steps []any) error {
	wasAvailable := m.Node.ProvisionState == provision.Available
	if node := m.Observe(); len(steps) == 0 && (node.SkipsCleaning || node.Retired || node.Quarantined) {
		return m.failure("Give the steps to run.", "it gets no automated cleaning: that is off for it, or it is retired or quarantined")
	}
	err := m.errand(ctx, provision.ToManageable, provision.Harmless)
	if err == nil && len(steps) > 0 {
		err = m.Perform(ctx, ironic.Transition{Target: provision.VerbClean, CleanSteps: steps})
	}
	if err == nil && (wasAvailable || len(steps) == 0) {
		err = m.errand(ctx, provision.ToAvailable, provision.Cleans)
	}
	if err == nil && !wasAvailable {
		err = m.errand(ctx, provision.ToManageable, provision.Harmless)
	}
	return err
}
