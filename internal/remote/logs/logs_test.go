package logs

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"
	"github.com/stretchr/testify/require"
)

func TestGoroutinesShareAContextThatMasks(t *testing.T) {
	var out strings.Builder
	ctx := With(Masking(tflogtest.RootLogger(context.Background(), &out), "secret"), "member", "a secret")
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() { Info(ctx, "the secret", Fields{"error": "secret"}) })
	}
	group.Wait()
	require.Equal(t, 20, strings.Count(out.String(), `"member":"a ***"`))
	require.NotContains(t, out.String(), "secret")
}
