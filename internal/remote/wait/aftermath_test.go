package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAllTidyingUpAfterAnInterruptSharesOneGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		call, interrupt := context.WithCancel(t.Context())
		ctx, cancel := context.WithTimeout(WithGrace(call), 0)
		defer cancel()
		lasts := func(patience time.Duration) time.Duration {
			began := time.Now()
			after, cancel := CleanupContext(ctx, patience)
			defer cancel()
			<-after.Done()
			return time.Since(began)
		}
		require.Equal(t, time.Minute, lasts(time.Minute), "a timeout is no interrupt")
		interrupt()
		require.Equal(t, []time.Duration{time.Second, grace - time.Second, 0}, []time.Duration{lasts(time.Second), lasts(time.Minute), lasts(time.Minute)})
	})
}
