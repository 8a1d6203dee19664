package guest

import (
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

// maxWindowMiB bounds the memory of one upload. xz -9 needs 64, and zstd --long 128.
const maxWindowMiB = 128

// The name decides, not the content: an initrd.img is compressed too, and may be several archives in a row.
var decoders = map[string]func(io.Reader) (io.Reader, error){
	".gz":  func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	".bz2": func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }, //nolint:unparam // the type of the table
	".xz":  func(r io.Reader) (io.Reader, error) { return xz.NewReader(r, maxWindowMiB<<20) },
	".zst": func(r io.Reader) (io.Reader, error) {
		// With a concurrency of one it starts no goroutine, and so needs no Close.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowMiB<<20))
	},
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// isCompressed is false for a tar archive, which would be no disk image once unpacked either.
func isCompressed(name string) bool {
	return decoders[extension(name)] != nil && extension(strings.TrimSuffix(name, path.Ext(name))) != ".tar"
}

// storedBytes is the length of what unpack gives, or -1 if only the end will tell.
func storedBytes(image *download.Image) int64 {
	if isCompressed(image.Name) {
		return -1
	}
	return image.Bytes
}

func checkPoolTakes(pool libvirt.StoragePool, name string) error {
	if isCompressed(name) && !pool.HoldsFiles() {
		return fmt.Errorf("%s is compressed, and a pool of type %q must know a volume's size before the upload: unpack the image first", name, pool.Type)
	}
	return nil
}

// unpack returns the disk image that source is, or holds.
func unpack(source *verified) (io.Reader, error) {
	name := source.image.Name
	if !isCompressed(name) {
		return source, nil
	}
	decoder, err := decoders[extension(name)](source)
	u := &unpacked{source: source, decoder: decoder}
	if err != nil {
		return nil, u.explain(err)
	}
	return u, nil
}

type unpacked struct {
	source  *verified
	decoder io.Reader
	done    int64
}

func (u *unpacked) Read(into []byte) (int, error) {
	n, err := u.decoder.Read(into)
	u.done += int64(n)
	switch {
	case err == nil:
		return n, nil
	case !errors.Is(err, io.EOF):
		return n, u.explain(err)
	}
	// The checksum is known only at the end of the source.
	if _, err := io.Copy(io.Discard, u.source); err != nil {
		return n, err
	}
	if u.done == 0 {
		return n, fmt.Errorf("%s is empty once it is unpacked", u.source.image.Name)
	}
	return n, io.EOF
}

// explain does not wrap err, which may be an io.EOF that would pass for a good end.
func (u *unpacked) explain(err error) error {
	name := u.source.image.Name
	switch {
	case u.source.ended != nil && !errors.Is(u.source.ended, io.EOF):
		return u.source.ended
	case errors.Is(err, xz.ErrMemlimit), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%s needs more than the limit of %d MiB of memory to unpack: unpack the image yourself, and give the result as source", name, maxWindowMiB)
	}
	return fmt.Errorf("%s cannot be unpacked: it is damaged, or is not the %s file that its name says (%s)", name, extension(name), err.Error())
}
