package guest

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

const progressInterval = 5 * time.Second

// verified reads an image, and ends with an error unless all of it came and is right.
type verified struct {
	image    *download.Image
	checksum string
	// digest is nil without a checksum.
	digest   hash.Hash
	done     int64
	report   func(done, total int64)
	reported time.Time
	// ended is what Read has ended with.
	ended error
}

func newVerified(image *download.Image, checksum string, report func(done, total int64)) *verified {
	v := &verified{image: image, checksum: checksum, report: report}
	switch {
	case strings.HasPrefix(checksum, "sha512:"):
		v.digest = sha512.New()
	case checksum != "":
		v.digest = sha256.New()
	}
	return v
}

func (v *verified) Read(into []byte) (n int, _ error) {
	if v.ended == nil {
		n, v.ended = v.read(into)
	}
	return n, v.ended
}

func (v *verified) read(into []byte) (int, error) {
	n, err := v.image.Read(into)
	v.done += int64(n)
	if v.digest != nil {
		v.digest.Write(into[:n])
	}
	if err != nil || time.Since(v.reported) > progressInterval {
		v.reported = time.Now()
		v.report(v.done, v.image.Bytes)
	}
	switch {
	case err == nil:
		return n, nil
	case !errors.Is(err, io.EOF):
		return n, fmt.Errorf("%s was cut short after %d bytes: %w", v.image.Name, v.done, err)
	case v.done == 0:
		return n, fmt.Errorf("%s is empty", v.image.Name)
	case v.image.Bytes >= 0 && v.done != v.image.Bytes:
		return n, fmt.Errorf("%s changed while it was read: %d bytes were expected, and %d were read", v.image.Name, v.image.Bytes, v.done)
	case v.digest != nil:
		algorithm, _, _ := strings.Cut(v.checksum, ":")
		if got := fmt.Sprintf("%s:%x", algorithm, v.digest.Sum(nil)); got != v.checksum {
			return n, fmt.Errorf("the checksum of %s is %s, but source_checksum is %s", v.image.Name, got, v.checksum)
		}
	}
	return n, io.EOF
}

func logProgress(ctx context.Context, volume string, done, total int64) {
	fields := map[string]any{"volume": volume, "bytes": done}
	if total > 0 {
		fields["percent"] = done * 100 / total
	}
	logs.Info(ctx, "uploading", fields)
}
