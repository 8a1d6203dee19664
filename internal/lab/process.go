// Package lab starts the real servers that the tests and the demo run against.
// Everything listens on loopback only, or inside a network namespace with no route out.
package lab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// python is Debian's, which may not be first on the PATH. It runs the scripts that need no server's modules.
const python = "/usr/bin/python3"

// A server that dies is noticed at once, so only one that hangs waits this long.
const startTimeout = 5 * time.Minute

// freePort stays below the range that Linux hands out: a proxy could get such a port before a slow server has bound it.
func freePort() (port int, err error) {
	const lowest, firstEphemeral = 20000, 32768
	for range 100 {
		port = lowest + rand.IntN(firstEphemeral-lowest)
		var listener net.Listener
		listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

// server is a process that the lab started, and that dies with the lab.
type server struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func startServer(dir, name string, cmd *exec.Cmd) (*server, error) {
	s := &server{cmd: cmd, log: filepath.Join(dir, name+".log"), exited: make(chan struct{})}
	log, err := os.OpenFile(s.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	return s, nil
}

// await polls until ready, and quotes the log if the server dies or is too slow.
func (s *server) await(ctx context.Context, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !ready() {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-s.exited:
		case <-ctx.Done():
			s.stop()
		}
		log, _ := os.ReadFile(s.log)
		return fmt.Errorf("%s did not come up:\n%s", filepath.Base(s.log), log[max(0, len(log)-4000):])
	}
	return nil
}

func (s *server) stop() {
	select {
	case <-s.exited:
	default:
		_ = syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL)
		<-s.exited
	}
}
