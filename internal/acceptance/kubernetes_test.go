package acceptance

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// siteEnv is a workspace whose CLI runs on one network with its hosts.
type siteEnv struct {
	*virtEnv
	key lab.Key
}

func newSiteEnv(t *testing.T) *siteEnv {
	e := &siteEnv{newHypervisor(t), lab.NewKey()}
	require.NoError(t, e.libvirt.StartHostNetwork(t.Context()))
	require.NoError(t, e.Write("key", e.key.Private))
	e.CLI = e.inside(e.CLI)
	return e
}

func (e *siteEnv) path(program string) string {
	path, err := exec.LookPath(program)
	require.NoError(e, err, "make test-all installs it")
	return path
}

func (e *siteEnv) inside(program string) string {
	wrapper, err := e.libvirt.Inside(e.Context(), e.path(program))
	require.NoError(e, err)
	return wrapper
}

func (e *siteEnv) startHost(options lab.HostOptions) *lab.Host {
	options.UserKey = e.key
	host, err := e.libvirt.StartHost(e.Context(), options)
	require.NoError(e, err)
	e.Cleanup(host.Kill)
	return host
}

func (*siteEnv) provider() string {
	return provider(`ssh = { private_key = file("key"), known_hosts_file = "known_hosts", host_key_policy = "accept-new" }`)
}

// kubernetes is the module's cluster, and its operator's kubectl.
type kubernetes struct {
	*siteEnv
	hosts   map[string]*lab.Host
	kubectl string
}

const (
	kubernetesHowTo    = "../../templates/guides/how-to-run-kubernetes.md"
	kubernetesEndpoint = "api.kubernetes.test"
	// encodedPEM is how a key begins in base64.
	encodedPEM = "LS0tLS1CRUdJT"
)

// step puts one of the how-to's partial configurations over its first, whole one. A later step takes the place of an earlier one's arguments.
func (k *kubernetes) step(index int) *kubernetes {
	require.NoError(k, k.Write(fmt.Sprintf("step%d_override.tf", index), codeBlocks(k.T, kubernetesHowTo, "hcl")[index]))
	return k
}

// startHosts starts the hosts that are new, and points the endpoint at the control plane.
func (k *kubernetes) startHosts(control, workers map[string]string) {
	var programs []string
	for _, name := range []string{"kubectl", "etcd", "etcdctl", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		programs = append(programs, k.path(name))
	}
	for _, members := range []map[string]string{control, workers} {
		for name, address := range members {
			if k.hosts[name] == nil {
				k.hosts[name] = k.startHost(lab.HostOptions{Address: address, Programs: programs})
			}
		}
	}
	require.NoError(k, k.libvirt.Name(kubernetesEndpoint, slices.Sorted(maps.Values(control))...))
}

// followsHowTo writes the how-to's configuration, with the lab's endpoint, user and key.
func (k *kubernetes) followsHowTo() {
	checkout, _ := filepath.Abs("../..")
	page := regexp.MustCompile(`git::\S+\.git/`).ReplaceAllLiteralString(codeBlocks(k.T, kubernetesHowTo, "terraform")[0], checkout)
	require.NoError(k, k.Write("main.tf", strings.NewReplacer("api.k8s.example.org", kubernetesEndpoint, `"ubuntu"`, strconv.Quote(lab.HostUser)).Replace(page)))
	require.NoError(k, k.Write("lab_override.tf", k.provider()))
	k.run(0, "get")
}

// shows checks that the CLI has printed each line of one of the how-to's quotations.
func (k *kubernetes) shows(index int, out output) output {
	k.Helper()
	for line := range strings.Lines(codeBlocks(k.T, kubernetesHowTo, "text")[index]) {
		out.says(flat(line))
	}
	return out
}

func (k *kubernetes) try(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, k.kubectl, append([]string{"--kubeconfig=kubeconfig", "--cache-dir=cache", "--request-timeout=20s"}, args...)...)
	cmd.Dir = k.Dir
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (k *kubernetes) get(what, field string) []string {
	k.Helper()
	out, err := k.try(k.Context(), "get", what, "--output=jsonpath={.items[*]."+field+"}")
	require.NoError(k, err, out)
	return strings.Fields(out)
}

// writer is a client that keeps creating ConfigMaps.
type writer struct {
	mu           sync.Mutex
	acknowledged []string
	// outages are the writes that no member has taken.
	outages []string
}

// keepWriting tries each write on one member after another, as a load balancer would.
func (k *kubernetes) keepWriting(addresses ...string) (w *writer, stop func()) {
	w = &writer{}
	ctx, cancel := context.WithCancel(k.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for n := 0; ctx.Err() == nil; time.Sleep(time.Second) {
			var refusals []string
			taken := slices.ContainsFunc(addresses, func(string) bool {
				n++
				out, err := k.try(ctx, "--server=https://"+addresses[n%len(addresses)]+":6443", "create", "configmap", fmt.Sprint("write-", n))
				refusals = append(refusals, out)
				return err == nil
			})
			w.mu.Lock()
			if taken {
				w.acknowledged = append(w.acknowledged, fmt.Sprint("write-", n))
			} else if ctx.Err() == nil {
				w.outages = append(w.outages, strings.Join(refusals, "\n"))
			}
			w.mu.Unlock()
		}
	})
	stop = func() { cancel(); running.Wait() }
	k.Cleanup(stop)
	return w, stop
}

func (w *writer) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.acknowledged)
}

func TestKubernetesRollsAChangeAndReplacesItsFirstMember(t *testing.T) {
	k := &kubernetes{siteEnv: newSiteEnv(t), hosts: map[string]*lab.Host{}}
	k.kubectl, k.patience = k.inside("kubectl"), 15*time.Minute
	k.followsHowTo()
	control := map[string]string{"control-1": "192.0.2.11", "control-2": "192.0.2.12", "control-3": "192.0.2.13"}
	workers := map[string]string{"worker-1": "192.0.2.21", "worker-2": "192.0.2.22"}

	k.startHosts(control, workers)
	k.shows(0, k.converge()).lacks(encodedPEM)
	require.NoError(t, k.Write("kubeconfig", k.output("kubeconfig").(string)))
	require.Equal(t, []string{"worker-1", "worker-2"}, k.get("nodes", "metadata.name"))
	requesters := k.get("certificatesigningrequests", "spec.username")
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(requesters))), 2, "each worker has a token of its own")
	require.Contains(t, requesters[0], "system:bootstrap:")
	require.NotContains(t, k.stateText(), "PRIVATE KEY")

	// A second cluster that is given one of these machines by mistake leaves it alone, also when it is destroyed.
	mistaken := k.another()
	mistaken.inModule("kubernetes", "cluster_name=other", "endpoint=other.test", `control={ one = "192.0.2.12" }`, `ssh={ user = "operator" }`)
	require.NoError(t, mistaken.Write("provider.tf", k.provider()))
	require.NoError(t, mistaken.Write("key", k.key.Private))
	mistaken.applyFails().says("belongs to another cluster")
	mistaken.apply("-destroy")
	k.planIsEmpty()

	client, stop := k.keepWriting("192.0.2.11", "192.0.2.12", "192.0.2.13", "192.0.2.14")
	whileWriting := func(run func()) {
		before := client.count()
		run()
		require.Greater(t, client.count(), before, "no write got through")
	}

	whileWriting(func() {
		k.shows(1, k.step(0).converge()).says(`"2: change worker-2"`).harmless()
	})
	require.Equal(t, []string{"blue", "blue"}, k.get("nodes", "metadata.labels.tier"))
	for _, address := range control {
		out, _ := k.libvirt.Command(t.Context(), k.path("kubectl"), "--kubeconfig=/dev/null", "--server=https://"+address+":6443",
			"--insecure-skip-tls-verify", "--username=nobody", "--password=none", "get", "--raw=/readyz").CombinedOutput()
		require.Contains(t, string(out), "You must be logged in", "%s lets in a stranger, so it runs without its new argument", address)
	}

	// With no kubelet, only a Pod that has no grace period can finish leaving.
	out, err := k.try(t.Context(), "run", "web", "--image=web", `--overrides={"spec": {"nodeName": "worker-1", "terminationGracePeriodSeconds": 0},
		"metadata": {"ownerReferences": [{"apiVersion": "example.com/v1", "kind": "Site", "name": "web", "uid": "1", "controller": true}]}}`)
	require.NoError(t, err, out)
	require.Equal(t, []string{"worker-1"}, k.get("pods", "spec.nodeName"))
	k.step(1).converge().says(`"1: drain worker-1"`)
	require.Equal(t, []string{"true"}, k.get("nodes", "spec.unschedulable"))
	require.Empty(t, k.get("pods", "spec.nodeName"))
	require.NoError(t, os.Remove(filepath.Join(k.Dir, "step1_override.tf")))
	k.converge().says(`"1: undrain worker-1"`)
	require.Empty(t, k.get("nodes", "spec.unschedulable"))

	whileWriting(func() {
		k.hosts["control-1"].Kill()
		delete(control, "control-1")
		control["control-4"], workers["worker-3"] = "192.0.2.14", "192.0.2.23"
		k.startHosts(control, workers)
		k.step(2).converge().says("removes unreachable members", `: remove control-1"`, `: add control-4"`)
	})
	require.Equal(t, []string{"worker-1", "worker-2", "worker-3"}, k.get("nodes", "metadata.name"))
	stop()
	require.Empty(t, client.outages)
	k.run(1, "plan", "-destroy").says("deletion_protection")
	k.step(3).apply()
	t.Logf("%d writes were acknowledged", client.count())

	// Two members are a majority only if etcd has dropped the first, and has given the new one a vote.
	k.hosts["control-2"].Kill()
	require.NoError(t, k.libvirt.Name(kubernetesEndpoint, control["control-4"]))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		out, err := k.try(k.Context(), "get", "configmaps", "--output=jsonpath={.items[*].metadata.name}")
		require.NoError(t, err, out)
		require.Subset(t, strings.Fields(out), client.acknowledged)
		out, err = k.try(k.Context(), "label", "--overwrite", "node", "worker-1", "written=last")
		require.NoError(t, err, out)
	}, 3*time.Minute, time.Second)
	k.destroy()
}

func TestBecomeRunsScriptsAsRoot(t *testing.T) {
	e := newSiteEnv(t)
	e.path("sudo")
	e.startHost(lab.HostOptions{Address: "192.0.2.11", Sudo: true})
	e.startHost(lab.HostOptions{Address: "192.0.2.12"})
	configure := func(address string, become bool) *env {
		return e.config(e.provider(), role(fmt.Sprintf(`instances = { a = { address = %q } }`, address), fmt.Sprintf(`ssh = { user = %q, become = %t }`, lab.HostUser, become),
			`variables = { WORDS = "it's $(text)" }`, `bootstrap = "printf %s \"$(id -un) $WORDS\" >$OUTPUT_DIR/user"`, `setup = "cat $INPUT_DIR/user"`))
	}
	configure("192.0.2.12", true).applyFails().says("sudo", "password is required")
	e.destroy()

	configure("192.0.2.11", true).converge()
	require.Equal(t, lab.Object{"user": "root it's $(text)"}, e.outputs())
	e.destroy()

	configure("192.0.2.11", false).converge()
	require.Equal(t, lab.Object{"user": lab.HostUser + " it's $(text)"}, e.outputs())
}
