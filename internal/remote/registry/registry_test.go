package registry

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/registration"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// timeline answers by the poll's number, with a listing that lacks the host unless it fails.
type timeline struct {
	answer func(ctx context.Context, poll int) error
	polls  int
}

func (l *timeline) List(ctx context.Context, _ registration.Goal) (registration.Listing, error) {
	l.polls++
	return registration.Listing{}, l.answer(ctx, l.polls)
}

// These moments cannot be hit with a real clock.
func TestWhatTheDeadlineReports(t *testing.T) {
	down := &Outage{errors.New("503")}
	hang := func(ctx context.Context) error {
		<-ctx.Done()
		return &Outage{ctx.Err()}
	}
	failsLast := func(failures int) func(context.Context, int) error {
		return func(ctx context.Context, poll int) error {
			switch {
			case poll == 1:
				return nil
			case poll <= 1+failures:
				return down
			}
			return hang(ctx)
		}
	}
	for name, test := range map[string]struct {
		answer   func(context.Context, int) error
		outage   string
		deadline time.Duration
	}{
		"a hiccup at the end":  {answer: failsLast(outagePolls - 1)},
		"silence for minutes":  {failsLast(0), "the registry answered at first, and then stopped answering (context deadline exceeded)", 5 * time.Minute},
		"an outage at the end": {failsLast(outagePolls), "timed out: 503", 0},
		"no answer ever":       {func(ctx context.Context, _ int) error { return hang(ctx) }, "timed out before there was an answer", 0},
		"a client that gives up by itself, at first": {answer: func(_ context.Context, poll int) error {
			if poll < 5 {
				return &Outage{&wait.ExpiredError{Cause: context.DeadlineExceeded}}
			}
			return nil
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(test.deadline, 20*time.Second))
			defer cancel()
			verdict, err := Question{Registry: &timeline{answer: test.answer}, Hosts: []string{"a"}}.Await(ctx)
			if test.outage == "" {
				require.NoError(t, err, name)
				require.Equal(t, []string{"a"}, verdict.MissingHosts(), name)
			} else {
				require.True(t, isOutage(err), name)
				require.EqualError(t, err, test.outage, name)
			}
		})
	}
}
