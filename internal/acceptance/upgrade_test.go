package acceptance

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// Each test applies with the first release, and goes on with the present provider.

// fullMachine is a node, its allocation and its deployment, with all that has a marker or a digest.
func fullMachine(extra string) []string {
	return []string{
		provider(`owner_id = "prod"`),
		node(inClass, `extra = { `+extra+` }`, `max_attempts = 1`, `ports = [{ address = "MAC:01" }]`, `traits = ["CUSTOM_A"]`,
			`properties = { root_device = { serial = "s1" } }`, `driver_secrets = { ipmi_password = "test-password" }`),
		allocation(`name = "NAME"`, candidate),
		deployment(onAllocation, `max_attempts = 1`, `user_data = "#cloud-config\r\nhostname: one\r\n"`, `metadata = { role = "web" }`),
	}
}

func TestUpgradeOfAMachine(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		extra, killAt string
		// cleans and deploys count the attempts of both providers.
		cleans, deploys int
	}{
		"finished":          {cleans: 1, deploys: 1},
		"failed_clean":      {extra: "sim_clean_fail = 1", cleans: 2, deploys: 1},
		"failed_deploy":     {extra: "sim_deploy_fail = 1", cleans: 1, deploys: 2},
		"killed_clean":      {extra: "sim_clean_wait = 2", killAt: `"provide"`, cleans: 1, deploys: 1},
		"killed_allocation": {killAt: `^POST /v1/allocations`, cleans: 1, deploys: 1},
		"killed_deploy":     {extra: "sim_deploy_wait = 2", killAt: `"target":"active"`, cleans: 1, deploys: 1},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.config(fullMachine(tc.extra)...)
			e.withFirstRelease(func() {
				switch {
				case name == "killed_allocation":
					e.apply("-target=ironic_node.n") // or the kill would cost the state of the finished node too
					e.breakAt(tc.killAt, running.kill)
				case tc.killAt != "":
					e.breakAt(tc.killAt, running.kill)
				case name == "finished":
					e.apply()
				default:
					e.applyFails().says("injected")
				}
			})
			before := e.live()
			if before["allocation_uuid"] == nil {
				e.recordMetal("machine", "nodes/NAME")
			} else {
				e.recordMetal("machine", "nodes/NAME", "allocations/NAME")
			}

			if name == "finished" {
				e.planIsEmpty().harmless()
			} else {
				e.converge()
			}
			e.has("uuid", before["uuid"], state, "active", cleans, tc.cleans, deploys, tc.deploys)
			if before["allocation_uuid"] != nil {
				e.has("allocation_uuid", before["allocation_uuid"])
			}
			e.destroy()
			e.isGone()
		})
	}
}

func TestUpgradeOfAMetalRole(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"finished", "failed", "killed"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.rack(2)
			e.config(provider(`owner_id = "prod"`), role(`size = 2`, `serial = 1`, pool(`user_data = "#cloud-config\n"`)))
			e.withFirstRelease(func() {
				switch name {
				case "finished":
					e.apply()
				case "failed":
					e.proxy.InjectAfter(`"target":"active"`, 1, 1, lab.IronicError(http.StatusBadRequest, "not today"))
					e.applyFails().says("not today")
				case "killed":
					e.breakAt(`"target":"active"`, running.kill)
				}
			})
			e.recordMetal("metal_role", "nodes/NAME-1", "nodes/NAME-2")

			if name == "finished" {
				e.planIsEmpty().harmless()
			} else {
				e.converge()
			}
			require.Equal(t, map[string]any{"web-01": "ready", "web-02": "ready"}, e.members("status"))
			for i := 1; i <= 2; i++ {
				e.node(i).has(state, "active", cleans, 1, deploys, 1)
			}
			e.destroy()
			for i := 1; i <= 2; i++ {
				e.node(i).has(state, "available", "instance_uuid", nil)
			}
		})
	}
}

func TestUpgradeOfARoleOfHosts(t *testing.T) {
	t.Parallel()
	// The scripts name no folder of the test, whose path would enter the recorded digests.
	const scripts = `
		setup = "cd; echo setup $MEMBER_NAME >>NAME.log; if [ $MEMBER_NAME = b ] && [ -e NAME.fault ]; then . ./NAME.fault; fi"
		teardown = "cd; echo teardown $MEMBER_NAME >>NAME.log"
		environment = { V = 1 }
		serial = 1`
	for name, fault := range map[string]string{"finished": "", "failed": "exit 3", "killed": "touch NAME.waiting; sleep 600 & wait"} {
		t.Run(name, func(t *testing.T) {
			e := newSSHEnv(t)
			inHome := func(suffix string) string { return filepath.Join(e.libvirt.Dir, "home", e.name+suffix) }
			require.NoError(t, os.WriteFile(inHome(".fault"), []byte(e.expand(fault)), 0o600))
			e.onHosts("ab", scripts)
			e.withFirstRelease(func() {
				apply := e.start("apply", "-auto-approve")
				switch name {
				case "finished":
					apply.exits(0)
				case "failed":
					apply.exits(1).says("setup failed")
				case "killed":
					require.Eventually(t, func() bool {
						_, err := os.Stat(inHome(".waiting"))
						return err == nil
					}, 2*time.Minute, 100*time.Millisecond)
					apply.kill()
				}
			})
			e.recordVirt("host_role")
			require.NoError(t, os.Remove(inHome(".fault")))

			setups := []string{"setup a", "setup b"}
			if name == "finished" {
				e.planIsEmpty()
			} else {
				e.converge()
				setups = append(setups, "setup b")
			}
			e.destroy()
			log, err := os.ReadFile(inHome(".log"))
			require.NoError(t, err)
			require.ElementsMatch(t, append(setups, "teardown a", "teardown b"), strings.Split(strings.TrimSpace(string(log)), "\n"))
		})
	}
}

func TestUpgradeOfAGuest(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"finished", "failed", "killed"} {
		t.Run(name, func(t *testing.T) {
			e := newHypervisor(t)
			// The guest has nothing to boot, so a wait for its lease never ends.
			configure := func(lines ...string) *env {
				return e.config(e.pool(), e.volume("base", "size_gib = 1"), e.volume("disk", overlaysIt), e.network(),
					e.domain(append(lines, noPatience, onTheDisk, `cloud_init = { user_data = "#cloud-config\n" }`)...))
			}
			e.withFirstRelease(func() {
				switch name {
				case "finished":
					configure(card(reserveIt)).apply()
				case "failed":
					configure(card(reserveIt), `kernel = "/missing"`).applyFails().says("does not start")
				case "killed":
					configure(card(reserveIt, awaitsLease)).apply("-target="+theDisk, "-target="+theNetwork)
					apply := e.start("apply", "-auto-approve")
					e.awaitVirsh("running", "domstate", e.name)
					apply.kill()
				}
			})
			e.recordVirt("guest")
			identify := "domuuid NAME; domid NAME"
			if name == "failed" {
				identify = "domuuid NAME" // it has no process yet
			}
			before := e.virshEach(identify)

			configure(card(reserveIt))
			if name == "finished" {
				e.planIsEmpty().harmless()
			} else {
				e.converge().harmless()
			}
			require.Equal(t, before, e.virshEach(identify), "the guest was made or started again")
			e.destroyAll()
		})
	}
}

func TestUpgradeOfAnUpload(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"finished", "killed"} {
		t.Run(name, func(t *testing.T) {
			e := newHypervisor(t)
			var stalls atomic.Bool
			var downloads atomic.Int32
			stalls.Store(name == "killed")
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Length", strconv.Itoa(len(rawImage)))
				stall := stalls.Load()
				_, _ = w.Write(rawImage[:len(rawImage)-1000])
				if stall {
					<-r.Context().Done()
					return
				}
				downloads.Add(1)
				_, _ = w.Write(rawImage[len(rawImage)-1000:])
			}))
			t.Cleanup(server.Close)
			e.config(e.pool(), e.volume("disk", source(server.URL+"/os.img"), fmt.Sprintf(`source_checksum = "%x"`, sha256.Sum256(rawImage))))
			e.withFirstRelease(func() {
				e.apply("-target=" + thePool)
				apply := e.start("apply", "-auto-approve")
				if name == "finished" {
					apply.exits(0)
					return
				}
				e.awaitVirsh("disk", "vol-list", e.name)
				apply.kill()
			})
			e.recordVirt("upload")

			stalls.Store(false)
			if name == "finished" {
				e.planIsEmpty().harmless()
			} else {
				e.converge()
			}
			e.holds("disk", rawImage)
			require.EqualValues(t, 1, downloads.Load())
			e.destroyAll()
		})
	}
}
