package libvirt

import (
	"bytes"
	"context"
	"errors"
	"io"

	golibvirt "github.com/digitalocean/go-libvirt"
)

const (
	// libvirtd passes a packet on only when it has all of it, so small ones keep both sides busy.
	chunkBytes = 256 << 10
	// A hole costs a new stream and a flush, so a shorter one is sent as zeros.
	leastHoleBytes = 16 << 20
)

var zeroChunk = make([]byte, chunkBytes)

// Upload writes content into a volume. With holes, the volume must have its
// full size and read as zeros: long runs of them are then not sent.
func (h *Host) Upload(ctx context.Context, v Volume, content io.Reader, holes bool) error {
	return h.Stream(ctx, func(l *golibvirt.Libvirt) error {
		source := &extents{content: content, holes: holes, buffer: make([]byte, chunkBytes)}
		for {
			if err := source.skipHole(); err != nil || len(source.unsent) == 0 {
				return err
			}
			if err := l.StorageVolUpload(v.ref(), source, source.offset, 0, 0); err != nil {
				return err
			}
			if source.err != nil && !errors.Is(source.err, io.EOF) {
				return source.err
			}
		}
	})
}

// extents reads content one stretch of data at a time.
type extents struct {
	content        io.Reader
	holes          bool
	buffer, unsent []byte
	// offset is that of unsent, and zeros the length of the run before it.
	offset, zeros uint64
	// err is what content ended with. go-libvirt never sees it, and so ends each stream cleanly.
	err error
}

// fill reads the next chunk, and reports whether it may be left out.
func (e *extents) fill() (blank bool) {
	n := 0
	for n < len(e.buffer) && e.err == nil {
		var read int
		read, e.err = e.content.Read(e.buffer[n:])
		n += read
	}
	e.unsent = e.buffer[:n]
	return e.holes && n > 0 && bytes.Equal(e.unsent, zeroChunk[:n])
}

func (e *extents) skipHole() error {
	for e.zeros = 0; e.fill(); {
		e.offset += uint64(len(e.unsent))
	}
	if errors.Is(e.err, io.EOF) {
		return nil
	}
	return e.err
}

// Read ends at a hole.
func (e *extents) Read(into []byte) (int, error) {
	if len(e.unsent) == 0 {
		if e.zeros >= leastHoleBytes {
			return 0, io.EOF
		}
		if e.zeros += chunkBytes; !e.fill() {
			e.zeros = 0
		}
		if len(e.unsent) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(into, e.unsent)
	e.offset += uint64(len(e.unsent[:n]))
	e.unsent = e.unsent[n:]
	return n, nil
}
