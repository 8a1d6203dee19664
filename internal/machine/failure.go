package machine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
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
	// Lost says what the failed work has cost, if anything.
	Lost   string
	Advice string
	// Hardware is set when the machine is to blame, and not the configuration or the API.
	Hardware bool
	// Exhausted is set when the last attempt failed.
	Exhausted bool
	// Shared is set when a member's image is to blame, so that any other node would fail too.
	Shared bool
}

func (f *Failure) Unwrap() error { return f.Cause }

func (f *Failure) Error() string {
	parts := []string{fmt.Sprintf("Node %s is in %q: %s.", f.Name, f.State, strings.TrimSuffix(f.Cause.Error(), "."))}
	if f.LastError != "" {
		parts = append(parts, "Ironic's last error: "+f.LastError)
	}
	if f.Lost != "" {
		parts = append(parts, f.Lost)
	}
	return strings.Join(append(parts, f.Advice), "\n\n")
}

func (m *Machine) failure(advice, format string, args ...any) *Failure {
	return &Failure{
		Name: m.Name(), State: m.Node.ProvisionState, LastError: m.Node.LastError,
		Cause: fmt.Errorf(format, args...), Lost: m.lost(), Advice: advice,
	}
}

// Cause returns why the node is in a failed state. A power sync or a verb clears last_error, and then only the history has it.
func (m *Machine) Cause(ctx context.Context) string {
	switch {
	case m.Node.LastError != "" || !m.Node.ProvisionState.Failed():
		return m.Node.LastError
	case m.Node.Redacted:
		return "(only the node's owner may read it)"
	}
	return m.client.PastError(ctx, m.Node.UUID)
}

// Quote adds Cause to a Failure that has no last error.
func (m *Machine) Quote(ctx context.Context, err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok && failure.LastError == "" {
		failure.LastError = m.Cause(ctx)
	}
	return err
}

func (m *Machine) lost() string {
	switch {
	case m.Harmed.Any(impact.Undeploys|impact.Discards) && m.Node.ProvisionState == provision.Error:
		return "The undeploy failed before cleaning, so the disks still hold their data."
	case m.Harmed.Any(impact.Undeploys | impact.Discards):
		return "The node's instance has been undeployed: count all data on the machine as lost."
	case m.Harmed.Any(impact.Cleans):
		return "Cleaning was started: count the data on all the machine's disks as lost."
	case m.Harmed.Any(impact.Installs):
		return "The rebuild was started: count the old system on its root disk as lost."
	}
	return ""
}

// ownParentAdvice is about Ironic 29.0.5, which Debian 13 ships, and 35.0.1.
const ownParentAdvice = "This is a bug in some releases of Ironic, among them 29.0.5 (Debian 13) and 35.0.1: every update of a node makes it its own parent_node. " +
	"Ironic then cannot power the node on. Upgrade Ironic. Until then, add has_dedicated_power_supply = true " +
	"to driver_info on its ironic_node, which lets Ironic power it on."

// CheckParent fails for a node that Ironic has made its own parent, unless the way round that is in place.
func (m *Machine) CheckParent() error {
	if m.Node.Fields["parent_node"] != m.Node.UUID || declared.Untyped(m.Node.DriverInfo["has_dedicated_power_supply"]) == "true" {
		return nil
	}
	return m.failure(ownParentAdvice, "Ironic has made it its own parent")
}

// explain makes any error a Failure of this machine.
func (m *Machine) explain(err error) error {
	if _, explained := errors.AsType[*Failure](err); err == nil || explained {
		return err
	}
	failure := m.failure("Correct the cause, and apply again.", "%w", err)
	if expired, ok := errors.AsType[*wait.ExpiredError](err); ok {
		failure.Advice = "Ironic goes on with what it has begun. Run the same command again, and the provider carries on from where the node is then."
		if errors.Is(err, context.DeadlineExceeded) {
			failure.Advice += " If the machine is only slow, raise `timeouts`."
			failure.Hardware = expired.Last != nil && !ironic.IsFailedRequest(expired.Last)
		}
	}
	return failure
}

func (m *Machine) refused(why provision.Refusal) *Failure {
	cause, advice := why.Explain(m.Observe())
	failure := m.failure(advice, "%s", cause)
	if m.Observe().Maintenance == provision.PowerFailure {
		failure.LastError = "see last_error of its ironic_node, which masks the BMC's password"
	}
	failure.Hardware = why == provision.InMaintenance || why == provision.OnHold
	return failure
}

// GiveUpAdvice is the way out for a machine that cannot be undeployed.
const GiveUpAdvice = "If the machine is beyond repair, you can give it up with its disks as they are. First take its ironic_deployment out of the " +
	"configuration and the state (terraform state rm). Then apply allow_undeploy = true and maintenance = true to its ironic_node. Then destroy the ironic_node."

func (m *Machine) exhausted(attempts int) *Failure {
	advice := map[provision.State]string{
		provision.Enroll:        "Check the BMC's address and credentials in driver_info and driver_secrets, and apply again.",
		provision.InspectFailed: "Fix what Ironic's last error names, and apply again to repeat the inspection.",
		provision.AdoptFailed:   "The machine was not touched. Check instance_info and the BMC, and apply again.",
		provision.CleanFailed:   "Its disks may still hold readable data. Fix what Ironic's last error names, and run the same command again to repeat the cleaning.",
		provision.Error:         "Check the machine's BMC, and run the same command again.",
		provision.ServiceFailed: "Its disks were not touched, and its system may be down. Correct the firmware's url or the settings, and apply again. " +
			"Or put firmware and bios_settings back as they were, and apply: the machine then returns to service without the change.",
		provision.DeployFailed: "Check the image and the machine's console, and apply again.",
	}[m.Node.ProvisionState]
	if m.CheckParent() != nil {
		advice = ownParentAdvice
	}
	if m.lastVerb == provision.VerbClean {
		advice = "Correct firmware, bios_settings or raid, or repair the machine, and apply again."
	}
	work := m.lastVerb.Work()
	if m.Node.ProvisionState == provision.CleanFailed {
		work = provision.VerbClean.Work() // also where an undeploy led to it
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

func (m *Machine) changedSincePlan(format string, args ...any) *Failure {
	return m.failure("Nothing more was done to the node. Make a new plan, and read its warnings.",
		"it has changed since the plan was made, and "+format, args...)
}
