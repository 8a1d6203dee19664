package libvirt_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

// hypervisor is a libvirtd with every way to it.
type hypervisor struct {
	*lab.Libvirt
	timeout time.Duration
}

func TestConnections(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	daemon, err := lab.StartLibvirt(t.Context())
	require.NoError(t, err)
	t.Cleanup(daemon.Close)
	_, err = daemon.Virsh(t.Context(), "pool-create-as", "files", "dir", "--target", daemon.Dir+"/files", "--build")
	require.NoError(t, err)

	h, impatient := hypervisor{Libvirt: daemon}, hypervisor{daemon, 2 * time.Second}
	for name, test := range map[string]func(*testing.T){
		"every transport carries a stream":   h.streams,
		"no upload hangs at its end":         h.manyUploads,
		"a refusal says why":                 h.refusals,
		"a cancelled call disturbs no other": h.cancellation,
		"a dead link ends and is replaced":   impatient.deadLinks,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (h hypervisor) host(t *testing.T, text string) *libvirt.Host {
	uri, err := libvirt.ParseURI(text)
	require.NoError(t, err)
	logins := ssh.NewPool(ssh.Config{ConfigFile: "none", Timeout: h.timeout})
	return (&libvirt.Pool{SSH: logins, Timeout: h.timeout}).Host(uri)
}

func (h hypervisor) relay(t *testing.T, port int) *lab.Relay {
	relay, err := h.Relay(port)
	require.NoError(t, err)
	t.Cleanup(relay.Close)
	return relay
}

func (h hypervisor) overTCP(t *testing.T) (*lab.Relay, string) {
	relay := h.relay(t, lab.LibvirtTCP)
	return relay, "qemu+tcp://" + relay.Address() + "/system"
}

func (h hypervisor) overTLS(t *testing.T) (*lab.Relay, string) {
	relay := h.relay(t, lab.LibvirtTLS)
	return relay, "qemu://" + relay.Address() + "/system?pkipath=" + h.PKI
}

func (h hypervisor) overSSH(t *testing.T, config ...string) (*lab.Relay, string) {
	server, err := h.StartSSHD(t.Context(), config...)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	dir, err := os.MkdirTemp(h.Dir, "client")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(dir+"/key", []byte(server.UserKey.Private), 0o600))
	return server.Relay, fmt.Sprintf("qemu+ssh://root@%s/system?keyfile=%s/key&known_hosts=%[2]s/hosts&known_hosts_verify=auto", server.Address(), dir)
}

func ping(client *golibvirt.Libvirt) error {
	_, err := client.ConnectGetLibVersion()
	return err
}

func upload(name string, content io.Reader) func(*golibvirt.Libvirt) error {
	return func(client *golibvirt.Libvirt) error {
		pool, err := client.StoragePoolLookupByName("files")
		if err != nil {
			return err
		}
		volume, err := client.StorageVolCreateXML(pool, "<volume><name>"+name+"</name><capacity>0</capacity></volume>", 0)
		if err != nil {
			return err
		}
		return client.StorageVolUpload(volume, content, 0, 0, 0)
	}
}

func (h hypervisor) streams(t *testing.T) {
	_, tcp := h.overTCP(t)
	_, tls := h.overTLS(t)
	_, forwarded := h.overSSH(t, "MaxSessions 0")
	_, commandsOnly := h.overSSH(t, "DisableForwarding yes")
	oddSocket := filepath.Join(h.Dir, "it's a $socket")
	require.NoError(t, os.Symlink(h.Socket, oddSocket))

	content := bytes.Repeat([]byte(rand.Text()), 200_000)
	for i, uri := range []string{h.URI, tcp, tls, forwarded, commandsOnly, commandsOnly + "&socket=" + oddSocket} {
		name := fmt.Sprint("stream", i)
		require.NoError(t, h.host(t, uri).Stream(t.Context(), upload(name, bytes.NewReader(content))), uri)
		stored, err := os.ReadFile(filepath.Clean(h.Dir + "/files/" + name))
		require.NoError(t, err)
		require.True(t, bytes.Equal(content, stored), uri)
	}
}

// An upload ends with a download, whose data overtakes its reply only now and then.
func (h hypervisor) manyUploads(t *testing.T) {
	host, content := h.host(t, h.URI), bytes.Repeat([]byte(rand.Text()), 1000)
	var group sync.WaitGroup
	for i := range 8 {
		volume := libvirt.Volume{Pool: "files", Name: fmt.Sprint("small", i)}
		require.NoError(t, host.Stream(t.Context(), upload(volume.Name, bytes.NewReader(nil))))
		group.Go(func() {
			for range 40 {
				if !assert.NoError(t, host.Upload(t.Context(), volume, bytes.NewReader(content), false)) {
					return
				}
			}
		})
	}
	group.Wait()
}

func (h hypervisor) refusals(t *testing.T) {
	_, tcp := h.overTCP(t)
	sshd, overSSH := h.overSSH(t)
	tls := "qemu+tls://" + h.relay(t, lab.LibvirtTLS).Address() + "/system?pkipath="
	stranger, distrustful := h.Dir+"/stranger", h.Dir+"/distrustful"
	require.NoError(t, lab.WritePKI(stranger))
	require.NoError(t, os.CopyFS(distrustful, os.DirFS(h.PKI)))
	require.NoError(t, os.Rename(stranger+"/cacert.pem", distrustful+"/cacert.pem"))

	for uri, cause := range map[string]string{
		"qemu:///system?socket=" + h.Dir + "/absent": "Check that libvirtd or virtqemud runs",
		"qemu+tcp://" + sshd.Address() + "/system":   "is not libvirt",
		tcp + "?name=qemu:///other":                  "the daemon refused the connection",
		tls + h.Dir:                                  "clientcert.pem: no such file",
		tls + distrustful:                            "unknown authority",
		tls + stranger + "&no_verify=1":              "did not accept clientcert.pem",
		overSSH + "&socket=/absent":                  "there is no socket /absent",
		overSSH + "&netcat=absent-nc":                "absent-nc: not found",
	} {
		host := h.host(t, uri)
		err := host.Do(t.Context(), ping)
		assert.ErrorAs(t, err, new(*libvirt.LinkError))
		assert.ErrorContains(t, err, host.URI())
		assert.ErrorContains(t, err, cause)
	}
	require.NoError(t, h.host(t, tls+distrustful+"&no_verify=1").Do(t.Context(), ping))
}

func (h hypervisor) cancellation(t *testing.T) {
	relay, uri := h.overTCP(t)
	host := h.host(t, uri)
	require.Zero(t, relay.Connections())
	err := host.Do(t.Context(), func(client *golibvirt.Libvirt) error {
		_, err := client.DomainLookupByName("absent")
		return err
	})
	require.True(t, golibvirt.IsNotFound(err))
	require.NoError(t, host.Do(t.Context(), ping))
	require.Equal(t, 1, relay.Connections())

	require.NoError(t, host.Do(t.Context(), func(other *golibvirt.Libvirt) error {
		ctx, cancel := context.WithCancel(t.Context())
		err := host.Do(ctx, func(client *golibvirt.Libvirt) error {
			relay.Silence(true)
			cancel()
			return ping(client)
		})
		assert.ErrorIs(t, err, context.Canceled)
		relay.Silence(false)
		return ping(other)
	}))
}

// zeros never ends, and calls begun at every read.
type zeros struct{ begun func() }

func (z zeros) Read(buffer []byte) (int, error) {
	z.begun()
	clear(buffer)
	return len(buffer), nil
}

func (h hypervisor) deadLinks(t *testing.T) {
	var all sync.WaitGroup
	defer all.Wait()
	for name, over := range map[string]func(*testing.T) (*lab.Relay, string){
		"tcp": h.overTCP, "tls": h.overTLS, "ssh": func(t *testing.T) (*lab.Relay, string) { return h.overSSH(t) },
	} {
		relay, uri := over(t)
		host := h.host(t, uri)
		isLost := func(err error, cause string) {
			assert.ErrorContains(t, err, host.URI())
			assert.ErrorContains(t, err, cause)
			assert.False(t, errors.Is(err, context.DeadlineExceeded), "%v is not the caller's deadline", err)
		}
		all.Go(func() {
			assert.NoError(t, host.Do(t.Context(), func(client *golibvirt.Libvirt) error {
				time.Sleep(h.timeout * 3 / 2)
				return ping(client)
			}), "slow work is not a dead link")

			relay.Silence(true)
			isLost(host.Do(t.Context(), ping), "no answer for 2s")
			isLost(host.Do(t.Context(), ping), "no answer for 2s")
			relay.Silence(false)
			isLost(host.Stream(t.Context(), upload("cut-"+name, zeros{sync.OnceFunc(relay.Cut)})), "the connection was lost")
			assert.NoError(t, host.Do(t.Context(), ping))
		})
	}
}
