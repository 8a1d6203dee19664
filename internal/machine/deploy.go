package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Policy says what happens when a deploy fails.
type Policy struct {
	CleanBetweenAttempts bool
	// Quarantine recovers the node to manageable after the last attempt.
	Quarantine bool
	// Adopt takes the machine as it runs, in place of a deploy.
	Adopt bool
}

func (p Policy) goal() provision.Goal {
	if p.Adopt {
		return provision.Goal{Target: provision.ToAdopted}
	}
	return provision.Goal{Target: provision.ToActive, CleanBetweenAttempts: p.CleanBetweenAttempts}
}

// DeploySpec is what a node should run.
type DeploySpec struct {
	Limits
	Policy
	InstanceInfo, ConfigDrive declared.Object
	DeploySteps               []any
	VIFs                      []marker.VIF
	// Hardware is put on a member's node before its first deploy.
	Hardware hardware.Settings
	// Digest stands for all that gets installed.
	Digest string
	// Stale is set when the marker shows Digest, but someone has since installed something else.
	Stale bool
	// Ready, if set, is the marker of a role's member from the write that ends the deploy.
	Ready *marker.Member
}

// NewInstance begins a create: on a free node, or where an unfinished one
// stopped. From here on, the instance belongs in state whenever Token is set.
func (m *Machine) NewInstance(owner *Owner, adopts bool) (*Instance, error) {
	return m.NewMember(owner, Taking{Adopts: adopts}, nil)
}

// Taking is how a create comes by its machine.
type Taking struct {
	// Adopts takes the machine as it runs.
	Adopts bool
	// Inherits takes it from another resource, which the plan has named.
	Inherits bool
}

// ErrNamedTwice refuses a node that this run has begun to deploy already.
var ErrNamedTwice = errors.New("another ironic_deployment of this configuration, or a role, names this node too")

// NewMember is NewInstance with a role's marker, which the first write to the node carries.
func (m *Machine) NewMember(owner *Owner, taking Taking, member *marker.Member) (*Instance, error) {
	claim, first := owner.Claim("deployment", m.Node.UUID)
	i := &Instance{Machine: m, holder: holder{owner: owner, takeover: &claim}, taking: taking, member: member}
	if !first {
		return i, m.failure("Give each deployment and each member its own node.", "%w", ErrNamedTwice)
	}
	return i, i.admit()
}

// deployment is one run of Deploy.
type deployment struct {
	*Instance
	spec     DeploySpec
	creating bool
	// requested is the request that this run has written, with all its settings.
	requested *marker.Request
	stamping  bool
	hardware  *configurator
}

// Deploy takes the node to active with the wanted settings. It does not repeat
// a deploy of those that has finished, or is under way.
func (i *Instance) Deploy(ctx context.Context, spec DeploySpec) error {
	d := &deployment{Instance: i, spec: spec, creating: i.takeover != nil}
	d.hardware = &configurator{Machine: i.Machine, want: spec.Hardware, ofMember: true}
	err := i.explain(d.run(ctx))
	if err == nil && d.requested == nil {
		err = i.SetVIFs(ctx, spec.VIFs)
	}
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Exhausted && failure.State == provision.DeployFailed {
		err = d.giveUp(ctx, failure)
	}
	if err != nil && d.stamping {
		i.noteFailure(ctx)
	}
	return err
}

// noteFailure learns whose the node is by now. If it takes a write, it notes that
// this run has lived to store its state, and that its request came to nothing,
// so that a verb of someone else's is not later taken for it.
func (i *Instance) noteFailure(ctx context.Context) {
	if !i.finalRead(ctx) {
		if i.takeover != nil {
			i.Token = cmp.Or(i.Token, i.takeover.Token)
		}
		return
	}
	// The note would be wrong about a patch or a verb that lands after that read.
	if _, err := i.observe(); err != nil || i.takeover != nil || i.Token == "" || i.unanswered {
		return
	}
	mark := i.mark
	mark.Run = ""
	if request := mark.Request; request != nil && (i.Node.ProvisionState.Failed() || !i.Node.WorkedSince(request.Since)) {
		mark.Request = &marker.Request{Settings: request.Settings, Since: request.Since, Failed: true}
	}
	ctx, cancel := wait.CleanupContext(ctx, finalReadTimeout)
	defer cancel()
	_ = i.patch(ctx, marker.Write(i.Node.Extra, marker.DeploymentKey, mark))
}

func (d *deployment) run(ctx context.Context) error {
	var features []string
	if len(d.spec.ConfigDrive) > 0 {
		features = append(features, "a config drive")
	}
	if len(d.spec.DeploySteps) > 0 {
		features = append(features, "deploy_steps")
	}
	client, err := d.client.AtLeast(features...)
	if err != nil {
		return err
	}
	d.client = client
	return d.reconcile(ctx, &reconciler{
		Limits: d.spec.Limits,
		goal:   d.spec.goal(),
		keeps:  true,
		arguments: func(verb provision.Verb) ironic.Transition {
			if verb == provision.VerbClean {
				return d.hardware.arguments(verb)
			}
			return ironic.Transition{ConfigDrive: d.spec.ConfigDrive, DeploySteps: d.spec.DeploySteps}
		},
		observe: func() (provision.Node, error) {
			node, err := d.observe()
			node.Outdated = d.installed() != d.spec.Digest
			if err != nil || !d.configures() {
				return node, err
			}
			return d.hardware.observe(ctx, node, d.spec.goal())
		},
		prepare: func(step provision.Step) result { return d.prepare(ctx, step) },
	})
}

// configures reports whether the node is still to get its firmware and BIOS settings, or may be.
func (d *deployment) configures() bool {
	return !d.spec.Hardware.Empty() && !d.spec.Adopt && !d.Node.ProvisionState.Deployed()
}

func (d *deployment) installed() string {
	if d.spec.Stale && d.mark.Request == nil {
		return ""
	}
	return d.Installed()
}

func (d *deployment) prepare(ctx context.Context, step provision.Step) result {
	if step.Action == provision.Refuse {
		return done
	}
	if step.Action == provision.Send && !d.spec.Adopt && !d.stamping {
		if err := d.checkVIFs(ctx, d.spec.VIFs, false); err != nil {
			return ended(err)
		}
	}
	if next := d.keepAllocation(ctx, step); !next.isDone() {
		return next
	}
	mark := d.mark
	mark.Claim, mark.Settings = d.claim(mark.Claim, d.creating), d.installed()
	mark.Adopted = d.spec.Adopt || mark.Adopted && d.Node.ProvisionState.Deployed()
	mark.WasActive = d.Observe().WasActive || d.Node.ProvisionState.Deployed() && mark.WasActive
	mark.Root = d.disks().Installed
	d.stamping = true
	if step.Verb == provision.VerbDeploy || step.Verb == provision.VerbAdopt || d.configures() {
		if next := d.reserveByAllocation(ctx, mark); !next.isDone() {
			return next
		}
	}
	if d.configures() {
		if next := d.configure(ctx, mark, step); !next.isDone() {
			return next
		}
	}

	switch {
	case step.Action == provision.Done && d.takeover != nil && d.Token != "":
		// A resumed create stamps its token before it finishes. If the reply to one write that did both
		// were lost, the state would keep the old token, and no later create could take the instance over.
	case step.Action == provision.Done:
		d.spec.Stale, d.creating, d.mark.Adopted = false, false, mark.Adopted
		d.mark.Member = cmp.Or(d.spec.Ready, d.mark.Member)
		return d.finish(ctx, d.spec.Digest, nil)
	case step.Verb == provision.VerbAdopt:
		return d.request(ctx, mark, "")
	case step.Harm.Any(impact.Installs):
		install := d.install(ctx, d.spec.InstanceInfo, d.spec.DeploySteps)
		if !d.spec.Permit.Harm.Any(impact.Overwrites) {
			if erasures := install.Reach(d.disks(), mark.WasActive).Erasures; len(erasures) > 0 {
				return ended(d.changedSincePlan("%s may erase other disks than its root disk, which the plan did not warn about. %s", step.Verb.Work(), strings.Join(erasures, " ")))
			}
		}
		if next := d.request(ctx, mark, install.Hint(d.disks())); !next.isDone() {
			return next
		}
		if next := d.syncVIFs(ctx, d.mark, d.spec.VIFs); !next.isDone() {
			return next
		}
		if d.Node.ProvisionState.Running() {
			return done // Try has asked
		}
		return ended(d.validateOnce(ctx, d.spec.InstanceInfo))
	}
	return d.patch(ctx, slices.Concat(
		marker.Write(d.Node.Extra, marker.DeploymentKey, mark), marker.Erase(d.Node.Extra, marker.QuarantineKey)))
}

// configure reserves the node before it leaves available for its clean.
func (d *deployment) configure(ctx context.Context, mark marker.Deployment, step provision.Step) result {
	ops := d.hardware.ops(step)
	if step.Verb != provision.VerbDeploy || len(ops) > 0 {
		if next := d.patch(ctx, append(ops, d.reserve(mark)...)); !next.isDone() {
			return next
		}
	}
	return d.hardware.prepare(ctx, step)
}

// request writes all of instance_info before every attempt: an undeploy empties it, and a deploy rewrites it.
func (d *deployment) request(ctx context.Context, mark marker.Deployment, root disks.Hint) result {
	request := marker.Request{Settings: d.spec.Digest, Since: d.Node.ProvisionUpdatedAt, Root: root}
	if d.requested != nil && *d.requested == request && d.mark.Request != nil && *d.mark.Request == request {
		return done
	}
	previous := mark.Keys
	mark.Checksums = declared.Object{}
	for _, key := range disks.ChecksumKeys {
		if value := d.spec.InstanceInfo[key]; value != nil {
			mark.Checksums[key] = value
		}
	}
	mark.Keys, mark.Request = declared.Keys(d.spec.InstanceInfo), &request
	if len(d.spec.ConfigDrive) > 0 {
		// A config drive that is sent replaces the stored one.
		previous = append(slices.Clone(previous), "configdrive")
		mark.Keys = slices.Sorted(slices.Values(append(mark.Keys, "configdrive")))
	}
	ops, err := d.instanceInfoOps(previous, d.spec.InstanceInfo)
	if err != nil {
		return ended(err)
	}
	next := d.patch(ctx, slices.Concat(ops, d.reserve(mark), marker.Erase(d.Node.Extra, marker.QuarantineKey)))
	if next.again == wrote {
		d.requested = &request
	}
	return next
}

// finish records that the node runs the settings with this digest.
func (i *Instance) finish(ctx context.Context, digest string, ops []declared.Op) result {
	if i.needsAllocation() {
		return i.backfill(ctx)
	}
	mark := i.mark
	mark.Claim, mark.Settings, mark.Request, mark.WasActive = i.claim(mark.Claim, false), digest, nil, true
	mark.Root = i.disks().Installed
	wish := i.Markers.Node
	if wish != nil && wish.Protect && !i.Node.Protected && provision.Editable("protected", i.Node.ProvisionState, false) {
		ops = append(ops, declared.Set("/protected", true))
	}
	if len(ops) == 0 && !i.mark.WasActive {
		ctx = ironic.Postponable(ctx) // until then the node is as after a kill during its first deploy, which resumes
	}
	if next := i.patch(ctx, append(ops, i.reserve(mark)...)); !next.isDone() {
		return next
	}
	i.UUID = i.Node.InstanceUUID
	return done
}

// giveUp follows the last failed attempt.
func (d *deployment) giveUp(ctx context.Context, failure *Failure) error {
	if d.mark.WasActive {
		failure.Advice += " The machine has been active and may hold data, so it was not cleaned after the failure."
		return failure
	}
	if d.mark.Member != nil && provision.BlamesImage(failure.LastError) {
		failure.Shared = true
		return failure
	}
	if !d.spec.Quarantine {
		return failure
	}
	quarantine := marker.Quarantine{Reason: fmt.Sprintf("%s: %s", failure.Cause, failure.LastError)}
	err := d.reconcile(ctx, &reconciler{
		Limits:  Limits{Permit: impact.Impact{Harm: d.spec.Permit.Harm}, MaxAttempts: d.spec.MaxAttempts},
		goal:    provision.Goal{Target: provision.ToManageable},
		observe: d.observe,
		// Written first, so that a node whose recovery is cut short is not made available.
		prepare: func(provision.Step) result {
			return d.patch(ctx, slices.Concat(
				marker.Write(d.Node.Extra, marker.QuarantineKey, quarantine), marker.Erase(d.Node.Extra, marker.AllocationKey)))
		},
	})
	if err == nil {
		err = d.forget(ctx)
	}
	failure.State, failure.Lost = d.Node.ProvisionState, d.lost()
	if err != nil {
		failure.Advice += "\n\nMoving the node back to manageable failed too. " + d.explain(err).Error()
		return failure
	}
	d.Token = ""
	failure.Advice = `The node was moved back to "manageable" and quarantined. Repair the machine, then apply this deployment again ` +
		"or change release_trigger on its ironic_node. Or deploy another node."
	return failure
}
