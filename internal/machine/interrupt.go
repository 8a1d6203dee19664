package machine

import (
	"context"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// Abort ends the work that a node waits in, or is held in. Ironic first lets a step end that cannot be aborted.
func (m *Machine) Abort(ctx context.Context) error {
	var sent *sentVerb
	return m.explain(m.loop(ctx, func() result {
		node := m.Observe()
		_, accepted := node.State.After(provision.VerbAbort)
		switch {
		case sent != nil && (sent.accepted || !accepted):
			if node.State.Held() && !m.Node.WorkedSince(sent.since) {
				return ended(stillIn(node.State))
			}
			return ended(m.settled())
		case node.Locked || node.State.Busy() && !accepted:
			return ended(m.settled())
		case !accepted:
			return ended(m.failure("Nothing was done to it.", "there is nothing to abort in this state"))
		case node.Flashing:
			return ended(m.failure("Nothing was done to it. Try again once that step has ended.", "its deploy is writing firmware, which is never interrupted"))
		case node.State == provision.ServiceFailed:
			return ended(m.failure("Nothing was done to it. "+provision.ServiceFailedAdvice, "its servicing has already failed, so there is nothing to abort"))
		case node.State == provision.ServiceWait || node.State == provision.ServiceHold:
			if _, err := m.client.AtLeast("abort during a service"); err != nil {
				return ended(m.failure("Nothing was done to it. Ironic itself ends the servicing as failed once the agent has been silent for service_callback_timeout.",
					"this Ironic would drop the service at once, even during a flash: %w", err))
			}
		case node.State == provision.DeployWait:
			if err := m.client.Require("abort during a deploy"); err != nil {
				return ended(err)
			}
		}
		err := m.client.Provision(ctx, m.Node, ironic.Transition{Target: provision.VerbAbort})
		if !ironic.Rejected(err) {
			sent = m.sent(provision.VerbAbort, err)
		}
		return afterWrite(err)
	}))
}

// RunbookSteps returns those of a runbook, by its name or UUID.
func RunbookSteps(ctx context.Context, client *ironic.Client, runbook string) (any, error) {
	client, err := client.AtLeast("a runbook")
	if err != nil {
		return nil, err
	}
	record, err := client.Get(ctx, ironic.Runbooks, runbook)
	return record["steps"], err
}

// Client returns the one that the machine was read with.
func (m *Machine) Client() *ironic.Client { return m.client }
