package soak

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const quarantineKey = "terraform_ironic_quarantine"

// newSharedMetal is a role or deployments on nodes that an operator has enrolled, and also gives to others.
// They have no ironic_node, which would own a machine that someone else has failed to adopt.
func newSharedMetal(s *scenario, withRole bool) *metal {
	tally.add("scenarios on an operator's nodes")
	m := drawMetal(s, withRole)
	m.uuids = map[string]string{}
	s.remedies = slices.Insert(s.remedies, 0, m.askForNodes)
	s.Cleanup(m.deleteNodes)
	for _, key := range []string{"n1", "n2", "n3"}[:pick(s, 2, 2, 3)] {
		m.nodes[key] = &node{}
		if !withRole {
			m.nodes[key].policy = m.drawPolicy()
		}
		enrolled := m.request(http.MethodPost, "nodes", lab.Object{"name": key, "driver": "sim", "resource_class": "soak", "extra": lab.Object{"rack": 0}})
		m.uuids[key] = enrolled["uuid"].(string)
		m.history[key] = &history{uuid: m.uuids[key]}
		m.request(http.MethodPut, "nodes/"+key+"/traits/CUSTOM_RACK_0", nil)
		m.operate(key, func() { m.vacate(key) })
		m.patch(key, "add", "/driver_info", json.RawMessage("{"+m.pace+"}"))
	}
	if !withRole {
		m.nodes["n1"].image, m.nodes["n2"].image = 1, s.dice.IntN(2)
	}
	return m
}

// deleteNodes leaves the server empty for the next scenario. In maintenance, a node can go with its instance.
func (m *metal) deleteNodes() {
	ctx := context.WithoutCancel(m.Context())
	for _, id := range m.uuids {
		if m.Failed() {
			return
		}
		_, err := m.ironic.Do(ctx, http.MethodPut, "nodes/"+id+"/maintenance", lab.Object{})
		assert.NoError(m, err)
		_, err = m.ironic.Do(ctx, http.MethodDelete, "nodes/"+id, nil)
		assert.NoError(m, err)
	}
}

func (m *metal) request(method, path string, body any) lab.Object {
	answer, err := m.ironic.Do(m.Context(), method, path, body)
	require.NoError(m, err)
	return answer
}

func (m *metal) patch(key, op, path string, value any) {
	edit := lab.Object{"op": op, "path": path}
	if value != nil {
		edit["value"] = value
	}
	m.request(http.MethodPatch, "nodes/"+key, []lab.Object{edit})
}

// atRest returns a node once Ironic has stopped working on it.
func (m *metal) atRest(key string) lab.Object {
	resting := []any{"enroll", "manageable", "available", "active", "error", "deploy failed", "clean failed", "adopt failed"}
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		live := m.request(http.MethodGet, "nodes/"+key+"?fields=provision_state,reservation,maintenance,instance_uuid,extra", nil)
		if live["reservation"] == nil && slices.Contains(resting, live["provision_state"]) {
			return live
		}
		require.Less(m, time.Since(began), time.Minute, "%s stays in %s", key, live["provision_state"])
	}
}

func (m *metal) send(key, verb string) lab.Object {
	m.request(http.MethodPut, "nodes/"+key+"/states/provision", lab.Object{"target": verb})
	return m.atRest(key)
}

// operate runs the operator's work on a node, which no rule applies to. Other nodes can only be ending what an audited verb has begun.
func (m *metal) operate(key string, work func()) {
	require.NoError(m, m.ironic.Mend())
	work()
	for _, move := range m.journal() {
		if move.Node != key {
			m.checkWarned(move, savedPlan{})
		}
		m.history[move.Node].follow(move, m, tenant)
	}
}

// vacate makes a node available from any state. Like Ironic, it leaves the provider's markers of instances on it.
func (m *metal) vacate(key string) {
	live := m.atRest(key)
	if live["maintenance"] == true {
		m.request(http.MethodDelete, "nodes/"+key+"/maintenance", nil)
	}
	switch live["provision_state"] {
	case "active", "error", "deploy failed":
		live = m.send(key, "deleted")
	case "enroll", "clean failed", "adopt failed":
		live = m.send(key, "manage")
	}
	if live["instance_uuid"] != nil {
		m.patch(key, "remove", "/instance_uuid", nil)
	}
	if live["extra"].(lab.Object)[quarantineKey] != nil {
		m.patch(key, "remove", "/extra/"+quarantineKey, nil)
	}
	if live["provision_state"] == "manageable" {
		live = m.send(key, "provide")
	}
	require.Equal(m, "available", live["provision_state"])
}

// handover is what becomes of a node that the operator has taken back.
type handover struct {
	name, verb, state string
	// reserves is whether the tenant sets instance_uuid.
	reserves bool
}

func (m *metal) drawHandover() handover {
	fails := handover{name: "a tenant fails to adopt it", verb: "adopt", state: "adopt failed"}
	h := pick(m.scenario, fails, fails, fails,
		handover{name: "it stays free"},
		handover{name: "a tenant deploys it", verb: "active", state: "active"},
		handover{name: "a tenant adopts it", verb: "adopt", state: "active"})
	h.reserves = m.chance(25)
	return h
}

func (m *metal) takeNodeBack(key string, to handover) {
	m.note("  operator: takes %s back, and %s (reserved %t)", key, to.name, to.reserves)
	tally.add("pattern: the operator takes a node back, and " + to.name)
	m.operate(key, func() { m.vacate(key) })
	m.history[key].holder = nobody
	if to.verb == "" {
		return
	}
	m.operate(key, func() {
		if to.verb == "adopt" {
			m.send(key, "manage")
		}
		if to.reserves {
			m.patch(key, "add", "/instance_uuid", uuid.NewString())
		}
		if to.state == "adopt failed" {
			require.NoError(m, m.ironic.Break(key, "adopt", 1))
		}
		m.patch(key, "add", "/instance_info", lab.Object{"image_source": "http://127.0.0.1/theirs.qcow2", "image_checksum": "theirs"})
		require.Equal(m, to.state, m.send(key, to.verb)["provision_state"])
	})
}

// drawVictim returns a member, or the key of a deployment, and what finds the node that it is on by then.
func (m *metal) drawVictim() (name string, node func() string) {
	key := pick(m.scenario, "n1", "n1", "n2")
	if m.role == nil {
		return key, func() string { return key }
	}
	name = pick(m.scenario, "a", "a", "b")
	return name, func() string {
		for _, other := range sorted(m.history) {
			if h := m.history[other]; h.holder == ourWorkspace && h.member == name {
				return other
			}
		}
		return key
	}
}

// neighbourChanges are what others do to an operator's nodes.
func (m *metal) neighbourChanges() []change {
	victim, node := m.drawVictim()
	to := m.drawHandover()
	takeBack := change{name: "the operator wants the node of " + victim, do: func() { m.takeNodeBack(node(), to) }}

	giveWay := change{name: takeBack.name + ", which leaves the configuration", drops: []string{m.address("cluster_role", theRole)}}
	leave := func() { delete(m.role.members, victim) }
	if m.role == nil {
		undeploy := m.undeploy(victim)
		giveWay.drops, leave = undeploy.drops, undeploy.do
	}
	giveWay.do = func() {
		takeBack.do()
		leave()
	}
	return []change{takeBack, takeBack, giveWay, giveWay, m.copyWorkspace(), m.rivalWorkspace()}
}

// takeBackAfterThePlan makes the saved plan speak of an instance that has gone.
func (m *metal) takeBackAfterThePlan() *fault {
	victim, node := m.drawVictim()
	to := m.drawHandover()
	return &fault{name: "the operator acts after the plan", detail: "on the node of " + victim, before: func() {
		tally.add("fault: the operator acts after the plan")
		m.takeNodeBack(node(), to)
	}}
}

// askForNodes is a remedy: others give up the nodes that the workspace lacks, and the operator repairs those that have failed.
func (m *metal) askForNodes(said diagnostics) (advice string) {
	if !said.say("too few free nodes", "an instance that this resource did not deploy", "a deploy needs an available node") {
		return ""
	}
	for _, key := range sorted(m.nodes) {
		switch h := m.history[key]; {
		case m.role == nil && m.nodes[key].image == 0:
		case h.holder == secondWorkspace:
			m.destroySecond()
			advice = "ask the operator for nodes"
		case h.holder == tenant, h.holder == nobody && m.needsRepair(key):
			m.operate(key, func() { m.vacate(key) })
			h.holder = nobody
			advice = "ask the operator for nodes"
		}
	}
	return advice
}

func (m *metal) needsRepair(key string) bool {
	live := m.atRest(key)
	return live["instance_uuid"] == nil && (live["provision_state"] != "available" || live["extra"].(lab.Object)[quarantineKey] != nil)
}
