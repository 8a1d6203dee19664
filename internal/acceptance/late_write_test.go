package acceptance

import (
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The write that Ctrl-C has cut short lands after the provider's last read, and before any write that follows it.
func TestAWriteThatOutlivesCtrlCHidesNoRebuild(t *testing.T) {
	e := newEnv(t)
	e.config(node(), deployment()).apply()
	const request = `^PATCH .*two\.qcow2`
	land := sync.OnceFunc(func() { e.do(http.MethodPatch, "nodes/NAME", json.RawMessage(e.proxy.Requests(request)[0].Body)) })
	e.proxy.Inject(request, 1, func(http.ResponseWriter, func()) { <-t.Context().Done() })
	e.proxy.Hold(`^PATCH `, 1, land)
	apply := e.config(node(), deployment(image("two"))).start("apply", "-auto-approve")
	require.Eventually(t, func() bool { return len(e.proxy.Requests(request)) > 0 }, 2*time.Minute, 50*time.Millisecond)
	apply.interrupt()
	land()

	e.converge().says("reinstalls")
	e.has(installed+"image_source", "http://127.0.0.1/two.qcow2", deploys, 2)
}
