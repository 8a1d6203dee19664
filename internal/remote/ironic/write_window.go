package ironic

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

const (
	fewestWrites, mostWrites = 2, 32
	// overdueAfter is when a request stops counting against the window's size, so that a few that hang do not hold up all others.
	overdueAfter = time.Second
	// lastChance is how long before its deadline a request stops waiting for the window's size. The clean-up after an interrupt has no longer.
	lastChance = 3 * time.Second
)

// writeWindow keeps just enough writes under way to keep Ironic busy. The others wait here, where they can be called off.
// With more under way, Ironic works on all machines in step, and none begins to clean or deploy until nearly all are prepared.
type writeWindow struct {
	mu sync.Mutex
	// capacity estimates how many writes Ironic works on at once without slowing down.
	capacity float64
	// usual has the seconds that a write of each kind takes while the window is at its smallest.
	usual             map[string]float64
	waiting, admitted []*place
}

// rank orders the requests that wait. The lowest goes first, and equals go in order of arrival.
type rank int

// place is one request's, first in the line and then in the window.
type place struct {
	window *writeWindow
	rank   func() rank
	// deadline is zero if the request has none.
	deadline time.Time
	turn     chan struct{}
	since    time.Time
	// among is how many requests were under way when this one joined them, itself included.
	among int
	alarm *time.Timer
}

func newWriteWindow() *writeWindow {
	return &writeWindow{usual: map[string]float64{}}
}

// enter waits for a place, which the caller must leave. The request's rank may change while it waits.
func (w *writeWindow) enter(ctx context.Context, rank func() rank) (*place, error) {
	if ctx.Err() != nil {
		return nil, &wait.ExpiredError{Cause: ctx.Err()}
	}
	p := &place{window: w, rank: rank, turn: make(chan struct{})}
	p.deadline, _ = ctx.Deadline()
	w.mu.Lock()
	w.waiting = append(w.waiting, p)
	w.mu.Unlock()
	w.admit()

	if err := wait.For(ctx, p.turn); err != nil {
		p.leave()
		return nil, err
	}
	return p, nil
}

func (p *place) leave() {
	w, isOwn := p.window, func(other *place) bool { return other == p }
	w.mu.Lock()
	w.waiting, w.admitted = slices.DeleteFunc(w.waiting, isOwn), slices.DeleteFunc(w.admitted, isOwn)
	if p.alarm != nil {
		p.alarm.Stop()
	}
	w.mu.Unlock()
	w.admit()
}

// measure learns Ironic's capacity from a write that has succeeded.
// If that write was one of six, and took twice as long as usual, the capacity is three.
func (p *place) measure(kind string, took time.Duration) {
	const weight = 0.25
	w, seconds := p.window, max(took, time.Microsecond).Seconds()
	w.mu.Lock()
	defer w.mu.Unlock()
	usual, known := w.usual[kind]
	if p.among <= fewestWrites {
		w.usual[kind] = (1-weight)*cmp.Or(usual, seconds) + weight*seconds
	}
	if known {
		w.capacity = (1-weight)*w.capacity + weight*float64(p.among)*min(usual/seconds, 1)
	}
}

// congested reports whether a line has formed that is longer than a few machines make by chance.
func (w *writeWindow) congested() bool {
	const shortLine = 8
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting) > shortLine
}

func (w *writeWindow) admit() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for next := w.next(); next != nil; next = w.next() {
		w.waiting = slices.DeleteFunc(w.waiting, func(other *place) bool { return other == next })
		w.admitted = append(w.admitted, next)
		next.since, next.among, next.alarm = time.Now(), len(w.admitted), time.AfterFunc(overdueAfter, w.admit)
		close(next.turn)
	}
}

// next returns nil if no request may be sent now.
func (w *writeWindow) next() *place {
	line := w.waiting
	if w.full() {
		soon := time.Now().Add(lastChance)
		line = slices.DeleteFunc(slices.Clone(line), func(p *place) bool { return p.deadline.IsZero() || p.deadline.After(soon) })
	}
	if len(line) == 0 || len(w.admitted) == mostWrites {
		return nil
	}
	return slices.MinFunc(line, func(a, b *place) int { return cmp.Compare(a.rank(), b.rank()) })
}

// full leaves room for half as many writes again as the capacity. If Ironic takes those without slowing down, the window grows.
func (w *writeWindow) full() bool {
	timely := 0
	for _, p := range w.admitted {
		if time.Since(p.since) < overdueAfter {
			timely++
		}
	}
	return timely >= max(int(math.Round(1.5*w.capacity)), fewestWrites)
}
