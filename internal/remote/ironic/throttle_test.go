package ironic

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestAVerbThatHasWaitedIsSentOnlyToAnUnchangedNode(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	server, err := lab.StartIronic(ctx, lab.IronicOptions{})
	require.NoError(t, err)
	defer server.Close()
	changes := []declared.Op{
		declared.Set("/instance_uuid", uuid.NewString()), declared.Set("/extra/a", 1), declared.Set("/maintenance", true),
		declared.Set("/automated_clean", true), declared.Set("/resource_class", "another"),
	}
	require.NoError(t, server.Stock(ctx, 1+len(changes)+mostWrites, lab.Object{}))
	proxy := lab.NewProxy(server.URL)
	proxy.Start()
	defer proxy.Close()
	client, err := NewConnector(Config{URL: proxy.URL}).Client(ctx)
	require.NoError(t, err)
	all, err := client.Nodes(ctx, nil)
	require.NoError(t, err)
	unchanged, changed, writing := all[0], all[1:][:len(changes)], all[1+len(changes):]

	client.shared.writes.capacity = mostWrites // or it would take the held writes a while to fill the window
	held, release := context.WithCancel(ctx)
	defer release()
	var released atomic.Int64
	proxy.Hold(`^PATCH `, mostWrites, func() {
		<-held.Done()
		// Ironic 39 drops connections when more than five wait to be accepted.
		time.Sleep(time.Duration(released.Add(1)) * 50 * time.Millisecond)
	})
	var group sync.WaitGroup
	for _, node := range writing {
		group.Go(func() {
			patched, err := client.PatchNode(ctx, node, []declared.Op{declared.Set("/extra/a", 1)})
			assert.NoError(t, err)
			assert.Empty(t, patched.Reservation, "the patch's own lock")
		})
	}
	require.Eventually(t, func() bool { return len(proxy.Requests(`^PATCH `)) == mostWrites }, time.Minute, 10*time.Millisecond)
	manage := Transition{Target: provision.VerbManage}
	group.Go(func() { assert.NoError(t, client.Provision(ctx, unchanged, manage)) })
	for i, node := range changed {
		group.Go(func() {
			err := client.Provision(ctx, node, manage)
			assert.ErrorContains(t, err, "has changed", changes[i])
			assert.True(t, Rejected(err))
		})
		_, err = server.Do(ctx, http.MethodPatch, "nodes/"+node.UUID, changes[i:i+1])
		require.NoError(t, err)
	}
	brief, cancelBrief := context.WithTimeout(ctx, 2*FreshFor)
	defer cancelBrief()
	_, mayExist, err := client.CreateNode(brief, uuid.NewString(), declared.Object{"driver": "sim"})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.False(t, mayExist, "a create that was called off")
	require.Empty(t, proxy.Requests(`^(PUT|POST) `))

	release()
	group.Wait()
	verbs := proxy.Requests(`^PUT `)
	require.Len(t, verbs, 1)
	require.Contains(t, verbs[0].URI, unchanged.UUID)
}
