package role

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gossh "golang.org/x/crypto/ssh"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// byServer stands in a marker for the boot_id of a member that Ironic or libvirt reboots.
const byServer = "server"

func (s Spec) owesReboot(m *Member) bool {
	return m.Phase() == rollout.Joined && s.RebootTrigger != "" && m.Reboot != triggerDigest(s.RebootTrigger)
}

// withReboot adds a reboot to a task that does not restart the machine anyway.
func (s Spec) withReboot(m *Member, task Task) Task {
	if slices.Index(rollout.Works, task.Work) > slices.Index(rollout.Works, rollout.Reboot) || task.Refusal != "" {
		return task
	}
	keepsSetup := task.Work == rollout.None || task.KeepsSetup
	switch {
	case s.owesReboot(m):
		return Task{Work: rollout.Reboot, Why: "reboot_trigger", KeepsSetup: keepsSetup}
	case m.Rebooting != "":
		return Task{Work: rollout.Reboot, Why: "an apply was cut short during its reboot, which is not repeated if it has happened", KeepsSetup: keepsSetup}
	}
	return task
}

func (t *turn) rebootForTrigger(ctx context.Context, c *call) error {
	// A service need not restart the system, as when it flashes only the BMC.
	if t.Work != rollout.Reboot && t.Work != rollout.Service || !t.owesReboot(t.m) {
		return nil
	}
	return t.reboot(ctx, *c)
}

// reboot drains a member that has served, and reboots it. That also meets the present reboot_trigger.
func (t *turn) reboot(ctx context.Context, c call) (err error) {
	m := t.m
	if m.Phase() == rollout.Joined && t.Work != rollout.Reinstall && !m.Rejoins {
		if err := t.drain(ctx, c); err != nil {
			return err
		}
	}
	boot := byServer
	if t.logsIn() || !t.Source.Installs() {
		if boot, err = t.bootID(ctx); err != nil {
			return err
		}
	}
	before := m.Member
	m.Setup, m.Reboot, m.Rebooting = "", triggerDigest(t.RebootTrigger), boot
	if err := t.driver.writeMarker(ctx, m); err != nil {
		m.Member = before
		return err
	}
	progress.Note(ctx, "rebooting")
	if boot == byServer {
		err = t.driver.reboot(ctx, m)
	} else {
		err = t.sendReboot(ctx)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, machine.ErrMayHaveRebooted) {
		m.Reboot, m.Rebooting = before.Reboot, ""
		_ = t.driver.writeMarker(ctx, m) // without it, the next apply only tries the reboot sooner
	}
	if err != nil {
		return err
	}
	return t.awaitBoot(ctx)
}

// resumeReboot goes on with a reboot that an earlier apply has begun.
func (t *turn) resumeReboot(ctx context.Context) error {
	switch m := t.m; m.Rebooting {
	case "":
		return nil
	case byServer:
		t.note("has members that may have missed a reboot", "An earlier apply was cut short just as it asked for a reboot of %s, and nothing shows whether the machine rebooted. "+
			"To reboot that member now, change reboot_trigger, and apply with limit = [%[1]q].", m.Key)
	default:
		boot, err := t.bootID(ctx)
		if err == nil && boot == m.Rebooting {
			err = t.sendReboot(ctx)
		}
		if err != nil && !errors.As(err, new(unreachableError)) {
			return err
		}
	}
	return t.awaitBoot(ctx)
}

func (t *turn) bootID(ctx context.Context) (string, error) {
	// A machine on its way down may take a connection, and never answer.
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	output, err := t.SSH.Run(ctx, t.target(t.m), "cat /proc/sys/kernel/random/boot_id", "")
	words := strings.Fields(output) // a login script may print something first
	switch {
	case err != nil && !ssh.Exited(err):
		return "", unreachableError{errorText{err}}
	case err != nil || len(words) == 0:
		return "", fmt.Errorf("cannot read Linux's boot_id, by which the provider sees that a reboot has happened: %w", err)
	}
	return words[len(words)-1], nil
}

// sendReboot fails only if the machine has refused. Losing the connection is what a reboot looks like.
func (t *turn) sendReboot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, t.ScriptTimeout)
	defer cancel()
	command := "sh -c 'PATH=$PATH:/sbin:/usr/sbin; exec reboot'"
	if t.becomes(t.m) {
		command = "sudo -n " + command
	}
	_, err := t.SSH.Run(ctx, t.target(t.m), command, "")
	const killedBySignal = 128
	if exit, exited := errors.AsType[*gossh.ExitError](err); exited && exit.ExitStatus() < killedBySignal {
		return fmt.Errorf("reboot failed: %w. A user other than root needs ssh = { become = true }", err)
	}
	return nil
}

func (t *turn) awaitBoot(ctx context.Context) error {
	m := t.m
	err := wait.Until(ctx, func() error {
		if m.Rebooting == byServer {
			return nil
		}
		boot, err := t.bootID(ctx)
		if err == nil && boot == m.Rebooting {
			err = errors.New("the machine answers, but has not rebooted yet")
		}
		if err != nil {
			return wait.Again(err)
		}
		return nil
	})
	if err != nil {
		return unreachableError{fmt.Errorf("it has not come back from its reboot: %w. Look at the machine's console. If the machine is only slow, raise timeouts.member", err)}
	}
	if m.Rebooting != byServer { // there, only check shows that the machine is back
		progress.Note(ctx, "has rebooted")
	}
	m.Rebooting = ""
	return t.driver.writeMarker(ctx, m)
}
