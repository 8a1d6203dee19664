package machine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// setPower leaves a node alone while someone else's deploy or rescue drives its power.
func (m *Machine) setPower(ctx context.Context, target string, maxAttempts int) error {
	if target == "" {
		return nil
	}
	attempts := 0
	return m.loop(ctx, func() result {
		switch {
		case m.Node.ProvisionState.Busy():
			return done
		case m.Node.Reservation != "":
			return ended(m.settled())
		case m.Node.TargetPowerState != "":
			return ended(wait.Againf("the node is still going to %q", m.Node.TargetPowerState))
		case m.Node.PowerState == PowerAfter(target):
			return done
		case attempts >= maxAttempts:
			failure := m.failure("Check the machine's BMC, and apply again.", "%q failed %s", target, times(attempts))
			failure.Hardware = true
			return ended(failure)
		}
		err := m.client.SetPower(ctx, m.Node.UUID, target)
		if err == nil {
			attempts++
		}
		return afterWrite(err)
	})
}

// PowerAfter returns the power state that a power target ends in.
func PowerAfter(target string) string {
	if strings.HasSuffix(target, "off") {
		return "power off"
	}
	return "power on"
}

// ErrMayHaveRebooted is a request for a reboot that got no answer.
var ErrMayHaveRebooted = errors.New("it may or may not have rebooted")

// SwitchPower sends a power target once, whatever the power state, and waits for its outcome.
func (m *Machine) SwitchPower(ctx context.Context, target string) error {
	sent, began := false, time.Now()
	return m.explain(m.loop(ctx, func() result {
		busy := m.settled()
		if busy == nil && m.Node.TargetPowerState != "" {
			busy = wait.Againf("the node is still going to %q", m.Node.TargetPowerState)
		}
		switch {
		case busy != nil:
			return m.poll(ctx, began, busy)
		case m.Node.Listed:
			return result{again: waited}
		case sent && (m.Node.LastError != "" || m.Node.PowerState != PowerAfter(target)):
			return ended(m.failure("Check the machine's BMC, and try again.", "%q failed", target))
		case sent:
			return done
		}
		err := m.client.SetPower(ctx, m.Node.UUID, target)
		sent = err == nil
		if !sent && !ironic.Rejected(err) && strings.HasSuffix(target, "rebooting") {
			// Nothing on the node shows whether it did reboot. %v keeps Retry from seeing a reason to repeat it.
			return ended(m.failure("Check the machine's console or uptime before you try again.", "%w: %v", ErrMayHaveRebooted, err))
		}
		return afterWrite(err)
	}))
}
