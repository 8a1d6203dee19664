package ironic

import (
	"context"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestAGlanceTakesAtMostThreeReads(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	server, err := lab.StartIronic(ctx, lab.IronicOptions{})
	require.NoError(t, err)
	defer server.Close()
	proxy := lab.NewProxy(server.URL)
	proxy.Start()
	defer proxy.Close()
	client, err := NewConnector(Config{URL: proxy.URL}).Client(ctx)
	require.NoError(t, err)
	node, _, err := client.CreateNode(ctx, uuid.NewString(), declared.Object{"driver": "sim", "driver_info": declared.Object{"sim_getpower_delay": 600}})
	require.NoError(t, err)
	glance := func(want provision.State, reads int) {
		proxy.Forget()
		node, err = client.Glance(ctx, node.UUID)
		require.NoError(t, err)
		require.Equal(t, want, node.ProvisionState)
		require.False(t, node.Listed)
		require.Len(t, proxy.Requests(""), reads)
	}

	glance(provision.Enroll, 1)
	require.NoError(t, client.Provision(ctx, node, Transition{Target: provision.VerbManage}))
	glance(provision.Verifying, 3)

	cancel()
	_, err = client.Glance(ctx, node.UUID)
	require.ErrorIs(t, err, context.Canceled)
}
