package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Failure says which machine went wrong, in which state, why, and what to do next.
type Failure struct {
	Name  string
	State provision.State
	Cause error
	// LastError is Ironic's own account.
	LastError string
	Advice    string
	// Hardware is set when the machine is to blame, and not the configuration or the API.
	Hardware bool
	// Exhausted is set when the last attempt failed.
	Exhausted bool
}

func (f *Failure) Unwrap() error { return f.Cause }

func (f *Failure) Error() string {
	parts := []string{fmt.Sprintf("Node %s is in %q: %s.", f.Name, f.State, strings.TrimSuffix(f.Cause.Error(), "."))}
	if f.LastError != "" {
		parts = append(parts, "Ironic's last error: "+f.LastError)
	}
	return strings.Join(append(parts, f.Advice), "\n\n")
}

func (m *Machine) failure(advice, format string, args ...any) *Failure {
	return &Failure{
		Name: m.Name(), State: m.Node.ProvisionState, LastError: m.Node.LastError,
		Cause: fmt.Errorf(format, args...), Advice: advice,
	}
}

// explain makes any error a Failure of this machine.
func (m *Machine) explain(err error) error {
	if _, explained := errors.AsType[*Failure](err); err == nil || explained {
		return err
	}
	failure := m.failure("Correct the cause, and apply again.", "%w", err)
	if expired, ok := errors.AsType[*wait.ExpiredError](err); ok {
		failure.Advice = "Ironic goes on with what it has begun. Run the same command again to carry on from there."
		if errors.Is(err, context.DeadlineExceeded) {
			failure.Advice += " If the machine is only slow, raise `timeouts`."
			failure.Hardware = expired.Last != nil && !ironic.IsFailedRequest(expired.Last)
		}
	}
	return failure
}

func (m *Machine) refused(why provision.Refusal) *Failure {
	cause, advice := Explain(why, m.Observe())
	failure := m.failure(advice, "%s", cause)
	failure.Hardware = why == provision.InMaintenance || why == provision.OnHold
	return failure
}

// Explain returns the cause of a refusal and the way out, for plans and errors alike.
func Explain(why provision.Refusal, node provision.Node) (cause, advice string) {
	cause = string(why)
	switch why {
	case provision.NoWayBack:
		advice = `Set target_state to "manageable" or "available", or replace the node to enroll it again.`
	case provision.RunsInstance:
		advice = "Destroy its deployment first. Or set allow_undeploy = true on its ironic_node and apply, so that the provider may undeploy it."
	case provision.IsClaimed:
		advice = "Delete the allocation or the deployment that its instance_uuid belongs to."
	case provision.InMaintenance:
		cause += fmt.Sprintf(" (reason: %s)", cmp.Or(node.MaintenanceReason, "none given"))
		advice = "When the work on it is done, end the maintenance: set maintenance = false on its ironic_node, and apply."
	case provision.IsProtected:
		advice = "Set protected = false on its ironic_node, and apply that first."
	case provision.IsRetired:
		advice = "Set retired = false on its ironic_node, or use another node."
	case provision.OnHold:
		advice = "Unhold or abort the step in Ironic, and apply again."
	case provision.NeedsCleaning:
		advice = "Destroy its deployment first, or put raid and bios_settings back as they were."
	case provision.NotActive:
		advice = "Unrescue it, or end its servicing, and apply again."
	}
	return cause, advice
}

// GiveUpAdvice is the way out for a machine that cannot be undeployed.
const GiveUpAdvice = "If the machine is beyond repair, give it up with its disks as they are: take its ironic_deployment out of the " +
	"configuration and the state (terraform state rm), apply allow_undeploy = true and maintenance = true to its ironic_node, and destroy that."

func (m *Machine) exhausted(attempts int) *Failure {
	work, advice := "", "Repair the cause, and apply again."
	switch m.Node.ProvisionState {
	case provision.Enroll:
		work, advice = "verifying its BMC", "Check the BMC's address and credentials in driver_info and driver_secrets, and apply again."
	case provision.InspectFailed:
		work = "inspection"
	case provision.AdoptFailed:
		work, advice = "the adoption", "The machine was not touched. Check instance_info and the BMC, and apply again."
	case provision.CleanFailed:
		work, advice = "cleaning", "Its disks may still hold data. Repair the cause, and run the same command again to clean it again."
	case provision.Error:
		work, advice = "the undeploy", "Check its BMC, and run the same command again."
	default:
		work, advice = "the deploy", "Check the image and the machine's console, and apply again."
	}
	failure := m.failure(advice, "%s failed %s", work, times(attempts))
	failure.Hardware, failure.Exhausted = true, true
	return failure
}

func times(n int) string {
	if n == 1 {
		return "once, and max_attempts allows no more"
	}
	return fmt.Sprintf("%d times", n)
}

func (m *Machine) movedOn(format string, args ...any) *Failure {
	return m.failure("Nothing more was done to it. Make a new plan, and read its warnings.",
		"it has moved on since the plan was made, and "+format, args...)
}
