package wait

import (
	"context"
	"time"
)

// grace is all that tidying up may take after an interrupt, so that Ctrl-C returns within five seconds.
const grace = 3 * time.Second

type graceKey struct{}

// WithGrace takes the context that an interrupt cancels. Every CleanupContext below it ends soon after that.
func WithGrace(ctx context.Context) context.Context {
	over, end := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, end) })
	return context.WithValue(ctx, graceKey{}, over)
}

// CleanupContext is for tidying up, which goes on after ctx has ended.
func CleanupContext(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	over, graced := ctx.Value(graceKey{}).(context.Context)
	if !graced {
		return after, cancel
	}
	stop := context.AfterFunc(over, cancel)
	return after, func() { stop(); cancel() }
}
