package ssh_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

func TestAKnownHostIsFoundHoweverItIsRecorded(t *testing.T) {
	u := newUser(t)
	s := u.server
	for _, text := range []string{
		s.KnownHost(s.ECDSAHostKey),
		s.KnownHost(lab.NewKey()) + s.KnownHost(s.HostKey),
		"# mine\r\n\r\n" + strings.ReplaceAll(s.KnownHost(s.HostKey), "\n", "\r\n"),
		"127.0.0.1 " + s.ECDSAHostKey.Public,
		"half a line\n" + s.KnownHost(s.HostKey),
	} {
		u.write("known_hosts", text)
		u.reaches(s)
	}
	u.write("known_hosts", s.KnownHost(s.HostKey))
	u.exec("ssh-keygen", "-H", "-f", "known_hosts")
	require.NotContains(t, u.read("known_hosts"), "127.0.0.1")
	u.reaches(s)
}

func TestAnUnknownHostIsRefused(t *testing.T) {
	u := newUser(t)
	require.NoError(t, os.Remove(u.path("known_hosts")))
	err := u.fails("[127.0.0.1]:", u.server.HostKey.Fingerprint, "is not known", "accept-new")
	require.ErrorAs(t, err, new(*ssh.HostKeyError))
	require.NoFileExists(t, u.path("known_hosts"))

	u.sshConfig("StrictHostKeyChecking no")
	u.config.HostKeyPolicy = ssh.Strict
	_ = u.fails("is not known")
}

func TestAcceptNewRecordsAKeyOnce(t *testing.T) {
	u := newUser(t)
	unended := "@cert-authority * " + lab.NewKey().Public
	u.config.KnownHostsFile, u.config.HostKeyPolicy = u.write("own", unended), ssh.AcceptNew
	u.reaches(u.server)
	u.reaches(u.server)
	require.Equal(t, unended+"\n"+u.server.KnownHost(u.server.HostKey), u.read("own"))
}

func TestAChangedOrRevokedKeyIsAlwaysRefused(t *testing.T) {
	u := newUser(t)
	old := lab.NewKey()
	u.write("known_hosts", u.server.KnownHost(old))
	for _, u.config.HostKeyPolicy = range []string{ssh.Strict, ssh.AcceptNew} {
		_ = u.fails("has changed", "line 1 of "+u.path("known_hosts"), old.Fingerprint, u.server.HostKey.Fingerprint, "ssh-keygen -R")
	}
	require.Equal(t, u.server.KnownHost(old), u.read("known_hosts"))

	u.exec("ssh-keygen", "-q", "-t", "ecdsa", "-b", "384", "-N", "", "-f", "other_type")
	u.write("known_hosts", u.server.KnownHost(lab.Key{Public: u.read("other_type.pub")}))
	_ = u.fails("has changed")

	u.write("known_hosts", "@revoked * "+u.server.HostKey.Public)
	_ = u.fails("revoked", u.server.HostKey.Fingerprint)
}
