package acceptance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// twoNodes gives each node a name, a MAC in ports, and a MAC in an ironic_port, which all end in its digit.
func twoNodes(a, b int) (blocks []string) {
	for label, digit := range map[string]int{"a": a, "b": b} {
		blocks = append(blocks,
			block(`resource "ironic_node" "`+label+`"`, fmt.Sprintf(`name = "NAME-%d"`, digit), `driver = "sim"`, `target_state = "enroll"`,
				fmt.Sprintf(`ports = [{ address = "MAC:0%d" }]`, digit)),
			block(`resource "ironic_port" "`+label+`"`, `node_uuid = ironic_node.`+label+`.id`, fmt.Sprintf(`address = "MAC:1%d"`, digit)))
	}
	return blocks
}

func (e *env) nodeHolds(label, digit string) {
	e.Helper()
	id := e.state()["ironic_node."+label]["id"]
	e.machine(digit).has("uuid", id)
	ports := e.macs("0"+digit, "1"+digit)
	require.Equal(e, []any{id, id}, []any{ports["0"+digit]["node_uuid"], ports["1"+digit]["node_uuid"]})
}

func TestTwoNodesExchangeTheirNamesAndMACs(t *testing.T) {
	e := newEnv(t)
	e.config(twoNodes(1, 2)...).apply()
	e.config(twoNodes(2, 1)...).converge()
	e.nodeHolds("a", "2")
	e.nodeHolds("b", "1")
}

func TestAnExchangeOfMACsConvergesOneNodeAtATime(t *testing.T) {
	e := newEnv(t)
	configure := func(a, b string) *env {
		return e.config(node(`target_state = "enroll"`, `ports = [{ address = "MAC:`+a+`" }]`),
			block(`resource "ironic_node" "b"`, `name = "NAME-b"`, `driver = "sim"`, `target_state = "enroll"`, `ports = [{ address = "MAC:`+b+`" }]`))
	}
	configure("01", "02").apply()
	configure("02", "01").applyFails("-parallelism=1").says("belongs to node", "just apply again")
	require.Len(t, e.macs("01", "02"), 1, "the second node gives up the MAC that the first has asked for")
	e.converge()
	require.Equal(t, e.live()["uuid"], e.macs("02")["02"]["node_uuid"])
}

func TestANameOrMACThatIsTakenCostsANodeNeitherOfItsOwn(t *testing.T) {
	e := newEnv(t)
	e.config(twoNodes(1, 2)...).apply()
	e.config(twoNodes(1, 1)...).applyFails().says("already exists")
	e.nodeHolds("a", "1")
	e.nodeHolds("b", "2")
}
