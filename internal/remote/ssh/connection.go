package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	gossh "golang.org/x/crypto/ssh"
)

// ErrRefused means that the host took none of the keys.
var ErrRefused = errors.New("the login was refused")

// connection is one login, which ends itself when the host falls silent.
type connection struct {
	client   *gossh.Client
	wire     *wire
	sessions atomic.Int32
}

// wire knows whether the host has been heard, and why the connection ended.
type wire struct {
	net.Conn
	heard atomic.Bool
	cause atomic.Pointer[error]
}

func (w *wire) Read(buffer []byte) (int, error) {
	n, err := w.Conn.Read(buffer)
	w.heard.Store(true)
	if err != nil {
		w.end(fmt.Errorf("the SSH connection was closed: %w", err))
	}
	return n, err
}

func (w *wire) end(cause error) {
	w.cause.CompareAndSwap(nil, &cause)
	_ = w.Close()
}

// lost returns why the connection has ended, or nil.
func (w *wire) lost() error {
	if cause := w.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// logIn gives up when ctx ends, and then the connection no longer depends on ctx.
func (c Config) logIn(ctx context.Context, h hop, dial func() (net.Conn, error)) (*connection, error) {
	keys, err := c.keys(ctx, h)
	if err != nil {
		return nil, err
	}
	algorithms, err := h.hostKeyAlgorithms()
	if err != nil {
		return nil, err
	}
	conn, err := dial()
	if err != nil {
		return nil, err
	}
	w := &wire{Conn: conn}
	defer context.AfterFunc(ctx, func() { w.end(context.Cause(ctx)) })()

	session, channels, requests, err := gossh.NewClientConn(w, h.address(), &gossh.ClientConfig{
		User: h.user, Auth: []gossh.AuthMethod{gossh.PublicKeys(keys.signers...)},
		HostKeyCallback: h.checkHostKey, HostKeyAlgorithms: algorithms,
	})
	var untrusted *HostKeyError
	switch {
	case err == nil:
		connection := &connection{client: gossh.NewClient(session, channels, requests), wire: w}
		go connection.keepAlive(c.Timeout)
		return connection, nil
	case errors.As(err, &untrusted):
		return nil, untrusted
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	// x/crypto has no types for these.
	case strings.Contains(err.Error(), "unable to authenticate"), strings.Contains(err.Error(), "Too many authentication failures"):
		return nil, keys.refused()
	}
	return nil, err
}

// keepAlive takes any byte for an answer: on a slow link, the answer itself waits behind data.
func (c *connection) keepAlive(timeout time.Duration) {
	const probes = 4
	ticker := time.NewTicker(timeout / probes)
	defer ticker.Stop()
	for missed := 0; c.wire.lost() == nil; <-ticker.C {
		missed++
		if c.wire.heard.Swap(false) {
			missed = 0
		}
		if missed == probes {
			c.wire.end(fmt.Errorf("no answer for %s", timeout))
			return
		}
		go func() { _, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) }()
	}
}

func (c *connection) dial(ctx context.Context, network, address string) (net.Conn, error) {
	channel, err := c.client.DialContext(ctx, network, address)
	if err != nil {
		return nil, cmp.Or(c.wire.lost(), err)
	}
	return newStream(channel, channel, c.wire.lost, func() { _ = channel.Close() }), nil
}

// errBusy is a server's MaxSessions.
var errBusy = errors.New("the host allows no more sessions")

// start returns a command's standard input and output.
func (c *connection) start(ctx context.Context, command string, input io.Reader) (net.Conn, error) {
	type result struct {
		conn net.Conn
		err  error
	}
	started := make(chan result)
	go func() {
		conn, err := c.startSession(command, input)
		select {
		case started <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case r := <-started:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *connection) startSession(command string, input io.Reader) (net.Conn, error) {
	c.sessions.Add(1)
	session, err := c.client.NewSession()
	if err != nil {
		if c.sessions.Add(-1) > 0 && errors.As(err, new(*gossh.OpenChannelError)) {
			return nil, errBusy
		}
		return nil, cmp.Or(c.wire.lost(), err)
	}
	release := func() {
		_ = session.Close()
		c.sessions.Add(-1)
	}
	stderr, stdin := &tail{}, io.Discard
	session.Stdin, session.Stderr = input, stderr
	// These fail only for a session that has started, or has those set.
	stdout, _ := session.StdoutPipe()
	if input == nil {
		stdin, _ = session.StdinPipe()
	}
	if err := session.Start(command); err != nil {
		release()
		return nil, err
	}
	return newStream(stdout, stdin, func() error {
		if err := session.Wait(); err != nil {
			return cmp.Or(c.wire.lost(), stderr.explain(err))
		}
		return nil
	}, release), nil
}
