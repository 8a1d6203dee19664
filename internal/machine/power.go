package machine

import (
	"context"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// setPower leaves a node alone while someone else's deploy or rescue drives its power.
func (m *Machine) setPower(ctx context.Context, target string, maxAttempts int) error {
	if target == "" {
		return nil
	}
	attempts := 0
	return m.takeTurns(ctx, func() error {
		switch {
		case m.Node.ProvisionState.Busy():
			return nil
		case m.Node.Reservation != "":
			return m.settled()
		case m.Node.TargetPowerState != "":
			return wait.Againf("the node is still going to %q", m.Node.TargetPowerState)
		case m.Node.PowerState == target:
			return nil
		case attempts >= maxAttempts:
			failure := m.failure("Check its BMC, and apply again.", "%q failed %s", target, times(attempts))
			failure.Hardware = true
			return failure
		}
		err := m.client.SetPower(ctx, m.Node.UUID, target)
		if err == nil {
			attempts++
		}
		return wrote(err)
	})
}
