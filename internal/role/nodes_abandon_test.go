package role

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

func TestAPlanThatAbandonsANodeExplainsBothOutcomes(t *testing.T) {
	removal := func(maintenance provision.Maintenance) impact.Impact {
		source := &BareMetal{Abandon: true, Planned: func(string) (string, disks.Hint) { return "", "" }}
		node := &NodeFacts{}
		node.Name, node.Node = "n1", provision.Node{State: provision.Active, WasActive: true, Maintenance: maintenance}
		task := Task{Work: rollout.Remove, Erases: true}
		source.assess(Wanted{}, &Member{Machine: Machine{Node: node}}, &task)
		return task.Erase
	}
	abandons, erases := removal(provision.PowerFailure), removal(provision.NoMaintenance)

	require.Equal(t, "erases disks", abandons.Phrase())
	require.Equal(t, erases.Harm, abandons.Harm, "the BMC may answer again before the apply")
	require.Contains(t, abandons.Explanation(), "the disks keep their data")
	require.Contains(t, abandons.Explanation(), "all data on the machine is lost")
	require.NotContains(t, erases.Explanation(), "keep their data")

	// Unknown values may turn out either way.
	require.Equal(t, abandons.Explanation(), impact.Impact{}.Or(abandons).Or(impact.Impact{}).Explanation())
	require.Equal(t, erases.Explanation(), abandons.Or(erases).Explanation())
	require.Equal(t, erases.Explanation(), erases.Or(abandons).Explanation())
}
