package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestUntilBacksOffAndKeepsTheLastAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start, tries := time.Now(), 0
		err := Until(ctx, func() error {
			tries++
			if time.Since(start) > 59*time.Minute {
				<-ctx.Done() // a request that the deadline cuts short
				return Again(ctx.Err())
			}
			return Againf("locked")
		})
		require.EqualError(t, err, "timed out: locked")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.InDelta(t, 59*60/3, tries, 100)
	})
}

func TestUntilEndsAtOnceWhenCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		start := time.Now()
		time.AfterFunc(time.Minute, cancel)
		require.EqualError(t, Until(ctx, func() error { return Againf("cleaning") }), "interrupted: cleaning")
		require.Equal(t, time.Minute, time.Since(start))
	})
}

func TestUntilStopsAtOtherErrorsAndNeedsADeadline(t *testing.T) {
	final := errors.New("final")
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	require.Equal(t, final, Until(ctx, func() error { return final }))
	require.ErrorContains(t, Until(t.Context(), func() error { return nil }), "without a deadline")
}
