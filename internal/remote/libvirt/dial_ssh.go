package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

// dialSSH has the SSH server connect to the daemon's socket, which needs no program on the host.
// Where that fails, it runs one as virsh does: forwarding may be off, or a session's daemon not started.
func dialSSH(ctx context.Context, pool *ssh.Pool, uri URI) (net.Conn, error) {
	target, runDir := uri.sshTarget(), systemRunDir
	if uri.path == "/session" && !uri.parameters.Has("socket") {
		out, err := pool.Run(ctx, target, inShell(`echo "${XDG_RUNTIME_DIR:-$HOME/.cache}"`), "")
		if err != nil {
			return nil, err
		}
		runDir = strings.TrimSpace(out)
	}
	sockets := uri.sockets(runDir)
	if !uri.parameters.Has("proxy") && !uri.parameters.Has("netcat") {
		for _, socket := range sockets {
			if conn, err := pool.Dial(ctx, target, "unix", socket); !errors.Is(err, ssh.ErrNotForwarded) {
				return conn, err
			}
		}
	}
	return pool.Start(ctx, target, inShell(uri.proxyScript(sockets)))
}

func (u URI) sshTarget() ssh.Target {
	port, _ := strconv.Atoi(u.port)
	return ssh.Target{
		Host: u.host, User: u.user, Port: port,
		KeyFile: u.parameters.Get("keyfile"), KnownHostsFile: u.parameters.Get("known_hosts"),
		HostKeyPolicy: map[string]string{"normal": ssh.Strict, "auto": ssh.AcceptNew}[u.parameters.Get("known_hosts_verify")],
	}
}

// inShell makes a script independent of the user's login shell.
func inShell(script string) string { return shellescape.QuoteCommand([]string{"sh", "-c", script}) }

// proxyScript joins its standard input and output to the daemon.
func (u URI) proxyScript(sockets []string) string {
	helper := "exec virt-ssh-helper " + shellescape.Quote(u.name())
	netcat := fmt.Sprintf(`for socket in %s; do [ -S "$socket" ] && break; done
if [ ! -S "$socket" ]; then echo "there is no socket $socket: check that libvirtd or virtqemud runs" >&2; exit 1; fi
if [ ! -w "$socket" ]; then echo "no permission for $socket: add this user to its group, usually libvirt" >&2; exit 1; fi
exec %s -U "$socket"`, shellescape.QuoteCommand(sockets), shellescape.Quote(cmp.Or(u.parameters.Get("netcat"), "nc")))

	switch {
	case u.parameters.Get("proxy") == "native":
		return helper
	case u.parameters.Has("proxy"), u.parameters.Has("netcat"), u.parameters.Has("socket"), u.parameters.Has("mode"):
		return netcat
	}
	return "if command -v virt-ssh-helper >/dev/null; then " + helper + "; fi\n" + netcat
}
