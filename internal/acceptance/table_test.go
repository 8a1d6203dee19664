package acceptance

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

var verbEvents = map[provision.Verb]string{
	"manage": "manage", "provide": "provide", "inspect": "inspect", "clean": "clean", "adopt": "adopt", "active": "deploy",
	"rebuild": "rebuild", "deleted": "delete", "abort": "abort", "rescue": "rescue", "unrescue": "unrescue",
	"unhold": "unhold", "service": "service",
}

// The table is the newest Ironic's. These are the states, and the verbs as "state/verb", that an older one lacks.
var lacking = map[lab.Suite][]string{
	lab.Trixie: {"wait call-back/abort", "service failed/abort"},
	lab.Bookworm: {"wait call-back/abort", "active/service",
		"clean hold", "deploy hold", "servicing", "service wait", "service hold", "service failed"},
}

// after is where the table says that a verb leads on the Ironic of a suite. It is empty for a refusal.
func after(suite lab.Suite, state provision.State, verb provision.Verb) provision.State {
	if slices.Contains(lacking[suite], string(state)+"/"+string(verb)) {
		return ""
	}
	next, _ := state.After(verb)
	return next
}

func TestTheTableMatchesTheInstalledIronic(t *testing.T) {
	t.Parallel()
	ironic := sharedIronic(t)
	installed, err := ironic.Transitions(t.Context())
	require.NoError(t, err)
	require.ElementsMatch(t, slices.Collect(maps.Keys(installed)), slices.DeleteFunc(provision.States(), func(state provision.State) bool {
		return slices.Contains(lacking[ironic.Suite], string(state))
	}))

	for state, events := range installed {
		for verb, event := range verbEvents {
			// In these two states the conductor holds the lock, and raises the event itself.
			if internal := state == provision.Cleaning && event == "manage" || state == provision.Deleting && event == "clean"; !internal {
				assert.Equal(t, events[event], after(ironic.Suite, state, verb), "%s in %s", verb, state)
			}
		}
		// Ironic 39 can fail a service that is on hold, but nothing ends a hold unless an operator does.
		if state == provision.ServiceHold {
			delete(events, "fail")
		}
		success, failure := state.Outcomes()
		assert.Equal(t, events["fail"], failure, state)
		assert.Equal(t, events["fail"] != "", state.Busy(), state)
		if state.Busy() {
			assert.Contains(t, []provision.State{events["done"], events["resume"], events["clean"]}, success, state)
		}
	}
}

// hop is a verb, the state that it ends in, and the knobs of the simulated machine that are set first.
type hop struct {
	verb  provision.Verb
	to    provision.State
	knobs lab.Object
}

var (
	hopsOfEveryIronic = []hop{
		{"manage", "manageable", nil},
		{"inspect", "inspect wait", lab.Object{"inspect_wait": -1}},
		{"abort", "inspect failed", nil},
		{"manage", "manageable", nil},
		{"adopt", "adopt failed", lab.Object{"adopt_fail": 1}},
		{"manage", "manageable", nil},
		{"provide", "clean wait", lab.Object{"clean_wait": -1}},
		{"abort", "clean failed", nil},
		{"manage", "manageable", nil},
		{"provide", "available", lab.Object{"clean_wait": 0}},
		{"active", "wait call-back", lab.Object{"deploy_wait": -1, "teardown_fail": 1}},
		{"deleted", "error", nil},
		{"rebuild", "active", lab.Object{"deploy_wait": 0}},
		{"rescue", "rescue wait", lab.Object{"rescue_wait": -1}},
		{"abort", "rescue failed", nil},
		{"unrescue", "unrescue failed", lab.Object{"unrescue_fail": 1}},
		{"rescue", "rescue", lab.Object{"rescue_wait": 0}},
		{"deleted", "available", nil},
		{"active", "deploy failed", lab.Object{"deploy_fail": -1}},
		{"deleted", "available", lab.Object{"deploy_fail": 0}},
	}
	hopsOfServiceAndHolds = []hop{
		{"active", "deploy hold", lab.Object{"deploy_hold": 1}},
		{"unhold", "active", nil},
		{"service", "service failed", lab.Object{"service_fail": 1}},
		{"service", "service hold", lab.Object{"service_hold": 1}},
		{"service", "service wait", lab.Object{"service_hold": 0, "service_wait": -1, "agent_gone": 1, "clean_hold": 1}},
		{"deleted", "clean hold", nil},
		{"abort", "clean failed", nil},
		{"manage", "manageable", nil},
	}
)

func TestTheRunningIronicRefusesWhatTheTableLacks(t *testing.T) {
	e := newEnv(t)
	e.do(http.MethodPost, "nodes", lab.Object{"name": e.name, "driver": "sim"})
	hops := hopsOfEveryIronic
	if e.ironic.Suite != lab.Bookworm {
		hops = slices.Concat(hops, hopsOfServiceAndHolds)
	}
	from := provision.Enroll
	for _, hop := range hops {
		if from.Failed() {
			e.do(http.MethodDelete, "nodes/NAME/maintenance", nil)
		}
		for verb := range verbEvents {
			if after(e.ironic.Suite, from, verb) == "" {
				_, err := e.ironic.Do(e.Context(), http.MethodPut, "nodes/"+e.name+"/states/provision", lab.Object{"target": verb})
				require.ErrorContains(e, err, "can not be performed", "%s in %s", verb, from)
			}
		}
		require.NotEmpty(e, after(e.ironic.Suite, from, hop.verb), "%s in %s", hop.verb, from)
		for knob, value := range hop.knobs {
			e.set("extra/sim_"+knob, value)
		}
		// Ironic 29 and later answer 500 to a rebuild that has no image.
		if hop.verb == provision.VerbRebuild {
			e.set("instance_info/image_source", "http://127.0.0.1/one.qcow2")
		}
		e.move(string(hop.verb), string(hop.to))
		from = hop.to
	}
}

func TestAnUnknownStateIsNamedAndLeftAlone(t *testing.T) {
	e := newEnv(t)
	e.config(node(), deployment()).apply()
	future := e.live()
	future[state] = "defragmenting"
	e.proxy.Inject(`^GET /v1/nodes/`, lab.Always, lab.JSON(future))
	e.proxy.Forget()
	e.plan().says(`does not know the provision state "defragmenting"`).harmless()
	e.applyFails().says(`Node NAME is in "defragmenting"`)
	e.applyFails("-destroy").says(`Node NAME is in "defragmenting"`)
	require.Empty(e, e.writes())
	require.Len(e, e.state(), 2)
}
