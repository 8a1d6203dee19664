package ssh

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// stream is a channel or a process as a connection whose Close ends reads and
// writes at once. A channel's own waits for the other side, which may be dead.
type stream struct {
	net.Conn
	release func()

	mu    sync.Mutex
	cause error
}

// newStream calls why once the reader has ended, for what Read returns in place of io.EOF.
func newStream(reader io.Reader, writer io.Writer, why func() error, release func()) *stream {
	near, far := net.Pipe()
	s := &stream{Conn: near, release: sync.OnceFunc(release)}
	go func() { _, _ = io.Copy(writer, far) }()
	go func() {
		_, _ = io.Copy(far, reader)
		cause := why()
		s.mu.Lock()
		s.cause = cause
		s.mu.Unlock()
		_ = far.Close()
		s.release()
	}()
	return s
}

func (s *stream) Read(buffer []byte) (int, error) {
	n, err := s.Conn.Read(buffer)
	return n, s.explain(err)
}

func (s *stream) Write(data []byte) (int, error) {
	n, err := s.Conn.Write(data)
	return n, s.explain(err)
}

func (s *stream) explain(err error) error {
	if err == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.cause, err)
}

func (s *stream) Close() error {
	go s.release()
	return s.Conn.Close()
}

// tail keeps the last words of a command.
type tail struct{ text []byte }

func (t *tail) Write(data []byte) (int, error) {
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-2000):]
	return len(data), nil
}

// explain adds them to the command's error.
func (t *tail) explain(err error) error {
	if words := strings.TrimSpace(string(t.text)); err != nil && words != "" {
		return fmt.Errorf("%w: %s", err, words)
	}
	return err
}

func startProxyCommand(command string) (net.Conn, error) {
	cmd := exec.Command("sh", "-c", "exec "+command) //nolint:gosec // the user's own ssh_config asks for it
	stderr := &tail{}
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	return newStream(stdout, stdin, func() error {
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("ProxyCommand: %w", stderr.explain(err))
		}
		return nil
	}, func() { _ = cmd.Process.Kill() }), nil
}
