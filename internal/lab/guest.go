package lab

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

//go:embed scripts/tiny-guest.sh
var tinyGuestScript string

//go:embed scripts/cloud-guest.sh
var cloudGuestScript string

// Guest is the files of a guest. Nothing may write to them.
type Guest struct {
	// Disk is a qcow2 image. Kernel and Initrd are for direct kernel boot.
	Disk, Kernel, Initrd string
}

// TinyGuest returns a guest that answers SSH seconds after power-on, even
// without KVM. Its builder, scripts/tiny-guest.sh, says what it can do.
func TinyGuest(ctx context.Context) (Guest, error) {
	return buildGuest(ctx, "tiny-guest", tinyGuestScript)
}

// EtcdGuest is TinyGuest with Debian's etcd and etcdctl in /disk.
func EtcdGuest(ctx context.Context) (Guest, error) {
	return buildGuest(ctx, "etcd-guest", tinyGuestScript, "etcd-server", "etcd-client")
}

// CloudGuest returns Debian with the real cloud-init, for direct kernel boot. It takes minutes to build and to boot.
func CloudGuest(ctx context.Context) (Guest, error) {
	return buildGuest(ctx, "cloud-guest", cloudGuestScript)
}

// buildGuest runs a builder once for each version of its text, whichever process asks first.
func buildGuest(ctx context.Context, name, script string, args ...string) (Guest, error) {
	tools, err := toolsDir(ctx)
	if err != nil {
		return Guest{}, err
	}
	lock, err := os.Create(filepath.Join(tools, name+".lock"))
	if err != nil {
		return Guest{}, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return Guest{}, err
	}

	sum := sha256.Sum256([]byte(script))
	dir := filepath.Join(tools, fmt.Sprintf("%s-%x", name, sum[:6]))
	guest := Guest{Disk: dir + "/disk.qcow2", Kernel: dir + "/vmlinuz", Initrd: dir + "/initrd"}
	if _, err := os.Stat(dir); err == nil {
		return guest, nil
	}
	unfinished := dir + ".unfinished"
	defer os.RemoveAll(unfinished)
	if out, err := exec.CommandContext(ctx, "bash", append([]string{"-c", script, name, unfinished}, args...)...).CombinedOutput(); err != nil {
		return Guest{}, fmt.Errorf("cannot build the %s: %w\n%s", name, err, out[max(0, len(out)-4000):])
	}
	return guest, os.Rename(unfinished, dir)
}

// toolsDir is the project's .tools.
func toolsDir(ctx context.Context) (string, error) {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("cannot find the project: %w", err)
	}
	dir := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), ".tools")
	return dir, os.MkdirAll(dir, 0o750)
}
