package soak

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// ironicServer is a scenario's Ironic, behind a proxy that its faults steer.
type ironicServer struct {
	ironic *lab.Ironic
	// serving is held for reading by each request.
	serving    sync.RWMutex
	restarting sync.Mutex
}

var ironicErrors = regexp.MustCompile(`(?m)^.* ERROR \S+ \[.{0,400}`)

func newIronicServer(s *scenario, p part) *ironicServer {
	server := &ironicServer{ironic: ironics.borrow(s.T)}
	_, err := server.ironic.Journal(s.Context())
	require.NoError(s, err)
	s.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(server.ironic.Dir, "ironic.log")); s.Failed() {
			complaints := ironicErrors.FindAll(log, -1)
			s.Logf("Ironic's last errors:\n%s", bytes.Join(complaints[max(0, len(complaints)-5):], []byte("\n")))
		}
	})
	proxy := lab.NewProxy(server.ironic.URL)
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server.serving.RLock()
		defer server.serving.RUnlock()
		body, _ := io.ReadAll(r.Body)
		// A request outlives a client that is killed, so that calm can wait for its end.
		r = r.WithContext(context.WithoutCancel(r.Context()))
		r.Body = io.NopCloser(bytes.NewReader(body))
		f := s.strike(p, fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body), r.Method != http.MethodGet)
		if f.fate == lab.Passed {
			proxy.ServeHTTP(w, r)
			return
		}
		if f.fate == lab.ReplyLost {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		if f.answer == nil {
			lab.Drop(w, nil)
		}
		f.answer(w, nil)
	})
	proxy.Start()
	s.Cleanup(proxy.Close)
	s.Env = append(s.Env, "IRONIC_ENDPOINT="+proxy.URL)
	return server
}

func (m *metal) fault(first bool) *fault {
	s, writes := m.scenario, pick(m.scenario, 2, 4, 6)
	if first {
		writes = 8 * len(m.nodes)
	}
	if m.uuids != nil {
		writes = min(writes, 8)
		if !first && s.chance(20) {
			return m.takeBackAfterThePlan()
		}
	}
	var f fault
	switch n := s.dice.IntN(100); {
	case m.restarts && n < 20:
		f = fault{name: "conductor restart", event: m.restart, delay: time.Duration(s.dice.IntN(400)) * time.Millisecond}
	case n < 42:
		f = s.stop()
	case n < 53:
		f = s.loss()
	case n < 65:
		status := pick(s, 500, 500, 502, 503, 504)
		f = fault{name: "5xx", detail: fmt.Sprint(status, " "), times: pick(s, 1, 2, 6), fate: pick(s, lab.CallLost, lab.ReplyLost)}
		f.answer = pick(s, lab.Answer(status, "<h1>Try again</h1>"), lab.IronicError(status, "the database has gone away"))
	case n < 70:
		locked := lab.IronicError(http.StatusConflict, "Node is locked by host localhost, please retry after the current operation is completed.")
		lock := s.at(m, writes, fault{name: "lock", times: pick(s, 1, 3), fate: lab.CallLost, answer: locked})
		lock.onReads = false
		return lock
	default:
		return m.breakage()
	}
	aimed := s.at(m, writes, f)
	// Few writes are installs, and they are the ones that cost most to repeat. Only they carry a config drive.
	if s.chance(35) {
		aimed.aim, aimed.onReads, aimed.skip = `"configdrive":{`, false, 0
	}
	return aimed
}

func (m *metal) breakage() *fault {
	s, nodes := m.scenario, sorted(m.nodes)
	nodes = pick(s, nodes, []string{pick(s, nodes...)})
	op, attempts := pick(s, "deploy", "deploy", "deploy", "clean", "clean", "teardown", "setpower"), pick(s, 1, 2, 9)
	if n := m.nodes["n1"]; n != nil && n.adopts && s.chance(50) {
		op = "adopt"
	}
	return &fault{name: "failing hardware", detail: fmt.Sprintf("%s of %s, %d times", op, nodes, attempts), before: func() {
		for _, node := range nodes {
			for renames := range m.renames[node] + 1 {
				require.NoError(s, m.ironic.Break(numbered(node, renames), op, attempts))
			}
		}
	}}
}

func (m *metal) restart() bool {
	m.restarting.Lock()
	defer m.restarting.Unlock()
	m.ironic.Stop()
	return assert.NoError(m, m.ironic.Start(m.Context()))
}

func (m *metal) calm() {
	m.serving.Lock()
	defer m.serving.Unlock()
	require.NoError(m, m.ironic.Mend())
}
