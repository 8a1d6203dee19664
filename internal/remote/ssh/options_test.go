package ssh_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

// Each of these leads OpenSSH to the server, and a simpler reader to port 1.
func TestTheHostIsTheOneThatOpenSSHWouldReach(t *testing.T) {
	u := newUser(t)
	u.target = ssh.Target{Host: "a", User: "root"}
	path, withoutSSH := os.Getenv("PATH"), pathWithoutSSH(t)
	right := fmt.Sprintf("Port %d\n", u.server.Port)
	for config, withoutOpenSSH := range map[string]string{
		"Match host * exec \"false\"\nPort 1\nHost *\n" + right:                          "line 1 of",
		"Match host b,a\n" + right:                                                       "Match host b,a",
		"Match user root\n" + right:                                                      "Match user root",
		fmt.Sprintf("Include %q\n", u.write("two words", right)):                         "two words",
		"Include " + u.write("inner", "Match host a exec false\nPort 1\nHost *\n"+right): u.path("inner"),
		"HostName 127.0.0.1\nMatch host a\nPort 1\nMatch host 127.0.0.1\n" + right:       "Match host",
		right + "ProxyCommand socat - TCP:%h:%p\nHost *\nProxyJump 127.0.0.1:1\n":        "both ProxyJump and ProxyCommand",
	} {
		u.sshConfig("%s\nHost *\nHostName 127.0.0.1\nPort 1", config)
		u.reaches(u.server)

		t.Setenv("PATH", withoutSSH)
		_ = u.fails(withoutOpenSSH, "only with OpenSSH's ssh installed")
		t.Setenv("PATH", path)
	}
}

func TestAPlainConfigNeedsNoOpenSSH(t *testing.T) {
	u := newUser(t)
	u.target = ssh.Target{Host: "HV1"}
	u.sshConfig("Include %s", u.write("inner", fmt.Sprintf("Host hv*\r\n HostName=127.0.0.1\r\n Port %d\r\n User root\r\n", u.server.Port)))
	u.reaches(u.server)
	u.write("config", "UseKeychain yes\n"+u.read("config"))
	u.reaches(u.server)
	t.Setenv("PATH", pathWithoutSSH(t))
	u.reaches(u.server)
}

func TestAJumpHostMayBeAnAddress(t *testing.T) {
	jump, u := startServer(t), newUser(t)
	u.write("known_hosts", u.read("known_hosts")+jump.KnownHost(jump.HostKey))
	u.sshConfig("ProxyJump root@%s\nIdentityFile %s", jump.Address(), u.write("jump", jump.UserKey.Private))
	u.reaches(u.server)
	require.Zero(t, u.server.Connections())
}

func TestAByteOrderMarkIsNamed(t *testing.T) {
	u := newUser(t)
	for _, path := range []string{os.Getenv("PATH"), pathWithoutSSH(t)} {
		t.Setenv("PATH", path)
		for _, text := range []string{"\ufeffHost a\nPort 1", "\xff\xfeH\x00o\x00s\x00t\x00 \x00a\x00"} {
			u.write("config", text)
			_ = u.fails(u.path("config"), "byte order mark")
		}
	}
}

func TestKnownHostsMayHaveASpaceInItsPath(t *testing.T) {
	u := newUser(t)
	u.write("my hosts", u.read("known_hosts"))
	u.write("known_hosts", "")
	u.sshConfig(`UserKnownHostsFile ~/.ssh/absent "~/.ssh/my hosts"`)
	u.reaches(u.server)
}

func TestAJumpHostGetsTheBlocksUserOnlyIfTheFileNamesNone(t *testing.T) {
	u := newUser(t)
	u.config.User, u.config.JumpHost = "nobody", "bastion"
	u.target.Port = 1
	bastion := fmt.Sprintf("Host bastion\nHostName 127.0.0.1\nPort %d\n", u.server.Port)
	u.sshConfig("%s", bastion)
	require.ErrorIs(t, u.fails("bastion (nobody@"), ssh.ErrRefused)
	u.sshConfig("%sUser root", bastion)
	_ = u.fails("could not forward the connection to 127.0.0.1:1")
}

func TestCertificateFile(t *testing.T) {
	u := newUser(t)
	authority, key := lab.NewKey(), lab.NewKey()
	u.write("ca", authority.Private)
	u.write("me.pub", key.Public)
	u.exec("ssh-keygen", "-q", "-s", "ca", "-I", "user", "-n", "root", "me.pub")
	server := startServer(t, "TrustedUserCAKeys "+u.write("ca.pub", authority.Public))
	u.write("known_hosts", server.KnownHost(server.HostKey))
	u.config.PrivateKey, u.target.Port = key.Private, server.Port
	require.ErrorIs(t, u.fails(), ssh.ErrRefused)
	u.sshConfig("CertificateFile ~/.ssh/me-cert.pub")
	u.reaches(server)
}

func TestAHostWhoseCertificateHasExpiredIsKnownByItsKey(t *testing.T) {
	u := newUser(t)
	authority, host := lab.NewKey(), lab.NewKey()
	u.write("ca", authority.Private)
	u.write("host.pub", host.Public)
	u.exec("ssh-keygen", "-q", "-s", "ca", "-I", "host", "-n", "127.0.0.1", "-V", "-2d:-1d", "-h", "host.pub")
	server := startServer(t, "HostKey "+u.write("host", host.Private), "HostCertificate "+u.path("host-cert.pub"))
	u.config.PrivateKey, u.target.Port = server.UserKey.Private, server.Port
	trusted := "@cert-authority " + server.KnownHost(authority)
	u.write("known_hosts", trusted)
	_ = u.fails(host.Fingerprint, "is not known", "certificate", "expired")
	u.write("known_hosts", trusted+server.KnownHost(host))
	u.reaches(server)
	u.write("known_hosts", trusted+server.KnownHost(host)+"@revoked * "+authority.Public)
	_ = u.fails("revoked")
}

func TestLearnReplacesKnownHostsBehindItsLink(t *testing.T) {
	u := newUser(t)
	other := "other " + strings.TrimSpace(lab.NewKey().Public) + "\n"
	require.NoError(t, os.Remove(u.path("known_hosts")))
	require.NoError(t, os.Symlink(u.write("dotfile", u.server.KnownHost(lab.NewKey())+other), u.path("known_hosts")))
	_, err := ssh.NewPool(u.config).Learn(t.Context(), u.target)
	require.NoError(t, err)
	require.Equal(t, other+u.server.KnownHost(u.server.HostKey), u.read("dotfile"))
}

// pathWithoutSSH has all other programs, which the lab needs to answer a connection.
func pathWithoutSSH(t *testing.T) string {
	dir := t.TempDir()
	programs, err := filepath.Glob("/usr/*bin/*")
	require.NoError(t, err)
	for _, program := range programs {
		_ = os.Symlink(program, filepath.Join(dir, filepath.Base(program))) // a name may be in both folders
	}
	require.NoError(t, os.Remove(filepath.Join(dir, "ssh")))
	return dir
}
