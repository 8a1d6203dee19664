package ironic

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

const lists, gets = `^GET /v1/nodes/detail`, `^GET /v1/nodes/[m\da-f][-\da-f]+ `

func TestCostlyPollsComeLater(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		readers, nodes int
		want           time.Duration
	}{
		{1, 5000, 130 * ms},
		{20, 20, 300 * ms},
		{20, 300, 1810 * ms},
		{20, 1000, 2600 * ms},
		{300, 300, longestPoll},
		{300, 5000, longestPoll},
	} {
		shared, r := newClient(openstack.API{}).shared, &round{readers: c.readers}
		g := shared.waiters
		g.costs.Store("", pageCost+time.Duration(c.nodes)*listedNodeCost)
		assert.Equal(t, c.want, g.spacing(r), "%d readers among %d nodes", c.readers, c.nodes)
		shared.writes.waiting = make([]*place, 30)
		assert.Equal(t, congestedPoll*c.want, g.spacing(r), "while many writes wait for a place")
		assert.Zero(t, shared.readers.spacing(r), "a refresh does not wait")
	}
}

func TestManyReadsShareAList(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	server, err := lab.StartIronic(ctx, lab.IronicOptions{PageSize: 200})
	require.NoError(t, err)
	defer server.Close()
	require.NoError(t, server.Stock(ctx, 500, lab.Object{}))
	proxy := lab.NewProxy(server.URL)
	proxy.Start()
	defer proxy.Close()
	connect := func() *Client {
		client, err := NewConnector(Config{URL: proxy.URL}).Client(ctx)
		require.NoError(t, err)
		proxy.Forget()
		return client
	}
	all, err := connect().Nodes(ctx, nil)
	require.NoError(t, err)
	// poll waits on the last nodes, which a list reaches last.
	poll := func(client *Client, count int) (listed, alone int) {
		proxy.Forget()
		var group sync.WaitGroup
		for _, node := range all[len(all)-count:] {
			group.Go(func() {
				found, err := client.Poll(ctx, node, 16*time.Second)
				if assert.NoError(t, err) {
					assert.Equal(t, node.Fields["created_at"], found.Fields["created_at"])
					assert.Equal(t, node.UUID, found.UUID)
				}
			})
		}
		group.Wait()
		return len(proxy.Requests(lists)), len(proxy.Requests(gets))
	}
	pair := func(listed, alone int) [2]int { return [2]int{listed, alone} }

	client := connect()
	require.Equal(t, pair(0, 3), pair(poll(client, 3)))
	require.Equal(t, pair(1, 6), pair(poll(client, 6)), "a list is given up once it costs more than it saves")
	require.Equal(t, pair(0, 6), pair(poll(client, 6)), "and is not tried again")
	require.Equal(t, pair(3, 0), pair(poll(client, 100)))
	proxy.Inject(lists, 1, lab.Answer(503, "down"))
	require.Equal(t, pair(1, 40), pair(poll(client, 40)))

	client = connect()
	for i, node := range all {
		found, err := client.Recall(ctx, node.UUID)
		require.NoError(t, err)
		require.Equal(t, node.Fields, found.Fields)
		require.Equal(t, i >= readsPerDoubling-1, found.Listed, i)
		if mac := fmt.Sprintf("52:54:00:00:%02x:%02x", i>>8, i&0xff); found.Listed == (client.RecallPorts(ctx, node.UUID, []string{mac}) == nil) {
			t.Fatalf("the port of %s is not where its node is", node.Name)
		}
	}
	require.Equal(t, pair(3, readsPerDoubling-1), pair(len(proxy.Requests(lists)), len(proxy.Requests(gets))))
	require.Nil(t, client.RecallPorts(ctx, all[0].UUID, []string{"52:54:00:00:00:01"}), "another node's port")
	_, err = client.Recall(ctx, "00000000-0000-4000-8000-000000000000")
	require.ErrorIs(t, err, ErrNotFound)
}
