package acceptance

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func (e *virtEnv) relay(port int) *lab.Relay {
	relay, err := e.libvirt.Relay(port)
	require.NoError(e, err)
	e.Cleanup(relay.Close)
	return relay
}

// sshd starts one on the hypervisor, and puts the key that it lets in into the workspace, as "key".
func (e *virtEnv) sshd() *lab.SSHD {
	server, err := e.libvirt.StartSSHD(e.Context())
	require.NoError(e, err)
	e.Cleanup(server.Close)
	require.NoError(e, e.Write("key", server.UserKey.Private))
	return server
}

func (e *virtEnv) contentOf(path string) string {
	e.Helper()
	text, err := os.ReadFile(path)
	require.NoError(e, err)
	return string(text)
}

func TestSSHConfigAliasOnAnotherPortHasItsHostKeyChecked(t *testing.T) {
	e := newHypervisor(t)
	server, former := e.sshd(), lab.NewKey()
	host, knownHosts := fmt.Sprintf("[127.0.0.1]:%d", server.Port), filepath.Join(e.Dir, ".ssh/known_hosts")
	e.Env = append(e.Env, "HOME="+e.Dir)
	require.NoError(t, os.Mkdir(filepath.Dir(knownHosts), 0o700))
	require.NoError(t, e.Write(".ssh/config", fmt.Sprintf("Host hv1\n HostName 127.0.0.1\n Port %d\n User root\n IdentityFile ~/key\n", server.Port)))
	const alias = `libvirt_uri = "qemu+ssh://hv1/system"`

	e.config(provider(alias), e.pool()).applyFails().says("hv1", host, server.HostKey.Fingerprint, "is not known", "accept-new")
	require.NoFileExists(t, knownHosts)

	require.NoError(t, e.Write(".ssh/known_hosts", server.KnownHost(former)))
	e.config(provider(alias, `ssh = { host_key_policy = "accept-new" }`), e.pool())
	e.applyFails().says(host, server.HostKey.Fingerprint, "has changed", former.Fingerprint, "ssh-keygen -R")
	require.Equal(t, server.KnownHost(former), e.contentOf(knownHosts))
	require.Empty(t, e.virsh("pool-list", "--all"))

	// Not the key that the server would show first.
	require.NoError(t, e.Write(".ssh/known_hosts", server.KnownHost(server.ECDSAHostKey)))
	e.config(provider(alias), e.pool()).converge()
	require.Equal(t, e.virsh("pool-uuid", "NAME"), e.id(thePool))
	e.destroyAll()
}

func TestSSHBlockLogsInOnceThroughAJumpHostAndRecordsNewKeys(t *testing.T) {
	e := newHypervisor(t)
	jump, hypervisor := e.sshd(), e.sshd()
	require.NoError(t, e.Write("jump_key", jump.UserKey.Private))
	require.NoError(t, e.Write("ssh_config", fmt.Sprintf("Host bastion\n HostName 127.0.0.1\n Port %d\n IdentityFile %s/jump_key\n", jump.Port, e.Dir)))
	config := func(key, policy string) *env {
		return e.config(provider(`libvirt_uri = "qemu+ssh://127.0.0.1/system"`, block("ssh =",
			`user = "root"`, fmt.Sprint("port = ", hypervisor.Port), `private_key = file("`+key+`")`, `jump_host = "bastion"`,
			`config_file = "ssh_config"`, `known_hosts_file = "known_hosts"`, `host_key_policy = "`+policy+`"`,
		)), e.pool(), e.volume("v", `count = 5`, `name = "v${count.index}"`, `size_gib = 1`))
	}
	e.Env = append(e.Env, "TF_LOG_PROVIDER=trace")

	config("jump_key", "accept-new").applyFails().says(hypervisor.Address(), "the login was refused", jump.UserKey.Fingerprint)
	require.Equal(t, jump.KnownHost(jump.HostKey)+hypervisor.KnownHost(hypervisor.HostKey), e.contentOf(e.Dir+"/known_hosts"))

	before := jump.Connections()
	secret := strings.Fields(strings.Split(hypervisor.UserKey.Private, "\n")[3])[0]
	config("key", "strict").apply().says("connecting with SSH").lacks(secret)
	require.NotContains(t, e.stateText(), secret)
	require.Equal(t, before+1, jump.Connections())
	require.Zero(t, hypervisor.Connections(), "the hypervisor was reached past the jump host")
	e.Env = append(e.Env, "TF_LOG_PROVIDER=off")
	e.destroyAll()
}

func TestEveryTransportAndTwoHypervisorsInOneConfiguration(t *testing.T) {
	e := newHypervisor(t)
	second := &virtEnv{e.env, ownLibvirt(t)}
	tcp, tls, server := e.relay(lab.LibvirtTCP), second.relay(lab.LibvirtTLS), second.sshd()
	require.NoError(t, e.Write("known_hosts", server.KnownHost(server.HostKey)))
	image := strings.Repeat(rand.Text(), 40_000)
	require.NoError(t, e.Write("image", image))

	overTCP := `uri = "qemu+tcp://` + tcp.Address() + `/system"`
	overTLS := `uri = "qemu+tls://` + tls.Address() + `/system?pkipath=` + second.libvirt.PKI + `"`
	overSSH := `uri = "qemu+ssh://root@` + server.Address() + `/system?keyfile=key&known_hosts=known_hosts"`
	const inSecond = "pool = ironic_libvirt_pool.second.name"
	e.config(
		e.pool(), e.volume("socket", source("image")), e.volume("tcp", source("image"), overTCP),
		strings.Replace(second.pool(overTLS), `"p"`, `"second"`, 1),
		e.volume("tls", source("image"), inSecond, overTLS), e.volume("ssh", source("image"), inSecond, overSSH),
	).converge()

	for name, on := range map[string]*virtEnv{"socket": e, "tcp": e, "tls": second, "ssh": second} {
		require.True(t, image == e.contentOf(on.inPool(name)), "the upload over %s differs", name)
	}
	require.NotEqual(t, e.virsh("pool-uuid", "NAME"), second.virsh("pool-uuid", "NAME"))
	e.destroyAll()
	require.Empty(t, second.virshEach("pool-list --all; secret-list"))
}

func TestLibvirtIsNotContactedUntilItIsNeeded(t *testing.T) {
	e := newHypervisor(t)
	hypervisor, fallback := e.relay(lab.LibvirtTCP), e.relay(lab.LibvirtTCP)
	e.Env = append(e.Env, "LIBVIRT_DEFAULT_URI=qemu+tcp://"+fallback.Address()+"/system")
	uri := `"qemu+tcp://` + hypervisor.Address() + `/system"`

	e.config(provider("libvirt_uri = "+uri), e.pool()).plan().says("1 to add")
	// The same apply makes the hypervisor, so that its URI is unknown in the plan.
	e.config(block(`resource "terraform_data" "hv"`, "input = "+uri), provider("libvirt_uri = terraform_data.hv.output"), e.pool()).plan().says("2 to add")
	require.Zero(t, hypervisor.Connections())

	e.apply("saved")
	require.Positive(t, hypervisor.Connections())
	e.destroyAll()
	require.Zero(t, fallback.Connections(), "an unknown libvirt_uri fell back to LIBVIRT_DEFAULT_URI")
}

func TestADeadLinkIsAnErrorAndDropsNothingFromState(t *testing.T) {
	e := newHypervisor(t)
	relay := e.relay(lab.LibvirtTCP)
	uri := "qemu+tcp://" + relay.Address() + "/system"
	e.config(provider(`libvirt_uri = "`+uri+`"`), e.pool()).apply()
	id := e.virsh("pool-uuid", "NAME")

	relay.Silence(true)
	e.applyFails().says("Pool NAME", uri, "no answer for 20s")
	relay.Close()
	e.applyFails("-destroy").says("Pool NAME", uri, "connection refused")
	require.Equal(t, id, e.id(thePool))

	// Another way to the same hypervisor finds the same pool.
	e.config(e.pool()).apply().says("0 added, 0 changed, 0 destroyed")
	e.destroyAll()
}

func TestAnApplyWithNoHypervisorSaysWhereToNameOne(t *testing.T) {
	e := newVirtEnv(t)
	e.Env = append(e.Env, "LIBVIRT_DEFAULT_URI=")
	e.config(e.pool()).applyFails().says("does not know where libvirt is", "libvirt_uri", "LIBVIRT_DEFAULT_URI")
}
