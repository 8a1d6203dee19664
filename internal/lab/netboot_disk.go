package lab

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Disk is the raw, sparse file of a machine's disk. Its methods read the file, and ask no server.
type Disk string

func (n *Netboot) diskDir() string { return filepath.Join(n.Libvirt.Dir, "disks") }

// Disk returns the disk with a serial number of cluster/metal.tf.
func (n *Netboot) Disk(serial string) Disk { return Disk(filepath.Join(n.diskDir(), serial)) }

// Partitions counts the entries of the disk's MBR. A GPT has an MBR too, with one entry.
func (d Disk) Partitions() (int, error) {
	const entriesAt, entrySize, typeAt, signatureAt = 446, 16, 4, 510
	file, err := os.Open(string(d))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sector := make([]byte, 512)
	if _, err := io.ReadFull(file, sector); err != nil {
		return 0, err
	}
	if string(sector[signatureAt:]) != "\x55\xaa" {
		return 0, nil
	}
	count := 0
	for entry := range slices.Chunk(sector[entriesAt:signatureAt], entrySize) {
		if entry[typeAt] != 0 {
			count++
		}
	}
	return count, nil
}

// Digest changes with any byte of the disk. It skips the file's holes, which are nearly all of it.
func (d Disk) Digest() (string, error) {
	file, err := os.Open(string(d))
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	block, zeros := make([]byte, 4096), make([]byte, 4096)
	for {
		offset, err := nextData(file)
		if errors.Is(err, syscall.ENXIO) {
			return fmt.Sprintf("%x", sum.Sum(nil)), nil
		}
		if err != nil {
			return "", err
		}
		if _, err := io.ReadFull(file, block); err != nil {
			return "", err
		}
		// Written zeros and a hole are the same bytes.
		if !bytes.Equal(block, zeros) {
			_, _ = fmt.Fprintf(sum, "%d:%s", offset, block)
		}
	}
}

// nextData moves past a hole, if the file is at one. ENXIO means that no data follows.
func nextData(file *os.File) (int64, error) {
	offset, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	return file.Seek(offset, unix.SEEK_DATA)
}
