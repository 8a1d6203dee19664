package libvirt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
)

const (
	// Small enough that a slow upload shows signs of life.
	writeChunk = 256 << 10
	// unwindTime is how long calls get to notice that their connection is closed.
	unwindTime = 3 * time.Second
)

var errNotLibvirt = errors.New("the server that answers is not libvirt: check the URI's transport and port")

// link is a connection that knows when it was last heard from, and why it ended.
type link struct {
	net.Conn
	client *golibvirt.Libvirt

	opened   time.Time
	lastLife atomic.Int64 // since opened
	answered bool
	cause    atomic.Pointer[error]
	ended    chan struct{}
}

func newLink(conn net.Conn) *link {
	l := &link{Conn: conn, opened: time.Now(), ended: make(chan struct{})}
	l.client = golibvirt.NewWithDialer(dialers.NewAlreadyConnected(&replyFirst{Conn: l}))
	return l
}

// Read hides its errors from go-libvirt, which spins on a timeout.
func (l *link) Read(buffer []byte) (int, error) {
	n, err := l.Conn.Read(buffer)
	switch {
	case n > 0 && !l.answered && buffer[0] != 0: // go-libvirt would take a banner for a length of gigabytes
		l.end(errNotLibvirt)
		return 0, io.EOF
	case n > 0:
		l.answered = true
		l.alive()
	case err != nil:
		l.broke(err)
		return 0, io.EOF
	}
	return n, nil
}

func (l *link) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, writeChunk) {
		n, err := l.Conn.Write(chunk)
		written += n
		if err != nil {
			l.broke(err)
			return written, err
		}
		// A small write, such as a ping, fits in a buffer on a dead link too.
		if n > writeChunk/2 {
			l.alive()
		}
	}
	return written, nil
}

func (l *link) Close() error {
	l.end(net.ErrClosed)
	return nil
}

func (l *link) alive() { l.lastLife.Store(int64(time.Since(l.opened))) }

func (l *link) silence() time.Duration {
	return time.Since(l.opened) - time.Duration(l.lastLife.Load())
}

func (l *link) broke(err error) { l.end(fmt.Errorf("the connection was lost: %w", err)) }

func (l *link) end(cause error) {
	if l.cause.CompareAndSwap(nil, &cause) {
		close(l.ended)
		go l.Conn.Close() // TLS and SSH say goodbye first, which blocks on a dead link
	}
}

// lost returns why the link has ended, or nil.
func (l *link) lost() error {
	if cause := l.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// run ends the link if ctx ends or the daemon falls silent. A slow call is not
// silence: libvirtd keeps workers aside for calls such as the ping.
func (l *link) run(ctx context.Context, timeout time.Duration, calls func(*golibvirt.Libvirt) error) error {
	l.alive()
	done := make(chan error, 1)
	go func() { done <- calls(l.client) }()
	ticker := time.NewTicker(timeout / 4)
	defer ticker.Stop()
	for l.lost() == nil {
		select {
		case err := <-done:
			return err
		case <-l.ended:
		case <-ctx.Done():
			l.end(ctx.Err())
		case <-ticker.C:
			if l.silence() >= timeout {
				l.end(fmt.Errorf("the connection was lost: no answer for %s", timeout))
			} else {
				go func() { _, _ = l.client.ConnectGetLibVersion() }()
			}
		}
	}
	select {
	case err := <-done:
		return err
	case <-time.After(unwindTime): // go-libvirt can deadlock on a stream that has failed
		return l.lost()
	}
}
