package machine

import (
	"context"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// ReadHardware returns what Ironic reports of the settings in want. It asks only if before may be out of date.
func (m *Machine) ReadHardware(ctx context.Context, want hardware.Settings, before hardware.Reading) (reading hardware.Reading, err error) {
	if want.Empty() && want.Firmware == nil {
		return reading, nil
	}
	if before.Covers(want) && (before.At == m.Node.ProvisionUpdatedAt || m.Node.ProvisionState.Busy()) {
		return before.WithRAID(m.Node.Fields["raid_config"]), nil
	}
	reading.At = m.Node.ProvisionUpdatedAt
	if want.Firmware != nil {
		if reading.Firmware, err = m.client.Firmware(ctx, m.Node.UUID); err != nil {
			return before, err
		}
		reading.Flashed = m.flashedByCleaning(ctx)
	}
	if len(want.BIOS) > 0 {
		settings, err := m.client.BIOS(ctx, m.Node.UUID)
		if err != nil {
			return before, err
		}
		reading.BIOS, reading.Types, reading.Names = map[string]string{}, map[string]string{}, map[string]string{}
		for name := range want.BIOS {
			var found ironic.BIOSSetting
			for _, setting := range settings {
				if setting.Name == name || found.Name == "" && strings.EqualFold(setting.Name, name) {
					found = setting
				}
			}
			if found.Type == "Password" {
				found.Value = ""
			}
			reading.BIOS[name], reading.Types[name], reading.Names[name] = found.Value, found.Type, found.Name
		}
	}
	return reading.WithRAID(m.Node.Fields["raid_config"]), nil
}

// flashedByCleaning returns a Reading.Flashed. Without it, a flash that ended after a kill and shows another version would be repeated.
func (m *Machine) flashedByCleaning(ctx context.Context) string {
	for _, mark := range []*marker.Hardware{m.Markers.Hardware, m.Markers.MemberHardware} {
		if hardware.FlashesByCleaning(mark) && m.Node.ProvisionState == provision.Manageable && m.Node.WorkedSince(mark.Since) &&
			m.client.FaultlessSince(ctx, m.Node.UUID, mark.Since) {
			return mark.Since
		}
	}
	return ""
}

// Hardware returns nil if no ironic_node has ever had settings to apply to the node.
func (m *Machine) Hardware(reading hardware.Reading) *hardware.Progress {
	return m.progress(m.Markers.Hardware, reading, false)
}

// MemberHardware is Hardware for a role's settings.
func (m *Machine) MemberHardware(reading hardware.Reading) hardware.Progress {
	return orApplied(m.progress(m.Markers.MemberHardware, reading, false), hardware.Settings{})
}

// progress takes whether this run has watched the work that mark requests.
func (m *Machine) progress(mark *marker.Hardware, reading hardware.Reading, watched bool) *hardware.Progress {
	if mark == nil {
		return nil
	}
	outcome := hardware.Ended
	flashed := reading.Flashed != "" && reading.Flashed == mark.Since
	switch state := m.Node.ProvisionState; {
	case !m.Node.WorkedSince(mark.Since):
		outcome = hardware.NotBegun
	case m.Node.LastError != "":
	case slices.Contains([]provision.State{provision.Servicing, provision.ServiceWait, provision.ServiceHold}, state),
		(state.Busy() || state.Held()) && m.Node.TargetProvisionState == provision.Manageable:
		outcome = hardware.Running
	case (watched || flashed) && state == provision.Manageable, mark.Service && state == provision.Active: // a service that fails stays in "service failed"
		outcome = hardware.Succeeded
	}
	return new(hardware.Settle(*mark, outcome, reading))
}

// orApplied falls back on what the state declares, which is all that is known of an imported node.
func orApplied(progress *hardware.Progress, previous hardware.Settings) hardware.Progress {
	if progress == nil {
		return hardware.Progress{Applied: previous.Stored()}
	}
	return *progress
}

// configurator is the part of a reconciler that gives a node its RAID, BIOS settings and firmware.
type configurator struct {
	*Machine
	want, previous hardware.Settings
	// ofMember is set if the settings are a role's.
	ofMember bool
	// blind is set if what Ironic reports is not to count.
	blind bool

	reading  hardware.Reading
	current  hardware.Progress
	gap      hardware.Gap
	watched  bool
	raidSent bool
}

func (c *configurator) marker() (key string, mark *marker.Hardware) {
	if c.ofMember {
		return marker.MemberHardwareKey, c.Markers.MemberHardware
	}
	return marker.HardwareKey, c.Markers.Hardware
}

// observe returns node with what it lacks.
func (c *configurator) observe(ctx context.Context, node provision.Node, goal provision.Goal) (_ provision.Node, err error) {
	if c.reading, err = c.ReadHardware(ctx, c.want, c.reading); err != nil {
		return node, err
	}
	_, mark := c.marker()
	c.current = orApplied(c.progress(mark, c.reading, c.watched), c.previous)
	c.watched = c.watched || c.current.Running
	c.gap = compare(c.want, c.blind, c.current, c.reading, node, goal)
	return c.gap.Mark(node), nil
}

func compare(want hardware.Settings, blind bool, progress hardware.Progress, reading hardware.Reading, node provision.Node, goal provision.Goal) hardware.Gap {
	if blind {
		want.Firmware, reading, progress.Applied = nil, hardware.Reading{}, want.After(progress.Applied)
	}
	return hardware.Compare(want, progress, reading, node, goal)
}

// ops settles the last request, and notes the one that step is about to make.
func (c *configurator) ops(step provision.Step) (ops []declared.Op) {
	key, stored := c.marker()
	requests := step.Verb == provision.VerbClean || step.Verb == provision.VerbService
	if c.current.Running || stored == nil && !requests && (c.gap.Todo.Empty() || step.Action == provision.Refuse) {
		return nil
	}
	mark := marker.Hardware{Applied: c.gap.Applied, Unmet: c.gap.Unmet}
	if requests {
		next, asked := c.gap.Next()
		mark.Requested, mark.Asked, mark.Service = new(next.After(mark.Applied)), asked, step.Verb == provision.VerbService
		mark.Since, mark.RAIDUpdated = c.Node.ProvisionUpdatedAt, c.reading.RAIDUpdated
		c.watched = true
	}
	if deployment, live := c.Deployment(); live && step.Verb == provision.VerbService && deployment.Request != nil && !c.Node.WorkedSince(deployment.Request.Since) {
		// A rebuild that was never sent would count as done once the service has moved provision_updated_at.
		deployment.Request = &marker.Request{Settings: deployment.Request.Settings, Since: deployment.Request.Since, Failed: true}
		ops = marker.Write(c.Node.Extra, marker.DeploymentKey, deployment)
	}
	return append(ops, marker.Write(c.Node.Extra, key, mark)...)
}

// prepare stops for what cannot work, before the node leaves its state for it. Call it once ops has been written.
func (c *configurator) prepare(ctx context.Context, step provision.Step) result {
	if c.gap.Mistake != "" {
		return ended(c.failure("Nothing was flashed. Correct the component's name in firmware.", "%s", c.gap.Mistake))
	}
	if len(c.gap.Failures) > 0 && step.Verb != provision.VerbService {
		failure := c.failure(hardware.UnmetAdvice, "its settings have been applied, but %s", strings.Join(c.gap.Failures, "; "))
		failure.Hardware = true
		return ended(failure)
	}
	if step.Action != provision.Send {
		return done
	}
	todo := c.gap.Todo
	for field, wanted := range map[string]bool{"raid": todo.RAID != "", "bios": len(todo.BIOS) > 0, "firmware": len(todo.Firmware) > 0} {
		if wanted && c.Node.Fields[field+"_interface"] == "no-"+field {
			return ended(c.failure("Set "+field+"_interface to an interface that the node's driver supports: data.ironic_drivers lists them.",
				"its %s_interface is \"no-%[1]s\", which takes no settings", field))
		}
	}
	target := declared.Object{}
	if disks := hardware.LogicalDisks(todo.RAID); len(disks) > 0 {
		target["logical_disks"] = disks
	}
	if todo.RAID == "" || c.raidSent || declared.Equal(ironic.Record(c.Node.Fields).Object("target_raid_config"), target) {
		return done
	}
	err := c.client.SetTargetRAID(ctx, c.Node.UUID, target)
	c.raidSent = err == nil
	return afterWrite(err)
}

// noteFailure settles a service that has failed every attempt, which would pass for a success once someone else has brought the node back.
func (c *configurator) noteFailure(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil && c.Node.ProvisionState == provision.ServiceFailed && c.watched {
		_ = c.patch(ctx, c.ops(provision.Step{}))
	}
	return err
}

// arguments returns the steps of a clean or a service.
func (c *configurator) arguments(verb provision.Verb) ironic.Transition {
	next, _ := c.gap.Next()
	steps := next.Steps(c.reading)
	if verb == provision.VerbClean {
		return ironic.Transition{CleanSteps: steps}
	}
	if len(steps) == 0 {
		// A service that does nothing is the way out of "service failed" on every Ironic, and boots the machine out of the ramdisk.
		steps = []any{declared.Object{"interface": "deploy", "step": "wait", "args": declared.Object{"seconds": 1}}}
	}
	return ironic.Transition{ServiceSteps: steps}
}

// Service gives a member's running machine its firmware and BIOS settings, or brings it back from a service that has failed.
func (i *Instance) Service(ctx context.Context, want hardware.Settings, limits Limits) error {
	c := &configurator{Machine: i.Machine, want: want, ofMember: true}
	err := i.reconcile(ctx, &reconciler{
		Limits: limits, goal: provision.InPlace, keeps: true, arguments: c.arguments,
		observe: func() (provision.Node, error) {
			node, err := i.observe()
			if err != nil {
				return node, err
			}
			return c.observe(ctx, node, provision.InPlace)
		},
		prepare: func(step provision.Step) result {
			if step.Action == provision.Refuse {
				return done
			}
			if next := i.patch(ctx, c.ops(step)); !next.isDone() {
				return next
			}
			return c.prepare(ctx, step)
		},
	})
	return i.explain(c.noteFailure(ctx, err))
}
