package lab

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed scripts/libvirt.sh
var libvirtScript string

// Libvirt is a real libvirtd in network, mount and process namespaces of its own, with no route out.
type Libvirt struct {
	// URI is that of Socket, and works outside the namespaces too.
	URI, Socket string
	// Dir has the same path for libvirtd, so pools can go there.
	Dir string
	// PKI is a pkipath that the TLS listener accepts.
	PKI string

	server   *server
	lifeline io.Closer
}

// StartLibvirt returns once libvirtd answers.
func StartLibvirt(ctx context.Context) (*Libvirt, error) {
	// Not TMPDIR: a socket's path must be short, and the lab mounts over /run.
	dir, err := os.MkdirTemp("/tmp", "libvirt-lab-")
	if err != nil {
		return nil, err
	}
	l := &Libvirt{Dir: dir, Socket: dir + "/run/libvirt/libvirt-sock", PKI: dir + "/pki"}
	l.URI = "qemu:///system?socket=" + l.Socket
	if err := l.start(ctx); err != nil {
		l.Close()
		return nil, fmt.Errorf("%w\nThe lab needs `internal/lab/install.sh libvirt`, which make test runs, "+
			"and either root or user namespaces with a range in /etc/subuid and /etc/subgid", err)
	}
	return l, nil
}

func (l *Libvirt) start(ctx context.Context) (err error) {
	if err := WritePKI(l.PKI); err != nil {
		return err
	}
	args := []string{"--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user", "--map-auto")
	}
	cmd := exec.Command("unshare", append(args, "bash", "-c", libvirtScript)...)
	cmd.Dir = l.Dir
	if l.lifeline, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if l.server, err = startServer(l.Dir, "libvirtd", cmd); err != nil {
		return err
	}
	// The socket appears before the drivers are ready.
	return l.server.await(ctx, func() bool {
		ctx, cancel := context.WithTimeout(ctx, startTimeout)
		defer cancel()
		_, err := l.Virsh(ctx, "list")
		return err == nil
	})
}

// WritePKI makes a pkipath with a new CA.
func WritePKI(dir string) error {
	authority, err := NewAuthority()
	if err != nil {
		return err
	}
	return writeFiles(dir, map[string]string{"cacert.pem": authority.CA, "clientcert.pem": authority.Cert, "clientkey.pem": authority.Key})
}

func writeFiles(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// Close ends libvirtd and its guests, and removes Dir.
func (l *Libvirt) Close() {
	if l.server != nil {
		// Ended this way, the server exits only after every process in it has.
		_ = l.lifeline.Close()
		select {
		case <-l.server.exited:
		case <-time.After(30 * time.Second):
			l.server.stop()
		}
	}
	_ = os.RemoveAll(l.Dir)
}

// Virsh returns what virsh prints, without headings or the space around it.
func (l *Libvirt) Virsh(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "virsh", append([]string{"--quiet", "--connect", l.URI}, args...)...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "LC_ALL=C.UTF-8"), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("virsh %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return strings.TrimSpace(string(out)), err
}

// Command returns a program that runs where it can reach the guests.
func (l *Libvirt) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return l.enter(ctx, nil, name, args...)
}

func (l *Libvirt) enter(ctx context.Context, moreNamespaces []string, name string, args ...string) *exec.Cmd {
	enter := append([]string{"--target", strconv.Itoa(l.server.cmd.Process.Pid), "--net"}, moreNamespaces...)
	if os.Geteuid() != 0 {
		enter = append(enter, "--user", "--preserve-credentials")
	}
	cmd := exec.CommandContext(ctx, "nsenter", slices.Concat(enter, []string{"--", name}, args)...)
	cmd.Env = append(os.Environ(), "LIBVIRT_DEFAULT_URI="+l.URI)
	return cmd
}

// MountTmpfs puts a small file system on a directory, as the daemon alone sees it.
func (l *Libvirt) MountTmpfs(ctx context.Context, dir string, bytes int) error {
	if out, err := l.enter(ctx, []string{"--mount"}, "mount", "-t", "tmpfs", "-o", "size="+strconv.Itoa(bytes), "none", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("mount: %w: %s", err, out)
	}
	return nil
}
