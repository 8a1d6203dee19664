package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// The ports of libvirtd inside the lab.
const (
	LibvirtTCP = 16509
	LibvirtTLS = 16514
)

// Relay leads from a loopback port to one inside the libvirt lab, and fails as a network does.
type Relay struct {
	Port int

	listener net.Listener
	silent   atomic.Bool
	accepted atomic.Int32
	open     sync.Map
}

// Relay returns one to a port on the lab's own loopback. For 0, that is the same number as outside.
func (l *Libvirt) Relay(port int) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, Port: listener.Addr().(*net.TCPAddr).Port}
	if port == 0 {
		port = r.Port
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r.accepted.Add(1)
			r.open.Store(conn, nil)
			go r.serve(l, conn, port)
		}
	}()
	return r, nil
}

func (r *Relay) serve(l *Libvirt, conn net.Conn, port int) {
	defer r.open.Delete(conn)
	defer conn.Close()
	// Without root, only another process can enter the lab's network.
	socat := l.Command(context.Background(), "socat", "-t0", "-b262144", "-", fmt.Sprintf("TCP:127.0.0.1:%d,nodelay", port))
	socat.Stdout = &direction{relay: r, to: conn}
	stdin, err := socat.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(&direction{relay: r, to: stdin}, conn)
		_ = stdin.Close()
	}()
	_ = socat.Run()
}

// direction stays silent once it has dropped anything: TCP has no gaps.
type direction struct {
	relay   *Relay
	to      io.Writer
	dropped bool
}

func (d *direction) Write(data []byte) (int, error) {
	d.dropped = d.dropped || d.relay.silent.Load()
	if d.dropped {
		return len(data), nil
	}
	return d.to.Write(data)
}

// Address is host:port.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// Connections counts all that were ever accepted.
func (r *Relay) Connections() int { return int(r.accepted.Load()) }

// Silence drops all data, or stops doing so, and closes nothing.
func (r *Relay) Silence(silent bool) { r.silent.Store(silent) }

// Cut closes the connections that are open. It lists them first, to spare those of a client that reconnects at once.
func (r *Relay) Cut() {
	var open []net.Conn
	for conn := range r.open.Range {
		open = append(open, conn.(net.Conn))
	}
	for _, conn := range open {
		_ = conn.Close()
	}
}

// Close cuts, and refuses new connections.
func (r *Relay) Close() {
	_ = r.listener.Close()
	r.Cut()
}
