package ironic

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWritesWithAFreshReadGoFirstAndNewWorkLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window := &writeWindow{free: 1}
		require.NoError(t, window.enter(t.Context(), nil))
		var served []string
		join := func(name string, seen *Node) {
			go func() {
				assert.NoError(t, window.enter(t.Context(), seen))
				served = append(served, name)
				window.leave()
			}()
			synctest.Wait()
		}
		join("read 1", nil)
		join("stale 1", &Node{ReadAt: time.Now()})
		join("read 2", nil)
		join("stale 2", &Node{ReadAt: time.Now()})
		time.Sleep(2 * FreshFor)
		join("fresh", &Node{ReadAt: time.Now()})
		require.Empty(t, served)

		window.leave()
		synctest.Wait()
		require.Equal(t, []string{"fresh", "stale 1", "stale 2", "read 1", "read 2"}, served)
		require.Equal(t, 1, window.free)
	})
}

func TestAWriteThatIsCalledOffKeepsNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window := &writeWindow{free: 1}
		for range 100 {
			require.NoError(t, window.enter(t.Context(), nil))
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				if window.enter(ctx, nil) == nil {
					window.leave()
				}
			}()
			synctest.Wait()
			cancel()
			window.leave() // races with the waiter, which may be admitted as it gives up
			synctest.Wait()
			require.Equal(t, 1, window.free)
			require.Empty(t, window.waiting)
			require.ErrorIs(t, window.enter(ctx, nil), context.Canceled)
		}
	})
}
