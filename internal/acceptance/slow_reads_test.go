package acceptance

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// stallDuring applies the saved plan, and runs meanwhile while the first request that matches waits for its answer.
func (e *env) stallDuring(pattern string, answer lab.Fault, meanwhile func()) running {
	arrived, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	e.proxy.Inject(pattern, 1, func(w http.ResponseWriter, forward func()) {
		close(arrived)
		<-resume
		answer(w, forward)
	})
	apply := e.start("apply", "saved")
	select {
	case <-arrived:
	case <-time.After(e.patience):
		e.Fatalf("no request matched %s", pattern)
	}
	meanwhile()
	time.Sleep(ironic.FreshFor)
	return apply
}

func TestAVerbDoesNotRestOnAReadFromBeforeASlowListOfPorts(t *testing.T) {
	e, ports := newEnv(t), `ports = [{ address = "MAC:01" }]`
	e.config(node(ports)).apply()
	e.failDeploy()
	e.config(node(ports, `target_state = "manageable"`)).plan()
	e.stallDuring(`^GET /v1/ports`, lab.IronicError(http.StatusServiceUnavailable, "busy"), func() {
		e.set("extra/sim_deploy_fail", nil)
		e.move("active", "active")
	}).exits(1)
	e.sent()
	e.has(state, "active")
}

func TestAMemberThatIsImportedDuringItsRemovalIsLeftAlone(t *testing.T) {
	e := newEnv(t)
	e.rack(1)
	e.config(role(`size = 1`, pool())).apply()
	e.plan("-destroy")
	other := e.another().config(role(`size = 1`, pool()))
	e.stallDuring(`"deleted"`, lab.IronicError(http.StatusServiceUnavailable, "no free conductor workers"), func() {
		other.run(0, "import", theRole, "NAME/web")
		other.apply()
	}).exits(0)
	other.converge().harmless()
	e.sent()
}

func TestADropDoesNotRestOnAReadFromBeforeASlowDownload(t *testing.T) {
	e := newEnv(t)
	first, second := e.enroll(nil), e.machine("2").enroll(nil)
	e.proxy.Inject(`"active"`, lab.Always, lab.IronicError(http.StatusServiceUnavailable, "no free conductor workers"))
	e.config(deployment(first, `timeouts = { create = "12s" }`)).applyFails()
	e.proxy.Heal()
	e.has(state, "available")

	deployByHand := sync.OnceFunc(func() {
		assert.NoError(e, e.ironic.Move(e.Context(), e.name, "active", "active"))
		time.Sleep(ironic.FreshFor)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		deployByHand()
		_, _ = io.WriteString(w, "late")
	}))
	defer server.Close()
	e.config(deployment(second, `user_data_url = "`+server.URL+`"`)).applyFails().says("was not undeployed")
	e.sent()
	e.has(state, "active")
	require.Equal(e, e.live()["uuid"], e.state()["ironic_deployment.d"]["node_uuid"])
}
