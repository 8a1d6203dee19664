package acceptance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestAnotherIronicDropsNothingAndANewURLIsFollowed(t *testing.T) {
	e := newEnv(t)
	home := e.ironic
	other, err := lab.StartIronic(t.Context(), lab.IronicOptions{})
	require.NoError(t, err)
	t.Cleanup(other.Close)
	e.rack(2)
	e.config(node(`resource_class = "NAME-own"`), port(onNode, `address = "MAC:01"`), deployment(),
		block(`resource "ironic_deploy_template" "t"`, `name = upper("CUSTOM_${"NAME"}")`, `steps = [{ interface = "deploy", step = "x", priority = 0, args = {} }]`),
		role(`size = 2`, pool())).apply()
	before, firstURL := e.state(), e.proxy.URL

	e.connect(other)
	for _, args := range [][]string{{"-destroy"}, {"-destroy", "-refresh=false"}} {
		e.applyFails(args...).says("but was last seen at "+firstURL, "terraform state rm", "Error: Deploy template", "Error: Role NAME/web")
		require.Len(t, e.state(), len(before))
	}

	// A node that is gone is believed where its role's other node is found.
	e.connect(home)
	e.node(2).move("deleted", "available")
	e.do(http.MethodDelete, "nodes/NAME-2", nil)
	e.apply("-refresh-only")
	require.Len(t, e.state(), len(before))

	// The new URL has been recorded, so its word alone is now enough.
	e.do(http.MethodDelete, "deploy_templates/"+before["ironic_deploy_template.t"]["id"].(string), nil)
	e.apply("-refresh-only")
	require.Len(t, e.state(), len(before)-1)

	e.connect(home)
	e.apply("-destroy", "-refresh=false")
	require.Empty(t, e.state())
	e.isGone()
	e.node(1).has(state, "available")
}
