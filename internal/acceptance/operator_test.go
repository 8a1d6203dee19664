package acceptance

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// What an operator does and sees, beside the provider and its proxy.

func (e *env) do(method, path string, body any) lab.Object {
	e.Helper()
	answer, err := e.ironic.Do(e.Context(), method, e.expand(path), body)
	require.NoError(e, err)
	return answer
}

func (e *env) live() lab.Object {
	e.Helper()
	return e.do(http.MethodGet, "nodes/NAME", nil)
}

// at follows a path of keys such as "extra/rack".
func at(value any, path string) any {
	for key := range strings.SplitSeq(path, "/") {
		object, _ := value.(lab.Object)
		value = object[key]
	}
	return value
}

// has checks pairs of a path in the node and its value.
func (e *env) has(pairs ...any) {
	e.Helper()
	live := e.live()
	for pair := range slices.Chunk(pairs, 2) {
		require.EqualValues(e, pair[1], at(live, pair[0].(string)), "%s of %v", pair[0], live)
	}
}

const (
	cleans    = "driver_internal_info/sim_clean_count"
	deploys   = "driver_internal_info/sim_deploy_count"
	installed = "driver_internal_info/sim_installed/"
	state     = "provision_state"
)

func (e *env) isGone() {
	e.Helper()
	_, err := e.ironic.Do(e.Context(), http.MethodGet, "nodes/"+e.name, nil)
	require.ErrorContains(e, err, "404")
}

// set patches a path of the node. A nil value removes it.
func (e *env) set(path string, value any) {
	e.Helper()
	op := lab.Object{"op": "add", "path": "/" + path, "value": value}
	if value == nil {
		op = lab.Object{"op": "remove", "path": "/" + path}
	}
	e.do(http.MethodPatch, "nodes/NAME", []lab.Object{op})
}

// move takes pairs of a verb and the state that it ends in.
func (e *env) move(pairs ...string) {
	e.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		require.NoError(e, e.ironic.Move(e.Context(), e.name, pair[0], pair[1]))
	}
}

func (e *env) await(state string) {
	e.Helper()
	e.until(func(node lab.Object) bool { return node["provision_state"] == state && node["reservation"] == nil })
}

func (e *env) until(reached func(node lab.Object) bool) {
	e.Helper()
	require.Eventually(e, func() bool {
		node, _ := e.ironic.Do(e.Context(), http.MethodGet, "nodes/"+e.name, nil)
		return reached(node)
	}, 2*time.Minute, 150*time.Millisecond)
}

// enroll makes an available node that Terraform does not know, and returns a node_uuid line for it.
func (e *env) enroll(extra lab.Object) string {
	e.Helper()
	body := lab.Object{"name": e.name, "driver": "sim"}
	if extra != nil {
		body["extra"] = extra
	}
	created := e.do(http.MethodPost, "nodes", body)
	e.move("manage", "manageable", "provide", "available")
	return `node_uuid = "` + created["uuid"].(string) + `"`
}

func (e *env) failDeploy() {
	e.Helper()
	e.set("extra/sim_deploy_fail", -1)
	e.move("active", "deploy failed")
}

func (e *env) startMaintenance(reason string) {
	e.do(http.MethodPut, "nodes/NAME/maintenance", lab.Object{"reason": reason})
}

// macs returns the node's ports by the last byte of their MAC.
func (e *env) macs(suffixes ...string) map[string]lab.Object {
	e.Helper()
	ports := map[string]lab.Object{}
	for _, suffix := range suffixes {
		for _, port := range e.do(http.MethodGet, "ports/detail?address=MAC:"+suffix, nil)["ports"].([]any) {
			ports[suffix] = port.(lab.Object)
		}
	}
	return ports
}

// machine returns the operator's view of the node NAME-suffix.
func (e *env) machine(suffix string) *env {
	other := *e
	other.name += "-" + suffix
	return &other
}
