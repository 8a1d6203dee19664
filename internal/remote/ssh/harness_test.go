package ssh_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

var machine *lab.Libvirt

func TestMain(m *testing.M) {
	var err error
	if machine, err = lab.StartLibvirt(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer machine.Close()
	m.Run()
}

// user has an empty home, no agent, and a server whose key is known.
type user struct {
	*testing.T
	home   string
	server *lab.SSHD
	target ssh.Target
	config ssh.Config
}

func startServer(t *testing.T, config ...string) *lab.SSHD {
	server, err := machine.StartSSHD(t.Context(), config...)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func newUser(t *testing.T, sshdConfig ...string) *user {
	u := &user{T: t, home: t.TempDir(), server: startServer(t, sshdConfig...)}
	t.Setenv("HOME", u.home)
	t.Setenv("SSH_AUTH_SOCK", "")
	u.target = ssh.Target{Host: "127.0.0.1", User: "root", Port: u.server.Port}
	u.config = ssh.Config{PrivateKey: u.server.UserKey.Private}
	u.write("known_hosts", u.server.KnownHost(u.server.HostKey))
	u.sshConfig("")
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.home, ".ssh", name) }

func (u *user) write(name, content string) string {
	require.NoError(u, os.MkdirAll(u.path(""), 0o700))
	require.NoError(u, os.WriteFile(u.path(name), []byte(content), 0o600))
	return u.path(name)
}

func (u *user) read(name string) string {
	text, err := os.ReadFile(u.path(name))
	require.NoError(u, err)
	return string(text)
}

func (u *user) sshConfig(format string, args ...any) {
	u.write("config", fmt.Sprintf(format, args...)+"\nHost *\n  GlobalKnownHostsFile none\n")
}

// exec runs one of OpenSSH's tools in ~/.ssh.
func (u *user) exec(name string, args ...string) {
	cmd := exec.CommandContext(u.Context(), name, args...) //nolint:gosec // the test names it
	cmd.Dir = u.path("")
	out, err := cmd.CombinedOutput()
	require.NoError(u, err, "%s", out)
}

// reaches logs in anew, and checks which server that was.
func (u *user) reaches(server *lab.SSHD) {
	u.Helper()
	out, err := ssh.NewPool(u.config).Run(u.Context(), u.target, `echo "$SSH_CONNECTION"`, "")
	require.NoError(u, err)
	require.Equal(u, fmt.Sprint(server.Port), strings.Fields(out)[3])
}

func (u *user) fails(phrases ...string) error {
	u.Helper()
	_, err := ssh.NewPool(u.config).Run(u.Context(), u.target, "true", "")
	for _, phrase := range phrases {
		require.ErrorContains(u, err, phrase)
	}
	require.NotContains(u, err.Error(), strings.Split(u.server.UserKey.Private, "\n")[2])
	return err
}
