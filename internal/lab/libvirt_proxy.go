package lab

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Fate is what becomes of a call to libvirt.
type Fate int

// The fates. The last two cut the connection.
const (
	Passed Fate = iota
	CallLost
	ReplyLost
)

// writingCalls are the procedures of remote_protocol.x that define, start, change, stop or delete.
var writingCalls = []uint32{9, 11, 12, 29, 33, 39, 41, 42, 48, 49, 77, 78, 79, 80, 81, 82, 90, 93, 94, 142, 146, 208, 231, 251, 260, 264, 291}

// packet is a length, a program, its version, a procedure, a type, a serial number, a status and a body.
type packet []byte

func (p packet) procedure() uint32 { return binary.BigEndian.Uint32(p[12:]) }
func (p packet) isCall() bool      { return binary.BigEndian.Uint32(p[16:]) == 0 }
func (p packet) isReply() bool     { return binary.BigEndian.Uint32(p[16:]) == 1 }
func (p packet) serial() uint32    { return binary.BigEndian.Uint32(p[20:]) }

func readPacket(from io.Reader) (packet, error) {
	p := make(packet, 28)
	if _, err := io.ReadFull(from, p); err != nil {
		return nil, err
	}
	p = append(p, make([]byte, int(binary.BigEndian.Uint32(p))-len(p))...)
	_, err := io.ReadFull(from, p[28:])
	return p, err
}

// LibvirtProxy stands in front of libvirtd's socket, and loses single calls or their replies.
type LibvirtProxy struct {
	URI string

	listener net.Listener
	// busy is held for reading by each connection.
	busy sync.RWMutex
}

// Proxy returns one that asks decide about each call.
func (l *Libvirt) Proxy(decide func(writes bool) Fate) (*LibvirtProxy, error) {
	dir, err := os.MkdirTemp(l.Dir, "proxy-")
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(dir, "sock")
	p := &LibvirtProxy{URI: "qemu:///system?socket=" + socket}
	if p.listener, err = net.Listen("unix", socket); err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := p.listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, l.Socket, decide)
		}
	}()
	return p, nil
}

func (p *LibvirtProxy) serve(client net.Conn, socket string, decide func(bool) Fate) {
	p.busy.RLock()
	defer p.busy.RUnlock()
	defer client.Close()
	server, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer server.Close()

	var unanswered atomic.Int32
	var doomed sync.Map
	go func() {
		defer client.Close()
		defer unanswered.Store(0)
		for answer, err := readPacket(server); err == nil; answer, err = readPacket(server) {
			if _, lost := doomed.Load(answer.serial()); lost && answer.isReply() {
				_ = client.Close()
			}
			_, _ = client.Write(answer)
			if answer.isReply() {
				unanswered.Add(-1)
			}
		}
	}()
	for request, err := readPacket(client); err == nil; request, err = readPacket(client) {
		if request.isCall() {
			fate := decide(slices.Contains(writingCalls, request.procedure()))
			if fate == CallLost {
				break
			}
			unanswered.Add(1)
			if fate == ReplyLost {
				doomed.Store(request.serial(), nil)
			}
		}
		_, _ = server.Write(request)
	}
	_ = client.Close()
	for end := time.Now().Add(time.Minute); unanswered.Load() > 0 && time.Now().Before(end); {
		time.Sleep(10 * time.Millisecond)
	}
}

// Drain returns once every client has gone, and libvirtd has finished what they asked.
func (p *LibvirtProxy) Drain() {
	p.busy.Lock()
	defer p.busy.Unlock()
}

// Close refuses new connections.
func (p *LibvirtProxy) Close() { _ = p.listener.Close() }
