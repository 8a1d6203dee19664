package benchmark

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const mostOfVirsh = 1.2

// withLibvirt returns a run on a libvirtd of its own, so that no lease or file is left from the last.
func (r *runner) withLibvirt(run func(libvirt *lab.Libvirt) time.Duration) func() time.Duration {
	return func() time.Duration {
		libvirt, err := lab.StartLibvirt(r.Context())
		require.NoError(r, err)
		defer libvirt.Close()
		// A new libvirtd probes QEMU once, which would add the same seconds to both sides.
		for _, args := range [][]string{{"capabilities"}, {"pool-create-as", "bench", "dir", "--target", libvirt.Dir + "/bench", "--build"}} {
			_, err := libvirt.Virsh(r.Context(), args...)
			require.NoError(r, err)
		}
		syscall.Sync()
		return run(libvirt)
	}
}

func BenchmarkSixGuests(b *testing.B) {
	r, key := newRunner(b), lab.NewKey()
	guest, err := lab.TinyGuest(b.Context())
	require.NoError(b, err)
	keyFile := filepath.Join(b.TempDir(), "key")
	require.NoError(b, os.WriteFile(keyFile, []byte(key.Private), 0o600))

	boot := func(run func(string, ...string) time.Duration, file string) func() time.Duration {
		return r.withLibvirt(func(libvirt *lab.Libvirt) time.Duration {
			took := run(file, "LIBVIRT_DEFAULT_URI="+libvirt.URI, "TF_VAR_image="+guest.Disk, "TF_VAR_key="+key.Public)
			for n := 1; n <= 6; n++ {
				out, err := libvirt.Command(b.Context(), "ssh", "-F", "none", "-i", keyFile, "-o", "BatchMode=yes", "-o", "ConnectTimeout=60", "-o", "LogLevel=error",
					"-o", "UserKnownHostsFile="+libvirt.Dir+"/known_hosts", "-o", "StrictHostKeyChecking=accept-new", fmt.Sprint("root@192.0.2.1", n), "hostname").CombinedOutput()
				require.NoError(b, err, "%s", out)
				require.Equal(b, fmt.Sprint("guest", n), strings.TrimSpace(string(out)))
			}
			return took
		})
	}
	compare(b, mostOfVirsh, boot(r.apply, "six_guests.tf"), boot(r.script, "six_guests.sh"))
}

func BenchmarkUploadOneGiB(b *testing.B) {
	r := newRunner(b)
	// Random, so that the provider finds no hole to leave out.
	image, err := os.Create(filepath.Join(b.TempDir(), "image"))
	require.NoError(b, err)
	_, err = io.CopyN(image, rand.Reader, 1<<30)
	require.NoError(b, err)
	require.NoError(b, image.Close())

	upload := func(run func(string, ...string) time.Duration, file string) func() time.Duration {
		return r.withLibvirt(func(libvirt *lab.Libvirt) time.Duration {
			took := run(file, "LIBVIRT_DEFAULT_URI="+libvirt.URI, "TF_VAR_image="+image.Name())
			out, err := exec.CommandContext(b.Context(), "cmp", image.Name(), libvirt.Dir+"/bench/image").CombinedOutput()
			require.NoError(b, err, "%s", out)
			return took
		})
	}
	compare(b, mostOfVirsh, upload(r.apply, "upload.tf"), upload(r.script, "upload.sh"))

	megabytes := float64(r.peakBytes) / 1e6
	b.ReportMetric(megabytes, "provider-MB")
	require.Positive(b, megabytes, "the provider's memory could not be read")
	require.Less(b, megabytes, 100.0, "the provider's peak memory, in MB")
}
