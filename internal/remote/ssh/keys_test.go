package ssh_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

func (u *user) startAgent() {
	socket := filepath.Join(machine.Dir, u.Name())
	agent := exec.CommandContext(u.Context(), "ssh-agent", "-D", "-a", socket) //nolint:gosec // the test's own path
	require.NoError(u, agent.Start())
	u.Cleanup(func() { _ = agent.Wait() })
	require.Eventually(u, func() bool {
		_, err := os.Stat(socket)
		return err == nil
	}, time.Minute, 10*time.Millisecond)
	u.Setenv("SSH_AUTH_SOCK", socket)
}

func TestAPrivateKeyAsPeoplePasteIt(t *testing.T) {
	u := newUser(t)
	u.config.PrivateKey = "\r\n  " + strings.ReplaceAll(u.server.UserKey.Private, "\n", "\r\n  ")
	u.reaches(u.server)

	u.config.PrivateKey = u.server.UserKey.Public
	_ = u.fails("it is a public key")
	u.config.PrivateKey = "~/.ssh/id_ed25519"
	_ = u.fails("not the text of a private key")
}

func TestARefusalListsTheKeysOffered(t *testing.T) {
	u := newUser(t)
	u.config.PrivateKey = ""
	require.ErrorIs(t, u.fails("no key to offer"), ssh.ErrRefused)

	u.write("id_ed25519", u.server.UserKey.Private)
	u.reaches(u.server)

	wrong := lab.NewKey()
	u.config.PrivateKey = wrong.Private
	require.ErrorIs(t, u.fails("root@"+u.server.Address(), wrong.Fingerprint+" from private_key"), ssh.ErrRefused)

	u.target.KeyFile = "~/.ssh/id_ed25519"
	u.reaches(u.server)
	u.target.KeyFile = "~/.ssh/absent"
	_ = u.fails(u.path("absent"))
}

func TestTheAgentSignsForAKeyWithAPassphrase(t *testing.T) {
	u := newUser(t, "MaxAuthTries 2")
	u.config.PrivateKey = ""
	u.startAgent()
	u.exec("ssh-add", u.write("work", u.server.UserKey.Private))
	u.reaches(u.server)

	u.exec("ssh-add", "-D")
	for range 3 {
		u.exec("ssh-add", u.write("other", lab.NewKey().Private))
	}
	u.exec("ssh-add", "work")
	require.ErrorIs(t, u.fails("from the agent"), ssh.ErrRefused)

	u.exec("ssh-keygen", "-q", "-p", "-a", "1", "-N", "open sesame", "-f", "work")
	u.write("work.pub", u.server.UserKey.Public)
	u.sshConfig("IdentityFile ~/.ssh/work\nIdentitiesOnly yes")
	u.reaches(u.server)

	t.Setenv("SSH_AUTH_SOCK", "")
	_ = u.fails(u.path("work"), "has a passphrase")
}

func TestCertificatesOfUsersAndHosts(t *testing.T) {
	u := newUser(t)
	authority, host := lab.NewKey(), lab.NewKey()
	u.write("ca", authority.Private)
	u.write("host.pub", host.Public)
	u.exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "id_ed25519")
	u.exec("ssh-keygen", "-q", "-s", "ca", "-I", "user", "-n", "root", "id_ed25519.pub")
	u.exec("ssh-keygen", "-q", "-s", "ca", "-I", "host", "-n", "127.0.0.1", "-h", "host.pub")
	server := startServer(t, "TrustedUserCAKeys "+u.write("ca.pub", authority.Public),
		"HostKey "+u.write("host", host.Private), "HostCertificate "+u.path("host-cert.pub"))
	u.write("known_hosts", "@cert-authority "+server.KnownHost(authority))
	u.config.PrivateKey, u.target.Port = "", server.Port
	u.reaches(server)
}
