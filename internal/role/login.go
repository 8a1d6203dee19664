package role

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gossh "golang.org/x/crypto/ssh"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

const root = "root"

// foundUser returns the user whom the role has found on the member's machine, unless the role's ssh names another than root.
func (r *Role) foundUser(m *Member) string {
	if r.Login.User != "" && r.Login.User != root {
		return ""
	}
	return m.User
}

func (r *Role) target(m *Member) ssh.Target {
	target := ssh.Target{Host: r.Address(m), Port: m.Port, User: r.foundUser(m), HostKey: m.HostKey}
	target.Via, _ = r.driver.gateway(m)
	return target
}

// becomes reports whether scripts on a member run with sudo. They have the same rights whichever user the role has found.
func (r *Role) becomes(m *Member) bool {
	if r.Scripts.Become != nil {
		return *r.Scripts.Become
	}
	return r.foundUser(m) != "" && r.foundUser(m) != root
}

// login waits for a machine that is booting. Any other gets one try, and one more for a connection that had gone stale.
func (r *Role) login(ctx context.Context, m *Member, booting bool) error {
	if !r.logsIn() {
		return nil
	}
	_, noWay := r.driver.gateway(m)
	if !r.Source.Installs() || noWay != nil {
		// The same apply may have just made the host, but a dead one must not cost a whole deploy's time.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.ScriptTimeout)
		defer cancel()
	}
	var attempts logins
	err := wait.Until(ctx, func() error {
		err := r.tryLogin(ctx, m, &attempts)
		switch {
		case err == nil, errors.As(err, new(*ssh.HostKeyError)), errors.As(err, new(otherMachineError)), !booting && attempts.count > 1:
			return err
		case m.Installed && m.refused && time.Since(attempts.firstRefused) > r.LoginTimeout:
			return fmt.Errorf("its SSH server has refused every login for %s: %w.\n\nSet ssh = { user = \"...\" } on the role to a user of the image, "+
				"and check that the user data lets in the provider's key. If the machine adds the key only later, raise timeouts.login", r.LoginTimeout, err)
		}
		return wait.Again(err)
	})
	if err == nil {
		return nil
	}
	if noWay != nil && !errors.Is(err, ssh.ErrRefused) {
		err = fmt.Errorf("%w. %w", err, noWay)
	}
	return unreachableError{m.explain(err)}
}

// logins is what one wait for a machine has tried.
type logins struct {
	count                                  int
	firstRefused, lastRefused, lastGuessed time.Time
}

// noteRefusal starts the count anew after a long silence, as of a reboot. A server that locks an address out is silent for less.
func (l *logins) noteRefusal() {
	const silence = 90 * time.Second
	if time.Since(l.lastRefused) > silence {
		l.firstRefused = time.Now()
	}
	l.lastRefused = time.Now()
}

func (r *Role) tryLogin(ctx context.Context, m *Member, attempts *logins) error {
	attempts.count++
	if m.Installed {
		err := r.firstLogin(ctx, m, attempts)
		if err == nil {
			err = r.driver.identify(ctx, m)
		}
		if err != nil {
			m.HostKey, m.User = "", ""
			return err
		}
		m.Installed = false
	}
	return r.probe(ctx, m)
}

// firstLogin learns the host key of a new machine, and finds a user whom it lets in.
func (r *Role) firstLogin(ctx context.Context, m *Member, attempts *logins) error {
	// A server may lock out an address whose logins keep failing.
	const betweenGuesses = 30 * time.Second
	err := r.loginAs(ctx, m, "")
	m.refused = errors.Is(err, ssh.ErrRefused)
	if m.refused {
		attempts.noteRefusal()
	}
	if !m.refused || r.Login.User != "" || time.Since(attempts.lastGuessed) < betweenGuesses {
		return err
	}
	attempts.lastGuessed = time.Now()
	for _, user := range r.driver.otherUsers() {
		if r.loginAs(ctx, m, user) == nil {
			return nil
		}
	}
	return err
}

// redirection is what cloud-init has root's key print, in place of any command, on an image with disable_root.
var redirection = regexp.MustCompile(`Please login as the user "([\w.-]+)" rather than the user "root"`)

// loginAs takes "" for the configured user. It goes on to the user whom the machine names in its place.
func (r *Role) loginAs(ctx context.Context, m *Member, user string) (err error) {
	m.User, m.HostKey = user, ""
	if m.HostKey, err = r.SSH.Learn(ctx, r.target(m)); err != nil {
		return err
	}
	answer, err := r.SSH.Run(ctx, r.target(m), "true", "")
	named := redirection.FindStringSubmatch(answer)
	if named == nil {
		return err
	}
	if named[1] == "NONE" { // the user data has left out the default user
		return fmt.Errorf("ssh to %s: %w: the image allows no commands as root, and the user data has left out the default user", r.Address(m), ssh.ErrRefused)
	}
	m.User = named[1]
	_, err = r.SSH.Run(ctx, r.target(m), "true", "")
	return err
}

const cloudInitFailed = 99

// awaitCloudInit passes cloud-init's status 2, which is for warnings such as a deprecated key.
var awaitCloudInit = `PATH=$PATH:/usr/bin:/usr/local/bin
command -v cloud-init >/dev/null && [ -d /run/cloud-init ] || exit 0
report=$(cloud-init status --wait --long 2>&1)
[ $? != 1 ] || { echo "$report" | sed 's/^\.*//'; exit ` + strconv.Itoa(cloudInitFailed) + `; }`

func exitedWith(err error, statuses ...int) bool {
	exit, exited := errors.AsType[*gossh.ExitError](err)
	return exited && slices.Contains(statuses, exit.ExitStatus())
}

// finishFirstBoot waits for cloud-init. Until that has succeeded the machine counts as new, so that the next apply asks again.
func (r *Role) finishFirstBoot(ctx context.Context, m *Member) error {
	if !r.Scripts.SkipsCloudInit {
		if err := r.awaitCloudInit(ctx, m); err != nil {
			m.Installed, m.HostKey, m.User = true, "", ""
			return err
		}
	}
	if m.refused {
		// The user data may have made the configured user by now.
		configured := *m
		configured.User = ""
		if r.probe(ctx, &configured) == nil {
			m.User = ""
		}
	}
	if m.User != "" {
		progress.Note(ctx, "logs in as %s", m.User)
	}
	return nil
}

func (r *Role) awaitCloudInit(ctx context.Context, m *Member) error {
	progress.Note(ctx, "waiting for cloud-init, if it has that")
	var output tail
	err := wait.Until(ctx, func() error {
		output = tail{}
		err := r.SSH.Execute(ctx, r.target(m), ssh.Script{Text: awaitCloudInit, Merged: true, Become: r.becomes(m)}, &output)
		if err == nil || exitedWith(err, cloudInitFailed) {
			return err
		}
		if exitedWith(err, 1, 127) {
			return nil // there is no sudo, which the first script reports
		}
		return wait.Again(err) // the user data may reboot the machine
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("its cloud-init has not ended (%w). Read /var/log/cloud-init-output.log on the machine. If cloud-init is only slow, raise timeouts.member", err)
	}
	return fmt.Errorf("its cloud-init has failed, so no script has run%s\n\nRead /var/log/cloud-init-output.log on the machine. Correct the user data, and replace the member "+
		"with member_triggers, which erases its disks. To go on in spite of the failure, set wait_for_cloud_init = false", output.words(r.redact))
}

// checkMACs fails if the host at a member's address has none of its machine's MACs. A bond may give its ports another, so their permanent ones count too.
func (r *Role) checkMACs(ctx context.Context, m *Member, machine string, macs []string, advice string) error {
	shown, err := r.SSH.Run(ctx, r.target(m), "cat /sys/class/net/*/address /sys/class/net/*/bonding_slave/perm_hwaddr 2>/dev/null; true", "")
	theirs := strings.Fields(strings.ToLower(shown))
	if err != nil || len(theirs) == 0 || slices.ContainsFunc(macs, func(mac string) bool { return slices.Contains(theirs, mac) }) {
		return err
	}
	return otherMachineError{fmt.Errorf("the host at %s is another machine: it has none of the MAC addresses of %s (%s). No script has run on that host. %s",
		r.Address(m), machine, strings.Join(macs, ", "), advice)}
}

type otherMachineError struct{ error }
