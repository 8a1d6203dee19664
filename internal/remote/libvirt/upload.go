package libvirt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
		source := &extents{content: content, holes: holes, buffer: make([]byte, chunkBytes), last: make([]byte, chunkBytes)}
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
			if err := checkStored(l, v, source.last, source.lastOffset); err != nil {
				return err
			}
		}
	})
}

// checkStored reads back the last data of a stream. libvirtd stops at a write
// that fails, and reports that only if more is sent after it has noticed.
func checkStored(l *golibvirt.Libvirt, v Volume, sent []byte, offset uint64) error {
	var stored bytes.Buffer
	if err := l.StorageVolDownload(v.ref(), &stored, offset, uint64(len(sent)), 0); err != nil || bytes.Equal(stored.Bytes(), sent) {
		return err
	}
	return fmt.Errorf("the hypervisor has not stored all of the upload: check that pool %q is not full", v.Pool)
}

// extents reads content one stretch of data at a time.
type extents struct {
	content        io.Reader
	holes          bool
	buffer, unsent []byte
	// offset is that of unsent, and zeros the length of the run before it.
	offset, zeros uint64
	// last is the latest chunk that was not blank.
	last       []byte
	lastOffset uint64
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
	blank = e.holes && n > 0 && bytes.Equal(e.unsent, zeroChunk[:n])
	if !blank && n > 0 {
		e.last, e.lastOffset, e.buffer = e.unsent, e.offset, e.last[:chunkBytes]
	}
	return blank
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
		e.zeros += chunkBytes
		if !e.fill() {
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
