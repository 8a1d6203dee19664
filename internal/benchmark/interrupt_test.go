package benchmark

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const mostAfterCtrlC = 5 * time.Second

// stage is an apply's server. Ctrl-C comes once the apply is busy, and silence makes the server stop answering.
type stage struct {
	busy    func() bool
	silence func()
}

// BenchmarkCtrlC times the CLI from the signal to its exit, with a server that answers and with one that has just fallen silent.
func BenchmarkCtrlC(b *testing.B) {
	cliConfig := newRunner(b).cliConfig
	for _, c := range []struct {
		name, saved string
		prepare     func(*runner, *lab.Workspace) stage
	}{
		{"nodes", "ironic_node.n[9]", afterRequests(`"provide"`, 10)},
		{"deployments", "ironic_deployment.d[9]", afterRequests(`"target":"active"`, 10)},
		{"role", "ironic_cluster_role.metal[0]", afterRequests(`"target":"active"`, 10)},
		{"role-ending", "ironic_cluster_role.metal[0]", atTheLastMarker},
		{"hosts", "ironic_cluster_role.hosts[0]", inAScript},
		{"upload", "ironic_libvirt_pool.p[0]", inAnUpload},
		{"domain", "ironic_libvirt_domain.d[0]", awaitingALease},
	} {
		for _, server := range []string{"answers", "silent"} {
			b.Run(c.name+"/"+server, func(b *testing.B) {
				r := &runner{B: b, cliConfig: cliConfig}
				workspace := r.workspace("interrupt.tf", "TF_VAR_case="+c.name)
				on := c.prepare(r, &workspace)
				if server == "answers" {
					on.silence = func() {}
				}
				took := r.interrupt(workspace, on)
				state, err := workspace.Command(b.Context(), "state", "list").Output()
				require.NoError(b, err)
				require.Contains(b, string(state), c.saved)
				b.ReportMetric(float64(took), "ns/op")
				require.LessOrEqual(b, took, mostAfterCtrlC)
			})
		}
	}
}

func (r *runner) interrupt(workspace lab.Workspace, on stage) time.Duration {
	var out bytes.Buffer
	apply := workspace.Command(r.Context(), "apply", "-auto-approve", "-no-color")
	apply.Stdout, apply.Stderr = &out, &out
	require.NoError(r, apply.Start())
	require.Eventually(r, on.busy, 3*time.Minute, 50*time.Millisecond)
	on.silence()
	began := time.Now()
	require.NoError(r, syscall.Kill(-apply.Process.Pid, syscall.SIGINT))
	_ = apply.Wait()
	took := time.Since(began)
	require.Contains(r, out.String(), "Interrupt received")
	return took
}

func (r *runner) proxiedIronic(workspace *lab.Workspace) (_ *lab.Proxy, silence func()) {
	ironic, err := lab.StartIronic(r.Context(), lab.IronicOptions{})
	require.NoError(r, err)
	r.Cleanup(ironic.Close)
	proxy := lab.NewProxy(ironic.URL)
	proxy.Start()
	r.Cleanup(proxy.Close)
	workspace.Env = append(workspace.Env, "IRONIC_ENDPOINT="+proxy.URL)
	return proxy, func() { proxy.Hold("", lab.Always, func() { <-r.Context().Done() }) }
}

func afterRequests(pattern string, count int) func(*runner, *lab.Workspace) stage {
	return func(r *runner, workspace *lab.Workspace) stage {
		proxy, silence := r.proxiedIronic(workspace)
		return stage{func() bool { return len(proxy.Requests(pattern)) >= count }, silence}
	}
}

// atTheLastMarker is where a role marks its members as finished, which outlasts an interrupt.
func atTheLastMarker(r *runner, workspace *lab.Workspace) stage {
	const finished = `^PATCH .*"member":\{[^}]*"token":"[^"]*"\}`
	proxy, silence := r.proxiedIronic(workspace)
	proxy.Hold(finished, 1, func() { time.Sleep(time.Second) })
	proxy.Inject(finished, 1, lab.Drop) // so that one write has yet to come
	return stage{func() bool { return len(proxy.Requests(finished)) > 0 }, silence}
}

func (r *runner) relayedLibvirt(workspace *lab.Workspace) (_ *lab.Libvirt, silence func()) {
	libvirt, err := lab.StartLibvirt(r.Context())
	require.NoError(r, err)
	r.Cleanup(libvirt.Close)
	relay, err := libvirt.Relay(lab.LibvirtTCP)
	require.NoError(r, err)
	r.Cleanup(relay.Close)
	workspace.Env = append(workspace.Env, "LIBVIRT_DEFAULT_URI=qemu+tcp://"+relay.Address()+"/system")
	return libvirt, func() { relay.Silence(true) }
}

func exists(file string) func() bool {
	return func() bool { _, err := os.Stat(file); return err == nil }
}

func inAScript(r *runner, workspace *lab.Workspace) stage {
	libvirt, _ := r.relayedLibvirt(workspace)
	sshd, err := libvirt.StartSSHD(r.Context())
	require.NoError(r, err)
	r.Cleanup(sshd.Close)
	require.NoError(r, workspace.Write("key", sshd.UserKey.Private))
	require.NoError(r, workspace.Write("known_hosts", sshd.KnownHost(sshd.HostKey)))
	workspace.Env = append(workspace.Env, fmt.Sprint("TF_VAR_port=", sshd.Port))
	return stage{exists(filepath.Join(workspace.Dir, "begun")), func() { sshd.Silence(true) }}
}

func inAnUpload(r *runner, workspace *lab.Workspace) stage {
	libvirt, silence := r.relayedLibvirt(workspace)
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(1<<30))
		_, _ = w.Write(bytes.Repeat([]byte("an image"), 1<<20))
		<-request.Context().Done()
	}))
	r.Cleanup(images.Close)
	workspace.Env = append(workspace.Env, "TF_VAR_pool="+libvirt.Dir+"/p", "TF_VAR_image="+images.URL)
	return stage{exists(libvirt.Dir + "/p/v"), silence}
}

func awaitingALease(r *runner, workspace *lab.Workspace) stage {
	libvirt, silence := r.relayedLibvirt(workspace)
	return stage{func() bool {
		state, _ := libvirt.Virsh(r.Context(), "domstate", "d")
		return strings.Contains(state, "running")
	}, silence}
}
