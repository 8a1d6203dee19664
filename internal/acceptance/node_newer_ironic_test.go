package acceptance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestTheAgentsTokenIsMasked(t *testing.T) {
	e := newEnv(t)
	e.config(node(`target_state = "enroll"`, `extra = { sim_bmc_login = "right" }`)).apply()
	// The simulated BMC quotes this in last_error, as Ironic quotes its request to an agent that has gone.
	e.set("driver_info/ipmi_password", "url: /v1/commands/?wait=false&agent_token=Zq-8xT_0kPw (Caused by NewConnectionError)")
	e.config(node(`extra = { sim_bmc_login = "right" }`, `max_attempts = 1`)).applyFails().says("agent_token=****** (Caused by").lacks("Zq-8xT_0kPw")
	require.Contains(t, e.stateText(), "agent_token=******")
	require.NotContains(t, e.stateText(), "Zq-8xT_0kPw")
}

func TestANodeThatIronicMakesItsOwnParentIsNamedAsThatBug(t *testing.T) {
	e := ownIronic(t, lab.IronicOptions{Suite: lab.Trixie, OwnParentBug: true})
	e.config(node(), deployment()).applyFails().
		says("Ironic has made it its own parent", "29.0.5 (Debian 13)", "has_dedicated_power_supply = true").lacks("Check the image")
	e.has(deploys, nil)

	e.config(node(`driver_info = { has_dedicated_power_supply = true }`), deployment()).converge()
	e.has(state, "active", cleans, 1, deploys, 1)
	e.destroy()
	e.isGone()
}

func TestTheDeployInterfaceThatAutodetectChoosesIsNoDrift(t *testing.T) {
	e := newEnv(t)
	e.config(node(`deploy_interface = "autodetect"`), deployment()).converge()
	e.has("deploy_interface", "sim")
	e.config(node(`deploy_interface = "autodetect"`, `description = "edited"`), deployment()).converge()

	// Left to Ironic, it is not written back either, when the same apply undeploys the node.
	e.config(node(`description = "edited"`), deployment()).planIsEmpty()
	e.config(node(`description = "edited again"`)).converge()
	e.has(state, "available", "deploy_interface", "autodetect")
}

func TestAnInterfaceThatIsNotConfiguredIsNeverPatched(t *testing.T) {
	e := newEnv(t)
	e.config(node()).apply()
	e.config(node(`description = "edited"`)).plan()
	e.set("raid_interface", "no-raid")
	e.apply("saved")
	e.has("description", "edited", "raid_interface", "no-raid")
}

func TestAnActionOnAHeldNodeHasNotFinished(t *testing.T) {
	e := ownIronic(t, lab.IronicOptions{Suite: lab.Trixie}).needsTerraform("actions")
	e.config(node(), deployment(), nodeAction("rebuild")).apply()
	e.set("extra/sim_deploy_hold", 1)
	e.applyFails(invoke("rebuild")).says(`Node NAME is in "deploy hold"`, "the rebuild is not finished")
	e.do(http.MethodPut, "nodes/NAME/states/provision", lab.Object{"target": "unhold"})
	e.await("active")
}
