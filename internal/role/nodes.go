package role

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
)

// nodes are Ironic's. A member's marker is part of its deployment's.
type nodes struct {
	*Role
	settings *BareMetal
	pool     *nodePool
	// instances are those that this operation has read, by member.
	instances sync.Map
}

func describeNode(instance *machine.Instance) Machine {
	node := instance.Snapshot()
	state := node.Node.State
	facts := &NodeFacts{Snapshot: node, Image: instance.Installed(), Fields: fieldsOf(instance.Machine)}
	facts.Source, facts.Off = imageOf(instance.InstanceInfo()), instance.Node.PowerState == "power off"
	if mark := instance.Markers.Deployment; mark != nil {
		info := declared.Object{}
		for _, key := range mark.Keys {
			info[key] = instance.InstanceInfo()[key]
		}
		delete(info, "configdrive") // Ironic masks it
		facts.Info, facts.VIFs = digest(info), mark.VIFs
	}
	if state.Running() && !instance.Interrupted() {
		facts.Last = Sighting{Info: facts.Info, At: node.At}
	}
	m := Machine{ID: node.UUID, State: Down, Node: facts}
	switch {
	case node.Instance == "" || state == provision.Error:
		m.State = Emptied
	case state.Running():
		m.State = Running
	}
	return m
}

// instance reads a member's node, unless this operation has it at hand.
func (n *nodes) instance(ctx context.Context, m *Member) (*machine.Instance, error) {
	if kept, isKept := n.instances.Load(m.Name); isKept {
		return kept.(*machine.Instance), nil
	}
	node, err := n.load(ctx, m.Machine.ID)
	if err != nil {
		return nil, err
	}
	instance, mark := n.instanceOn(node, m)
	if mark == nil || !n.owns(m, *mark) {
		return nil, fmt.Errorf("node %s: %w", node.Name(), errTakenOver)
	}
	n.instances.Store(m.Name, n.guarded(m, instance))
	return instance, nil
}

// guarded has every later read of the node check that it is still this role's.
func (n *nodes) guarded(m *Member, instance *machine.Instance) *machine.Instance {
	instance.Owns = func(mark marker.Member) bool { return n.owns(m, mark) }
	return instance
}

func (n *nodes) connect(ctx context.Context) error {
	_, err := n.Ironic(ctx)
	return err
}

func (n *nodes) load(ctx context.Context, ident string) (*machine.Machine, error) {
	return n.loadWith(ctx, (*ironic.Client).Node, ident)
}

// loadToTake is load for the many members that set out together to reserve a node.
func (n *nodes) loadToTake(ctx context.Context, ident string) (*machine.Machine, error) {
	return n.loadWith(ctx, (*ironic.Client).NodeForWrite, ident)
}

func (n *nodes) loadWith(ctx context.Context, read func(*ironic.Client, context.Context, string) (*ironic.Node, error), ident string) (*machine.Machine, error) {
	client, err := n.Ironic(ctx)
	if err != nil {
		return nil, err
	}
	node, err := read(client, ctx, ident)
	if err != nil {
		return nil, err
	}
	return machine.Of(client, node)
}

func (n *nodes) admit(ctx context.Context, m *Member, task Task) error {
	instance, err := n.instance(ctx, m)
	if err != nil {
		return err
	}
	seen := instance.Snapshot()
	if refusal := plan.Service(seen, nil).Route.Refusal; refusal != "" && task.Work == rollout.Service {
		cause, advice := refusal.Explain(seen.Node)
		return fmt.Errorf("node %s is in %q: %s. %s", seen.Name, seen.Node.State, cause, advice)
	}
	if refusal := plan.Undeploy(seen).Route.Refusal; refusal != "" && task.Work.Wipes() && seen.Node.State.Deployed() {
		cause, advice := refusal.Explain(seen.Node)
		switch {
		case !task.Erases || !stuckInMaintenance(seen.Node):
		case n.settings.abandons(n.Wanted[m.Name], m):
			return nil
		default:
			advice += " " + stuckAdvice
		}
		return fmt.Errorf("node %s is in %q: %s. %s", seen.Name, seen.Node.State, cause, advice)
	}
	return nil
}

// reboot asks the system to shut down first. Cutting the power could damage its file systems.
func (n *nodes) reboot(ctx context.Context, m *Member) error {
	n.instances.Delete(m.Name) // the node is read again, so that only this role's is rebooted
	instance, err := n.instance(ctx, m)
	if err != nil {
		return err
	}
	return instance.SwitchPower(ctx, "soft rebooting")
}

func (n *nodes) writeMarker(ctx context.Context, m *Member) error {
	instance, err := n.instance(ctx, m)
	if err != nil {
		return err
	}
	mark := m.Member
	mark.Claim = n.Claim
	err = instance.Enlist(ctx, mark)
	if err == nil {
		m.Claim = n.Claim
	}
	return err
}

func (n *nodes) provision(ctx context.Context, m *Member, task Task) error {
	wanted := n.Wanted[m.Name]
	var givenUp []error
	for {
		err := n.deploy(ctx, m, task)
		failure, _ := errors.AsType[*machine.Failure](err)
		if failure != nil && failure.Shared {
			// Without the node's names the text is the same for all members, so it is reported once.
			cause := strings.NewReplacer(m.Machine.ID, "<node>", "node "+failure.Name, "node <node>").Replace(failure.LastError)
			return fmt.Errorf("the image cannot be installed on any machine, so no node was quarantined. Correct instance_info, and apply again.\n\nIronic's last error: %s", cause)
		}
		if failure == nil || !failure.Exhausted || m.Machine.Held() || wanted.Node != "" {
			if err != nil {
				return errors.Join(append(givenUp, err)...)
			}
			return nil
		}
		failure.Advice = "The node was quarantined: to return it to the pool, repair the machine, and change release_trigger on its ironic_node."
		progress.Failure(ctx, "node %s was quarantined: %s", failure.Name, failure.Cause)
		n.note("has quarantined nodes", "%s gave up its node. %s", m.Key, failure)
		givenUp = append(givenUp, failure)
		if len(givenUp) > n.settings.MaxSpares {
			return errors.Join(append(givenUp, fmt.Errorf("max_spares = %d is used up, so the member tries no further node in this apply", n.settings.MaxSpares))...)
		}
	}
}

func (n *nodes) deploy(ctx context.Context, m *Member, task Task) error {
	if m.Machine.Held() {
		instance, err := n.instance(ctx, m)
		if err != nil {
			return err
		}
		return n.install(ctx, m, instance, task)
	}
	wanted := n.Wanted[m.Name]
	for {
		node, err := n.take(ctx, m)
		if err != nil {
			return err
		}
		m.Installed = !wanted.Adopt
		m.setPhase(rollout.Outside)
		if wanted.Adopt {
			m.setPhase(rollout.Joined)
		}
		instance, err := node.NewMember(n.Owner, machine.Taking{Adopts: wanted.Adopt, Inherits: task.Inherits}, new(m.Member))
		if err == nil {
			err = n.install(ctx, m, n.guarded(m, instance), task)
		}
		if m.Machine.Held() {
			return err
		}
		m.Installed, m.Machine, m.Address = false, Machine{}, ""
		m.setPhase(rollout.Outside)
		// Another role, or another workspace, was quicker.
		if failure, _ := errors.AsType[*machine.Failure](err); wanted.Node != "" || failure == nil || failure.Exhausted || ctx.Err() != nil ||
			instance.Node.InstanceUUID == "" && !errors.Is(err, machine.ErrNamedTwice) {
			return err
		}
	}
}

func (n *nodes) install(ctx context.Context, m *Member, instance *machine.Instance, task Task) error {
	b, wanted := n.settings, n.Wanted[m.Name]
	wasActive := m.Machine.Node != nil && m.Machine.Node.Node.WasActive
	ctx = progress.About(ctx, func() string { return n.subject(m, instance.Name()) })
	spec := machine.DeploySpec{
		Limits:       machine.Limits{Permit: task.Install, MaxAttempts: b.MaxAttempts},
		Policy:       machine.Policy{Quarantine: wanted.Node == "", Adopt: wanted.Adopt && !wasActive},
		InstanceInfo: b.instanceInfo(), DeploySteps: b.steps(), Digest: b.image(wanted), VIFs: wanted.VIFs, Hardware: b.Hardware,
		Stale: task.Work == rollout.Reinstall && m.Machine.Node.rebuilt(),
	}
	if wasActive && task.Work != rollout.Reinstall {
		spec.Digest = instance.Installed()
	}
	var err error
	if b.AddressFrom != "" && wanted.Address == "" {
		if m.Address, err = n.nodeAddress(ctx, m, instance.Machine); err != nil {
			m.Address = m.Machine.Address
			return err
		}
		m.Machine.Address = m.Address
	}
	if !spec.Adopt && (!wasActive || task.Work == rollout.Reinstall || !instance.Node.ProvisionState.Running()) {
		if spec.ConfigDrive, err = n.configDrive(ctx, m, instance.Machine); err != nil {
			return err
		}
	}
	if !n.Scripts.Any() && task.Work != rollout.Reboot && instance.Node.InspectionFinishedAt == "" {
		// With no script to run and no address to learn after the deploy, its last write can mark the member ready too.
		ready := *m
		ready.setPhase(rollout.Joined)
		ready.Drained, ready.Parked = false, false
		ready.Claim, ready.Setup, ready.Installed = n.Claim, n.Scripts.digest(), m.Installed || task.Work == rollout.Reinstall
		if task.Work == rollout.Reinstall {
			ready.Reboot = triggerDigest(n.RebootTrigger)
		}
		spec.Ready = &ready.Member
	}
	n.warnOfNetworkData(m, instance.Machine, spec.ConfigDrive)
	err = n.serviceFirst(ctx, instance, task)
	if err == nil && task.Work == rollout.Reinstall && !m.Installed {
		m.Installed = true
		err = n.writeMarker(ctx, m)
	}
	if err == nil {
		err = instance.Deploy(ctx, spec)
	}
	if instance.Token == "" {
		n.instances.Delete(m.Name)
		m.Machine = Machine{}
		return err
	}
	n.instances.Store(m.Name, instance)
	before := m.Machine
	m.Machine = describeNode(instance)
	if err == nil && task.Work == rollout.Reinstall {
		m.Machine.Address = before.Address
	} else {
		m.Machine.remember(before)
	}
	m.Machine.Node.Pin = wanted.Node
	if last := &m.Machine.Node.Last; task.Work == rollout.Service && last.Info != "" && !before.Node.rebuilt() {
		last.At = m.Machine.Node.At // or an edit of instance_info would now pass for a rebuild
	}
	if ctx.Err() == nil {
		_ = n.readDetails(ctx, m, instance.Machine, before.Node) // it only saves the next refresh a read
	}
	if err != nil {
		// A rebuild that never began has changed no host key.
		m.Installed = m.Installed && (before.State != Running || m.Machine.Node.At != before.Node.At)
		return err
	}
	if wanted.Address == "" && m.Machine.Address == "" {
		m.Machine.Address, err = instance.BootAddress(ctx)
		m.Address = m.Machine.Address
	}
	return err
}

func (n *nodes) erase(ctx context.Context, m *Member, permit impact.Impact) error {
	seen := m.Machine.Node
	instance, err := n.instance(ctx, m)
	if errors.Is(err, ironic.ErrNotFound) || errors.Is(err, errTakenOver) {
		return nil
	} else if err != nil {
		return err
	}
	_, failure := instance.Undeploy(ctx, machine.Limits{Permit: permit, MaxAttempts: n.settings.MaxAttempts})
	if err := n.giveUp(ctx, m, instance, failure); err != nil {
		m.Machine = describeNode(instance)
		m.Machine.remember(Machine{Address: m.Address, Node: seen})
		return err
	}
	n.instances.Delete(m.Name)
	if failure == nil && instance.Node.ProvisionState == provision.Manageable && !instance.Node.Retired {
		n.note("has left nodes in manageable", "Node %s was never deployed, and was left in \"manageable\". "+
			"To return the node to the pool, make it available again, which cleans its disks.", instance.Name())
	}
	if failure == nil && m.Status == rollout.Ready && n.outside(instance.Machine) == "" {
		n.pool.prefer(m.Name, seen.UUID)
	}
	m.Address = ""
	return nil
}
