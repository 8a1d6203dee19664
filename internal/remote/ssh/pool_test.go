package ssh_test

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gossh "golang.org/x/crypto/ssh"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

func (u *user) startEcho(pool *ssh.Pool) net.Conn {
	conn, err := pool.Start(u.Context(), u.target, "cat")
	require.NoError(u, err)
	u.Cleanup(func() { _ = conn.Close() })
	_, err = conn.Write([]byte("x"))
	require.NoError(u, err)
	_, err = io.ReadFull(conn, make([]byte, 1))
	require.NoError(u, err)
	return conn
}

func TestParallelCommandsShareOneLogin(t *testing.T) {
	u := newUser(t)
	pool := ssh.NewPool(u.config)
	require.Zero(t, u.server.Connections())
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			out, err := pool.Run(t.Context(), u.target, "cat", "$(text)")
			assert.NoError(t, err)
			assert.Equal(t, "$(text)", out)
		})
	}
	all.Wait()

	out, err := pool.Run(t.Context(), u.target, "echo so far; echo no room >&2; exit 3", "")
	var exit *gossh.ExitError
	require.ErrorAs(t, err, &exit)
	require.Equal(t, 3, exit.ExitStatus())
	require.ErrorContains(t, err, "no room")
	require.Equal(t, "so far\n", out)
	require.Equal(t, 1, u.server.Connections())
}

func TestALimitOnSessionsLeadsToMoreLogins(t *testing.T) {
	u := newUser(t, "MaxSessions 2")
	pool := ssh.NewPool(u.config)
	for range 3 {
		u.startEcho(pool)
	}
	require.Equal(t, 2, u.server.Connections())
}

func TestCancellingACommandSparesTheConnection(t *testing.T) {
	u := newUser(t)
	pool := ssh.NewPool(u.config)
	u.startEcho(pool)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := pool.Run(ctx, u.target, "sleep 600", "")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	u.startEcho(pool)
	require.Equal(t, 1, u.server.Connections())
}

func TestADeadLinkEndsAndIsReplaced(t *testing.T) {
	u := newUser(t)
	u.config.Timeout = 2 * time.Second
	pool := ssh.NewPool(u.config)
	_, err := pool.Run(t.Context(), u.target, "sleep 3", "")
	require.NoError(t, err, "a quiet command is not a dead link")

	conn := u.startEcho(pool)
	u.server.Silence(true)
	var mute sync.WaitGroup
	mute.Go(func() {
		_, err := ssh.NewPool(u.config).Run(t.Context(), u.target, "true", "")
		assert.ErrorContains(t, err, "no answer for 2s")
	})
	_, err = io.ReadAll(conn)
	require.ErrorContains(t, err, "no answer for 2s")
	mute.Wait()

	u.server.Silence(false)
	conn = u.startEcho(pool)
	u.server.Cut()
	_, err = io.ReadAll(conn)
	require.ErrorContains(t, err, "connection was closed")
	u.startEcho(pool)
}
