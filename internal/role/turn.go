package role

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
)

// turn is one member's work.
type turn struct {
	*Role
	Task
	m *Member
	// booting is set if the machine may take a while to answer.
	booting bool
	// drained is set once this turn has run the drain.
	drained bool
	// retired is set once a member that is removed or replaced has left its machine.
	retired bool
	err     error
}

// announced names the member, and its node at the time, in each line of progress.
func (t *turn) announced(ctx context.Context) context.Context {
	return progress.About(logs.With(ctx, "member", t.m.Name), func() string {
		return t.subject(t.m, t.m.NodeName())
	})
}

func (s Spec) subject(m *Member, node string) string {
	if node == "" {
		return s.ID() + " " + m.Key
	}
	return fmt.Sprintf("%s %s (%s)", s.ID(), m.Key, node)
}

// prepare takes the member out of service as far as its work needs, and brings its machine up.
func (t *turn) prepare(ctx context.Context, peers peers) error {
	m, wanted := t.m, t.Wanted[t.m.Name]
	logs.Info(ctx, "a member's turn begins", logs.Fields{"work": t.Work, "why": t.Why})
	if t.Refusal != "" {
		return errors.New(t.Refusal)
	}
	c := call{m: m, phase: updating, peers: peers}
	if t.Work == rollout.Drain {
		return t.park(ctx, c)
	}
	m.Drained = m.Drained || m.Setup == drained // the first release had only this sign of a drain
	var err error
	if m.Machine.Held() && t.Scripts.Any() {
		err = t.driver.admit(ctx, m, t.Task)
	}
	if t.Work == rollout.Remove && (m.Holder != "" || errors.Is(err, errTakenOver) && len(t.Wanted) == 0) {
		// The member is another state's now, as after create_before_destroy, so it only leaves this one.
		return nil
	} else if err != nil {
		return err
	}
	if err := t.driver.try(ctx, m, t.Task); err != nil {
		return err
	}
	// A member whose drain has failed is still in service.
	serves := m.Status == rollout.Ready || m.Status == rollout.Failed && m.Setup != "" && !t.Scripts.RefreshCheck
	if t.Work == rollout.Remove || t.Work == rollout.Replace {
		if err := t.retire(ctx, c); err != nil || t.Work == rollout.Remove {
			return err
		}
	}
	restarts := t.Work == rollout.Restart || t.Work == rollout.Reinstall
	if serves && (restarts || t.Work == rollout.Service) {
		if err := t.drain(ctx, c); err != nil {
			return err
		}
	}
	if t.Work == rollout.Reboot && t.KeepsSetup {
		return nil
	}
	t.booting = m.Machine.State != Running || m.Installed || restarts || t.Work == rollout.Service
	if !m.Machine.Held() {
		m.Claim, m.Trigger = t.Claim, wanted.trigger()
	}
	if m.Phase() != rollout.Joined {
		m.Reboot = triggerDigest(t.RebootTrigger)
	}
	m.Status, m.LastError, m.Rejoins = rollout.Pending, "", m.Rejoins || t.Work == rollout.Reinstall && t.Scripts.Bootstrap+t.Scripts.BeforeJoin != ""
	t.locate(m)
	if m.Setup != "" {
		// So that work which is killed is not taken for finished.
		m.Setup = ""
		if err := t.driver.writeMarker(ctx, m); err != nil {
			return err
		}
	}
	if t.KeepsSetup && t.Work != rollout.Service {
		return nil
	}
	if err := t.driver.provision(ctx, m, t.Task); err != nil || !restarts || t.RebootTrigger+m.Rebooting == "" {
		return err
	}
	m.Reboot, m.Rebooting = triggerDigest(t.RebootTrigger), "" // it has just booted
	return t.driver.writeMarker(ctx, m)
}

// retire has the member leave the cluster, and erases its machine.
func (t *turn) retire(ctx context.Context, c call) error {
	m := t.m
	if m.Entered {
		if err := t.leave(ctx, c); err != nil {
			return fmt.Errorf("%w.\n\nThe member's machine was left as it is", err)
		}
		m.setPhase(rollout.Outside)
		m.Setup, m.Drained, m.Unmarked, m.Follows = "", false, false, false
		if m.Machine.State == Down || m.Machine.State == Running {
			// Only so that teardown is not repeated: the erase that follows reports a machine that is out of reach.
			_ = t.driver.writeMarker(ctx, m)
		}
	}
	if m.Machine.Held() {
		if err := t.driver.erase(ctx, m, t.Erase); err != nil {
			return err
		}
	}
	progress.Note(ctx, "has left")
	m.Machine, m.HostKey, m.User, m.Installed, m.Rebooting = Machine{}, "", "", false, ""
	m.Bootstrap, m.Bootstrapped, m.Origin, t.retired = "", false, "", true
	return nil
}

func (t *turn) leave(ctx context.Context, c call) error {
	m := t.m
	unreachable := t.Evicts(m, t.Task)
	switch {
	case unreachable && t.Scripts.Evict != "" && len(t.sites(evict, m, c.peers)) > 0:
		t.markLeaving(ctx)
		_, err := t.script(ctx, evict, c)
		if err == nil {
			t.driver.evicted(ctx, m, c.peers.hosts)
		}
		return err
	case unreachable && t.Scripts.Evict != "" && len(t.Wanted) > 0:
		return unreachableError{errors.New("the member is unreachable, and there is no ready member on which evict can run. Repair another member, or set run_on to run evict elsewhere")}
	case unreachable && t.Scripts.Evict != "":
		t.note("has removed members with no script", "%s was unreachable, and no member was ready to run evict for it. Neither teardown nor evict has run: %s", m.Key, m.LastError)
		t.driver.evicted(ctx, m, nil)
		return nil
	case t.Scripts.Teardown == "", m.Machine.Gone() && t.Scripts.runsOn(teardown, onMember):
		return nil
	}
	if err := t.reach(ctx, teardown); err != nil {
		return fmt.Errorf("teardown cannot run: %w. Bring the member back, and apply again. If the member is dead, give the role an evict script: "+
			"evict runs in place of teardown once a plan shows the member as unreachable", err)
	}
	t.markLeaving(ctx)
	_, err := t.script(ctx, teardown, c)
	if err != nil && !t.logsIn() && ctx.Err() == nil {
		return fmt.Errorf("%w\n\nIf the machine is dead, change teardown so that it succeeds without the machine, or take teardown out of the configuration for this apply", err)
	}
	return err
}

// Evicts reports whether evict stands in for teardown. A role that needs no SSH knows a dead member only by its abandonment.
func (s Spec) Evicts(m *Member, task Task) bool { return m.Evictable() || task.Abandons && !s.logsIn() }

// reach logs in to the member, if the script runs there.
func (t *turn) reach(ctx context.Context, script Script) error {
	if !t.Scripts.runsOn(script, onMember) {
		return nil
	}
	return t.login(ctx, t.m, false)
}

// markLeaving has setup and undrain run if the removal is cut short, and then taken back.
func (t *turn) markLeaving(ctx context.Context) {
	if m := t.m; m.Setup != "" {
		m.Setup, m.Drained = "", m.Drained || t.Scripts.Undrain != ""
		if m.Machine.Held() && (t.Source.Installs() || m.Status != rollout.Unreachable) {
			_ = t.driver.writeMarker(ctx, m) // a machine that takes no write must still be able to leave
		}
	}
}

// join runs the scripts that take a member into service.
func (t *turn) join(ctx context.Context, peers peers) error {
	if t.Work == rollout.Remove || t.Work == rollout.Drain {
		return nil
	}
	m, c := t.m, call{m: t.m, phase: bootstrapping, peers: peers}
	switch {
	case m.Phase() == rollout.Joined:
		c.phase = updating
	case peers.formed:
		c.phase = joining
	case m.Follows:
		return errors.New("this member has begun to join the cluster, but no member of the cluster is ready, so it would start a second one. " +
			"Bring back the member that started the cluster. If that member is lost, destroy the role, and apply again")
	}
	for _, step := range []func(context.Context, *call) error{t.enter, t.bootstrap, t.beforeJoin, t.setup, t.rebootForTrigger, t.verify} {
		if err := step(ctx, &c); err != nil {
			return err
		}
	}
	before := m.Member
	m.setPhase(rollout.Joined)
	m.Setup, m.Drained, m.Parked, m.Rejoins, m.Follows, m.Succeeds = t.Scripts.digest(), false, false, false, false, false
	if err := t.driver.writeMarker(ctx, m); err != nil {
		m.Setup, m.Drained, m.Rejoins = "", before.Drained, before.Rejoins
		return err
	}
	m.Status, m.Canary, m.Proven, m.Unmarked = rollout.Ready, false, "", false
	progress.Note(ctx, "ready")
	return nil
}

// enter logs in, notes that the cluster may count the member from now on, and sees to its end a reboot that was cut short.
func (t *turn) enter(ctx context.Context, c *call) error {
	m, before := t.m, t.m.Member
	if t.booting && t.logsIn() && t.Source.Installs() {
		progress.Note(ctx, "waiting for SSH at %s", t.Address(m))
	}
	isNew := m.Installed
	if err := t.login(ctx, m, t.booting || m.Rebooting != ""); err != nil {
		return err
	}
	if isNew && t.logsIn() {
		if err := t.finishFirstBoot(ctx, m); err != nil {
			return err
		}
	}
	if t.Scripts.Any() {
		m.setPhase(max(m.Phase(), rollout.Entered))
		m.Follows = m.Follows || c.phase == joining && t.Scripts.NeedsFounder()
		t.carryOutputs(c)
		if err := t.mark(ctx, before); err != nil {
			return err
		}
	}
	return t.resumeReboot(ctx)
}

// mark stores the member's marker, if it is no longer as before.
func (t *turn) mark(ctx context.Context, before marker.Member) error {
	if t.m.Member == before {
		return nil
	}
	return t.driver.writeMarker(ctx, t.m)
}

// setup runs again after each reboot that it asks for.
func (t *turn) setup(ctx context.Context, c *call) error {
	const mostReboots = 3
	for reboots := 0; !t.KeepsSetup; reboots++ {
		ended, err := t.script(ctx, setup, *c)
		switch {
		case err != nil || !ended.Reboot:
			return err
		case reboots == mostReboots:
			return fmt.Errorf("setup still asks for a reboot after %d reboots. The script must create $REBOOT_FILE only while a reboot is needed", mostReboots)
		}
		if err := t.reboot(ctx, *c); err != nil {
			return err
		}
	}
	return nil
}

// verify waits for the check, and then undrains the member.
func (t *turn) verify(ctx context.Context, c *call) error {
	if t.Scripts.Check != "" {
		progress.Note(ctx, "waiting for check to pass")
	}
	err := t.check(ctx, *c)
	if err == nil && t.m.Drained {
		_, err = t.script(ctx, undrain, *c)
	}
	return err
}
