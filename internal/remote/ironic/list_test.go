package ironic

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestAListSurvivesTheDeletionOfThePreviousPagesLastItem(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	server, err := lab.StartIronic(ctx, lab.IronicOptions{PageSize: 2})
	require.NoError(t, err)
	defer server.Close()
	require.NoError(t, server.Stock(ctx, 5, lab.Object{}))
	proxy := lab.NewProxy(server.URL)
	proxy.Start()
	defer proxy.Close()
	client, err := NewConnector(Config{URL: proxy.URL}).Client(ctx)
	require.NoError(t, err)
	deletesBetweenPages := func(path string) {
		proxy.Hold(`marker=`, 1, func() {
			_, err := server.Do(ctx, http.MethodDelete, path, nil)
			assert.NoError(t, err)
		})
	}

	ports, err := client.List(ctx, Ports, nil)
	require.NoError(t, err)
	deletesBetweenPages("ports/" + ports[1].Text("uuid"))
	ports, err = client.List(ctx, Ports, nil)
	require.NoError(t, err)
	require.Len(t, ports, 4)

	before, err := client.Nodes(ctx, nil)
	require.NoError(t, err)
	deletesBetweenPages("nodes/" + before[1].UUID)
	after, err := client.Nodes(ctx, nil)
	require.NoError(t, err)
	require.Len(t, after, 4)
	require.Equal(t, before[2].UUID, after[1].UUID)
}
