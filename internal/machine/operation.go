package machine

import (
	"context"
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
)

// Perform sends one verb to a node that rests in a state which takes it, and waits for the outcome.
func (m *Machine) Perform(ctx context.Context, transition ironic.Transition) error {
	return m.perform(ctx, transition, func() result { return done })
}

// perform calls prepare on the read that the verb follows.
func (m *Machine) perform(ctx context.Context, transition ironic.Transition, prepare func() result) error {
	var sent *sentVerb
	return m.explain(m.loop(ctx, func() result {
		state := m.Node.ProvisionState
		began := sent != nil && (sent.accepted || m.Node.WorkedSince(sent.since))
		if m.Observe().Maintenance == provision.ServiceFailure && transition.Target == provision.VerbService && !began {
			return afterWrite(m.client.ClearMaintenance(ctx, m.Node.UUID))
		}
		if m.Node.Maintenance && !began {
			return ended(m.refused(provision.InMaintenance))
		}
		if err := m.settled(); err != nil {
			return ended(err)
		}
		_, accepted := state.After(transition.Target)
		switch {
		case began && state == provision.ServiceFailed:
			return ended(m.failure("The node's instance is kept. Correct the steps, and try again. "+provision.ServiceFailedAdvice, "%q failed", transition.Target))
		case began && state.Failed():
			return ended(m.failure("Fix what Ironic's last error names, and try again.", "%q failed", transition.Target))
		case state.Held() && (transition.Target != provision.VerbUnhold || began && m.Node.WorkedSince(sent.since)):
			advice := "Ironic goes on once an operator unholds the node. Until then %s is not finished."
			if !began {
				advice = "Nothing was done to it. Unhold or abort the step in Ironic, and try %s again."
			}
			return ended(m.failure(fmt.Sprintf(advice, transition.Target.Work()), "%s", provision.OnHold))
		case began && state.Held():
			return ended(stillIn(state))
		case began:
			return done
		case !accepted:
			return ended(m.failure("Nothing was done to it.", "Ironic does not take %q in this state", transition.Target))
		}
		if err := m.CheckParent(); err != nil {
			return ended(err)
		}
		if next := prepare(); !next.isDone() {
			return next
		}
		err := m.client.Provision(ctx, m.Node, transition)
		if !ironic.Rejected(err) {
			progress.Note(ctx, "%s has begun", transition.Target.Work())
			sent = m.sent(transition.Target, err)
		}
		return afterWrite(err)
	}))
}

// moveVacant moves a node that holds no instance, and never undeploys.
func (m *Machine) moveVacant(ctx context.Context, target provision.Target, harm impact.Harm) error {
	return m.explain(m.reconcile(ctx, &reconciler{
		Limits: Limits{Permit: impact.Impact{Harm: harm}, MaxAttempts: 1},
		goal:   provision.Goal{Target: target},
		observe: func() (provision.Node, error) {
			node := m.Observe()
			if node.State.Deployed() || node.Claimed {
				return node, m.failure("Destroy the node's deployment and allocation first.", "it holds an instance, or is reserved for one")
			}
			return node, nil
		},
	}))
}

// Inspect inspects a node, and leaves it in manageable: the way back to available would clean it.
func (m *Machine) Inspect(ctx context.Context) error {
	if err := m.moveVacant(ctx, provision.ToManageable, impact.Harmless); err != nil {
		return err
	}
	return m.Perform(ctx, ironic.Transition{Target: provision.VerbInspect})
}

// Clean runs steps, or a runbook. Without either, it erases the disks' metadata, and then has Ironic run automated cleaning:
// that alone would succeed and wipe nothing where the conductor has it switched off, which the API does not show.
// A node that was available is so again.
func (m *Machine) Clean(ctx context.Context, steps []any, runbook string) error {
	wasAvailable, automated := m.Node.ProvisionState == provision.Available, len(steps) == 0 && runbook == ""
	if runbook != "" {
		if _, err := RunbookSteps(ctx, m.client, runbook); err != nil {
			return m.explain(err)
		}
	}
	if automated {
		if node := m.Observe(); node.SkipsCleaning || node.Retired || node.Quarantined {
			return m.failure("Give the action the clean steps to run.", "it gets no automated cleaning, because automated cleaning is off for the node, or the node is retired or quarantined")
		}
		if m.Node.Fields["deploy_interface"] == "autodetect" {
			return m.failure(`Nothing was done to it. Set deploy_interface = "direct" on its ironic_node, apply that, and try again.`,
				`its deploy interface is "autodetect", which has no step that erases disks`)
		}
		steps = []any{declared.Object{"interface": "deploy", "step": "erase_devices_metadata"}}
	}
	err := m.moveVacant(ctx, provision.ToManageable, impact.Harmless)
	if err == nil {
		err = m.Perform(ctx, ironic.Transition{Target: provision.VerbClean, CleanSteps: steps, Runbook: runbook})
	}
	if err == nil && (wasAvailable || automated) {
		err = m.moveVacant(ctx, provision.ToAvailable, impact.Cleans)
	}
	if err == nil && !wasAvailable {
		err = m.moveVacant(ctx, provision.ToManageable, impact.Harmless)
	}
	return err
}
