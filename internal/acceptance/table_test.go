package acceptance

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

var verbEvents = map[provision.Verb]string{
	"manage": "manage", "provide": "provide", "inspect": "inspect", "clean": "clean", "adopt": "adopt", "active": "deploy",
	"rebuild": "rebuild", "deleted": "delete", "abort": "abort", "rescue": "rescue", "unrescue": "unrescue",
}

func TestTheTableMatchesTheInstalledIronic(t *testing.T) {
	t.Parallel()
	installed, err := sharedIronic(t).Transitions(t.Context())
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(installed), 24)

	for name, events := range installed {
		state := provision.State(name)
		require.True(t, state.Known(), name)
		for verb, event := range verbEvents {
			next, _ := state.After(verb)
			// In these two states the conductor holds the lock, and raises the event itself.
			if internal := name+"/"+event == "cleaning/manage" || name+"/"+event == "deleting/clean"; !internal {
				require.EqualValues(t, events[event], next, "%s in %s", verb, name)
			}
		}
		success, failure := state.Outcomes()
		require.EqualValues(t, events["fail"], failure, name)
		require.Equal(t, events["fail"] != "", state.Busy(), name)
		if state.Busy() {
			require.Contains(t, []string{events["done"], events["resume"], events["clean"]}, string(success), name)
		}
	}
}

func TestTheRunningIronicRefusesWhatTheTableLacks(t *testing.T) {
	e := newEnv(t)
	e.do(http.MethodPost, "nodes", lab.Object{"name": e.name, "driver": "sim", "extra": lab.Object{
		"sim_inspect_wait": -1, "sim_adopt_fail": 1, "sim_clean_wait": -1, "sim_deploy_wait": -1,
		"sim_teardown_fail": 1, "sim_rescue_wait": -1, "sim_unrescue_fail": 1,
	}})
	from := provision.Enroll
	for _, hop := range []struct {
		verb   provision.Verb
		to     provision.State
		unstop string
	}{
		{"manage", "manageable", ""}, {"inspect", "inspect wait", ""}, {"abort", "inspect failed", ""}, {"manage", "manageable", ""},
		{"adopt", "adopt failed", ""}, {"manage", "manageable", ""}, {"provide", "clean wait", ""}, {"abort", "clean failed", ""},
		{"manage", "manageable", "sim_clean_wait"}, {"provide", "available", ""}, {"active", "wait call-back", ""}, {"deleted", "error", ""},
		{"rebuild", "active", "sim_deploy_wait"}, {"rescue", "rescue wait", ""}, {"abort", "rescue failed", ""},
		{"unrescue", "unrescue failed", ""}, {"rescue", "rescue", "sim_rescue_wait"}, {"deleted", "available", ""},
		{"active", "deploy failed", "fail"}, {"deleted", "available", ""},
	} {
		for verb := range verbEvents {
			if _, accepted := from.After(verb); !accepted {
				_, err := e.ironic.Do(e.Context(), http.MethodPut, "nodes/"+e.name+"/states/provision", lab.Object{"target": verb})
				refusal, _ := errors.AsType[*lab.StatusError](err)
				require.NotNil(e, refusal, "%s in %s", verb, from)
				require.Contains(e, refusal.Body, "can not be performed", "%s in %s", verb, from)
			}
		}
		_, accepted := from.After(hop.verb)
		require.True(e, accepted, "%s in %s", hop.verb, from)
		if hop.unstop == "fail" {
			e.set("extra/sim_deploy_fail", -1)
		} else if hop.unstop != "" {
			e.set("extra/"+hop.unstop, nil)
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
