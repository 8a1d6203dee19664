package role

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
)

// gap returns what a member's running machine lacks of the role's firmware and BIOS settings.
func (b *BareMetal) gap(node *NodeFacts) hardware.Gap {
	return hardware.Compare(b.Hardware, node.Progress, node.Reading, node.Node, provision.InPlace)
}

// needsService returns why a member's machine is to be serviced, or "".
func (b *BareMetal) needsService(node *NodeFacts) string {
	if node == nil || !node.Node.State.Running() {
		return ""
	}
	gap := b.gap(node)
	var parts []string
	if len(gap.Todo.Firmware) > 0 {
		parts = append(parts, "firmware")
	}
	if len(gap.Todo.BIOS) > 0 {
		parts = append(parts, "bios_settings")
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ")
	case b.VagueHardware:
		return "firmware or bios_settings, which are known only after apply"
	case node.Node.State == provision.ServiceFailed:
		return "its last servicing has failed"
	case len(gap.Failures) > 0:
		return "its last servicing has not changed the settings as asked, so the rollout stops here"
	case gap.Open():
		return "its last servicing is still under way"
	}
	return ""
}

// service plans that. It also returns the node as the service leaves it, for a rebuild that follows.
func (b *BareMetal) service(node *NodeFacts) (plan.Result, *NodeFacts) {
	gap := b.gap(node)
	result := plan.Service(node.Snapshot, gap.Details())
	result.Notices = append(result.Notices, gap.Notices(node.Name)...)
	after := *node
	if after.Node.State == provision.ServiceFailed {
		after.Node.State = provision.Active
	}
	return result, &after
}

// readDetails adds to a member what Ironic keeps beside its node's record, as far as the role declares it.
func (n *nodes) readDetails(ctx context.Context, m *Member, node *machine.Machine, before *NodeFacts) (err error) {
	facts := m.Machine.Node
	if before != nil && before.UUID == facts.UUID {
		facts.Reading = before.Reading
	}
	if facts.Reading, err = node.ReadHardware(ctx, n.settings.Hardware, facts.Reading); err != nil {
		return err
	}
	facts.Progress = node.MemberHardware(facts.Reading)
	if len(facts.VIFs) == 0 || !facts.Node.State.Running() {
		return nil
	}
	attached, err := node.AttachedVIFs(ctx)
	if err == nil {
		facts.VIFs = slices.DeleteFunc(slices.Clone(facts.VIFs), func(vif marker.VIF) bool { return !slices.Contains(attached, vif.ID) })
	}
	return err
}

// eachMember returns the first error.
func eachMember(members []*Member, work func(*Member) error) (failure error) {
	var mu sync.Mutex
	Together(members, func(m *Member) {
		err := work(m)
		mu.Lock()
		defer mu.Unlock()
		failure = cmp.Or(failure, err)
	})
	return failure
}

// ReadNewSettings reads for a plan what no refresh has, because the state does not declare it. It fails only if Ironic is too old.
// A member that cannot be read counts as lacking the settings.
func (r *Role) ReadNewSettings(ctx context.Context) error {
	n, onNodes := r.driver.(*nodes)
	if !onNodes || n.settings.Hardware.Empty() {
		return nil
	}
	unread := slices.DeleteFunc(r.Members.Sorted(), func(m *Member) bool {
		return m.Machine.Node == nil || m.Machine.Node.Reading.Covers(n.settings.Hardware)
	})
	if len(unread) == 0 && len(r.Members) > 0 {
		return nil
	}
	client, unreachable := n.Ironic(ctx)
	if unreachable != nil {
		return nil //nolint:nilerr // the apply reports that
	}
	if len(n.settings.Hardware.Firmware) > 0 {
		if _, err := client.AtLeast("firmware"); err != nil {
			return err
		}
	}
	Together(unread, func(m *Member) {
		if node, err := n.load(ctx, m.Machine.ID); err == nil {
			_ = n.readDetails(ctx, m, node, nil)
		}
	})
	return nil
}

// serviceFirst comes before a rebuild too, which Ironic refuses after a service that has failed.
func (n *nodes) serviceFirst(ctx context.Context, instance *machine.Instance, task Task) error {
	if !task.Install.Harm.Any(impact.Restarts) || task.Work == rollout.Reboot || !instance.Node.ProvisionState.Running() {
		return nil
	}
	return instance.Service(ctx, n.settings.Hardware, machine.Limits{Permit: impact.Impact{Harm: impact.Restarts}, MaxAttempts: n.settings.MaxAttempts})
}

// try has Ironic validate a new image on the member's node, before the member is taken out of service for it.
func (n *nodes) try(ctx context.Context, m *Member, task Task) error {
	b, wanted := n.settings, n.Wanted[m.Name]
	if task.Work != rollout.Reinstall && task.Work != rollout.Replace || m.Machine.State != Running || !b.pins(wanted, m) {
		return nil
	}
	instance, err := n.instance(ctx, m)
	if err != nil || task.Work == rollout.Replace && wanted.Node == "" && n.outside(instance.Machine) != "" {
		return nil //nolint:nilerr // the work itself reports a node that cannot be read, and one outside the pool stands for no other
	}
	next := machine.Successor{VIFs: wanted.VIFs, Undeploys: task.Work == rollout.Replace}
	if m.Machine.Node.Image != b.image(wanted) {
		next.InstanceInfo = b.instanceInfo()
	}
	return instance.Try(ctx, next)
}
