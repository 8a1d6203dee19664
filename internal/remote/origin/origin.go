// Package origin remembers which server a resource is on, so that another server's "not found" drops nothing from the state.
package origin

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// mostProbes bounds the requests that look for a resource's other objects.
const mostProbes = 20

// Check lasts for one call on one resource. It is safe for concurrent use.
type Check struct {
	recorded string
	ids      func() []string

	mu      sync.Mutex
	used    string
	refused bool

	probe sync.Once
	// moved is set if the server in use has turned out to be the recorded one, at a new URL.
	moved atomic.Bool
}

type checkKey struct{}

// NewCheck takes the URL at which the resource was last found, or "", and what lists the IDs in its state.
func NewCheck(ctx context.Context, recorded string, ids func() []string) (context.Context, *Check) {
	c := &Check{recorded: recorded, ids: sync.OnceValue(ids)}
	return context.WithValue(ctx, checkKey{}, c), c
}

// URL returns what to record after the call. A call that has failed proves nothing about its server.
func (c *Check) URL(succeeded bool) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.used == "" || c.refused || !succeeded {
		return c.recorded
	}
	return c.used
}

// Use notes the server that the call speaks to.
func Use(ctx context.Context, url string) {
	if c, found := ctx.Value(checkKey{}).(*Check); found {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.used = url
	}
}

// atNewURL returns the call's check if id is the resource's own, and url is not the recorded one.
func atNewURL(ctx context.Context, url, id string) *Check {
	c, found := ctx.Value(checkKey{}).(*Check)
	if !found || c.recorded == "" || c.recorded == url || !slices.Contains(c.ids(), id) {
		return nil
	}
	return c
}

// Found notes that the server at url has an object.
func Found(ctx context.Context, url, id string) {
	if c := atNewURL(ctx, url, id); c != nil {
		c.moved.Store(true)
	}
}

// Doubt returns nil if the server at url can tell that an object is gone.
// A server at a new URL can if it has had any of the resource's objects, or exists finds one on it.
func Doubt(ctx context.Context, url, id string, exists func(id string) bool) error {
	c := atNewURL(ctx, url, id)
	if c == nil || c.moved.Load() {
		return nil
	}
	c.probe.Do(func() {
		ids := c.ids()
		if slices.ContainsFunc(ids[:min(len(ids), mostProbes)], func(other string) bool { return other != id && exists(other) }) {
			c.moved.Store(true)
		}
	})
	if c.moved.Load() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused = true
	return fmt.Errorf("%s is not at %s, but was last seen at %s, so it may still exist there. Point the provider at that server again. "+
		"If the server has a new URL and the object is really gone, remove the resource with terraform state rm", id, url, c.recorded)
}
