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
)

// writeWindow keeps just enough writes under way to keep Ironic busy. The others wait here, where they can be called off.
// With more under way, Ironic works on all machines in step, and none begins to clean or deploy until nearly all are prepared.
type writeWindow struct {
	mu sync.Mutex
	// capacity estimates how many writes Ironic works on at once without slowing down.
	capacity float64
	// quickest has the shortest time that a write of each kind has taken.
	quickest          map[string]time.Duration
	waiting, admitted []*place
}

// rank orders the requests that wait. The lowest goes first, and equals go in order of arrival.
type rank int

// place is one request's, first in the line and then in the window.
type place struct {
	window *writeWindow
	rank   func() rank
	turn   chan struct{}
	since  time.Time
	// among is how many requests were under way when this one joined them, itself included.
	among int
	alarm *time.Timer
}

func newWriteWindow() *writeWindow {
	return &writeWindow{quickest: map[string]time.Duration{}}
}

// enter waits for a place, which the caller must leave. The request's rank may change while it waits.
func (w *writeWindow) enter(ctx context.Context, rank func() rank) (*place, error) {
	if ctx.Err() != nil {
		return nil, &wait.ExpiredError{Cause: ctx.Err()}
	}
	p := &place{window: w, rank: rank, turn: make(chan struct{})}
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

// measure learns Ironic's capacity from a write that has succeeded. If that write was one of six,
// and took three times as long as the quickest of its kind, Ironic works on two at once.
func (p *place) measure(kind string, took time.Duration) {
	const weight = 0.25
	w := p.window
	w.mu.Lock()
	defer w.mu.Unlock()
	took = max(took, time.Microsecond)
	w.quickest[kind] = min(took, cmp.Or(w.quickest[kind], took))
	w.capacity += weight * (float64(p.among)*float64(w.quickest[kind])/float64(took) - w.capacity)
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
	for len(w.waiting) > 0 && w.hasRoom() {
		next := slices.MinFunc(w.waiting, func(a, b *place) int { return cmp.Compare(a.rank(), b.rank()) })
		w.waiting = slices.DeleteFunc(w.waiting, func(other *place) bool { return other == next })
		w.admitted = append(w.admitted, next)
		next.since, next.among, next.alarm = time.Now(), len(w.admitted), time.AfterFunc(overdueAfter, w.admit)
		close(next.turn)
	}
}

// size has one write ready behind each that Ironic works on. If Ironic takes those without slowing down, the window doubles.
func (w *writeWindow) size() int {
	return max(int(math.Round(2*w.capacity)), fewestWrites)
}

func (w *writeWindow) hasRoom() bool {
	timely := 0
	for _, p := range w.admitted {
		if time.Since(p.since) < overdueAfter {
			timely++
		}
	}
	return timely < w.size() && len(w.admitted) < mostWrites
}
