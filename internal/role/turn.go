package role

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

// turn is one member's work.
type turn struct {
	*Role
	Task
	m *Member
	// booting is set if the machine may take a while to answer.
	booting bool
	err     error
}

// prepare takes the member out of service as far as its work needs, and brings its machine up.
func (t *turn) prepare(ctx context.Context, peers peers) error {
	m, wanted := t.m, t.Wanted[t.m.Name]
	logs.Info(ctx, "a member's turn begins", logs.Fields{"work": t.Work, "why": t.Why})
	if t.Refusal != "" {
		return errors.New(t.Refusal)
	}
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
	// A member whose drain has failed is still in service.
	serves := m.Status == rollout.Ready || m.Status == rollout.Failed && m.Setup != "" && !t.Scripts.RefreshCheck
	if t.Work == rollout.Remove || t.Work == rollout.Replace {
		if err := t.retire(ctx, peers); err != nil || t.Work == rollout.Remove {
			return err
		}
	}
	if serves && t.Scripts.Drain != "" && (t.Work == rollout.Restart || t.Work == rollout.Reinstall) {
		if err := t.login(ctx, m, false); err != nil {
			return err
		}
		m.Setup = drained
		if err := t.driver.writeMarker(ctx, m); err != nil {
			return err
		}
		if err := t.script(ctx, "drain", t.Scripts.Drain, m, t.environment(m, updating, peers)); err != nil {
			return err
		}
	}
	t.booting = m.Machine.State != Running || m.Installed || t.Work == rollout.Restart || t.Work == rollout.Reinstall
	if !m.Machine.Held() {
		m.Claim, m.Trigger = t.Claim, wanted.trigger()
	}
	m.Status, m.LastError = rollout.Pending, ""
	t.locate(m)
	if m.Setup != "" {
		// So that work which is killed is not taken for finished.
		m.Setup = ""
		if err := t.driver.writeMarker(ctx, m); err != nil {
			return err
		}
	}
	return t.driver.provision(ctx, m, t.Task)
}

// retire has the member leave the cluster, and erases its machine.
func (t *turn) retire(ctx context.Context, peers peers) error {
	m := t.m
	if m.Entered {
		if err := t.leave(ctx, peers); err != nil {
			return fmt.Errorf("%w\n\nIts machine was left as it is", err)
		}
		m.setPhase(rollout.Outside)
		m.Setup = ""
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
	m.Machine, m.HostKey, m.Installed = Machine{}, "", false
	logs.Info(ctx, "a member has left")
	return nil
}

func (t *turn) leave(ctx context.Context, peers peers) error {
	m, environment := t.m, t.environment(t.m, updating, peers)
	unreachable := m.Status == rollout.Unreachable
	switch {
	case unreachable && t.Scripts.Evict != "" && len(peers.hosts) > 0:
		t.markLeaving(ctx)
		return t.script(ctx, "evict on "+peers.hosts[0].Key, t.Scripts.Evict, &peers.hosts[0], environment)
	case unreachable && t.Scripts.Evict != "" && len(t.Wanted) > 0:
		return unreachableError{errors.New("it is unreachable, and there is no ready member to evict it on")}
	case unreachable && t.Scripts.Evict != "":
		t.note("has removed members with no script", "%s was unreachable, and no member was ready to run evict for it. Neither teardown nor evict has run: %s", m.Key, m.LastError)
		return nil
	case m.Machine.Gone(), t.Scripts.Teardown == "":
		return nil
	}
	if err := t.login(ctx, m, false); err != nil {
		return fmt.Errorf("teardown cannot run: %w. An evict script removes a member that the plan shows as unreachable", err)
	}
	t.markLeaving(ctx)
	return t.script(ctx, "teardown", t.Scripts.Teardown, m, environment)
}

// markLeaving has setup run again if the removal is cut short, and then taken back.
func (t *turn) markLeaving(ctx context.Context) {
	if m := t.m; m.Setup != "" {
		m.Setup = ""
		if m.Machine.Held() && (t.Source.Installs() || m.Status != rollout.Unreachable) {
			_ = t.driver.writeMarker(ctx, m) // a machine that takes no write must still be able to leave
		}
	}
}

// join runs setup and the check.
func (t *turn) join(ctx context.Context, peers peers) error {
	if t.Work == rollout.Remove {
		return nil
	}
	m, phase := t.m, bootstrapping
	if m.Phase() == rollout.Joined {
		phase = updating
	} else if peers.formed {
		phase = joining
	}
	if t.Scripts.Any() {
		before := m.Member
		if err := t.login(ctx, m, t.booting); err != nil {
			return err
		}
		m.setPhase(max(m.Phase(), rollout.Entered))
		if m.Member != before {
			if err := t.driver.writeMarker(ctx, m); err != nil {
				return err
			}
		}
		environment := t.environment(m, phase, peers)
		if err := t.script(ctx, "setup", t.Scripts.Setup, m, environment); err != nil {
			return err
		}
		if err := t.check(ctx, m, environment); err != nil {
			return err
		}
	}
	m.setPhase(rollout.Joined)
	m.Setup = t.Scripts.digest()
	if err := t.driver.writeMarker(ctx, m); err != nil {
		m.Setup = ""
		return err
	}
	m.Status, m.Canary = rollout.Ready, false
	logs.Info(ctx, "a member is ready", logs.Fields{"address": t.Address(m)})
	return nil
}
