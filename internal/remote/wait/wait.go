// Package wait is the one place where the provider sleeps.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

const (
	firstPause   = 200 * time.Millisecond
	briskPause   = 400 * time.Millisecond
	longestPause = 3 * time.Second
)

type againError struct{ error }

func (e againError) Unwrap() error { return e.error }

// Again marks reason as one that time may cure.
func Again(reason error) error { return againError{reason} }

// Againf is Again with a formatted reason.
func Againf(format string, args ...any) error { return Again(fmt.Errorf(format, args...)) }

// ExpiredError is a wait that its context ended.
type ExpiredError struct {
	// Cause is the context's error, and Last the reason for the last pause.
	Cause, Last error
}

func (e *ExpiredError) Error() string {
	what := "timed out"
	if errors.Is(e.Cause, context.Canceled) {
		what = "interrupted"
	}
	if e.Last == nil {
		return what + " before there was an answer"
	}
	return what + ": " + e.Last.Error()
}

func (e *ExpiredError) Unwrap() error { return e.Cause }

// Until calls try, with growing pauses, for as long as it returns Again.
func Until(ctx context.Context, try func() error) error { return until(ctx, longestPause, try) }

// While calls try, with growing pauses, for as long as it fails in a way that may pass.
func While(ctx context.Context, mayPass func(error) bool, try func() error) error {
	return Until(ctx, func() error {
		err := try()
		if mayPass(err) {
			return Again(err)
		}
		return err
	})
}

// Briskly is Until with short pauses, for a question that is cheap to answer.
func Briskly(ctx context.Context, try func() error) error { return until(ctx, briskPause, try) }

func until(ctx context.Context, longest time.Duration, try func() error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		return errors.New("a wait without a deadline is a bug in the provider")
	}
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: firstPause, MaxInterval: longest, Multiplier: 1.4, RandomizationFactor: 0.2,
	}
	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		var again againError
		var inner *ExpiredError
		switch {
		case err == nil:
			return struct{}{}, nil
		case errors.As(err, &inner):
			if inner.Last != nil {
				last = inner.Last
			}
		case ctx.Err() != nil && errors.Is(err, ctx.Err()):
			// A request that the deadline cut short says less than the answer before it.
		case errors.As(err, &again):
			last = again.error
			logs.Debug(ctx, "waiting", logs.Fields{"reason": last.Error()})
			return struct{}{}, err
		}
		return struct{}{}, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))

	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return &ExpiredError{Cause: ctx.Err(), Last: last}
	}
	return err
}

// For waits for a signal, or for the channel to close.
func For(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return &ExpiredError{Cause: ctx.Err()}
	}
}

// Pause sleeps, unless the context ends first.
func Pause(ctx context.Context, length time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	<-ctx.Done()
}

// Acquire waits for one of a semaphore's places.
func Acquire(ctx context.Context, places *semaphore.Weighted) error {
	if err := places.Acquire(ctx, 1); err != nil {
		return &ExpiredError{Cause: err}
	}
	return nil
}

// Because gives a wait that has expired without a reason this one.
func Because(err, reason error) error {
	if expired, ok := errors.AsType[*ExpiredError](err); ok && expired.Last == nil {
		return &ExpiredError{Cause: expired.Cause, Last: reason}
	}
	return err
}
