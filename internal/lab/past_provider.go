package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// ErrNoHistory means that this is a shallow clone, or no clone.
var ErrNoHistory = errors.New("git does not have that commit here")

// BuildProviderAt is BuildProvider for an earlier commit. The build is kept in .tools, and dir gets only the CLI configuration.
func BuildProviderAt(ctx context.Context, commit, dir string) (string, error) {
	tools, err := toolsDir(ctx)
	if err != nil {
		return "", err
	}
	built := filepath.Join(tools, "provider-"+commit)
	binary := filepath.Join(built, "terraform-provider-ironic")
	if _, err := os.Stat(binary); err != nil {
		if err := buildCommit(ctx, tools, commit, binary); err != nil {
			return "", err
		}
	}
	return writeCLIConfig(filepath.Join(dir, commit+".tfrc"), built)
}

func buildCommit(ctx context.Context, tools, commit, binary string) error {
	project := filepath.Dir(tools)
	if exec.CommandContext(ctx, "git", "-C", project, "cat-file", "-e", commit+"^{commit}").Run() != nil {
		return fmt.Errorf("%s: %w", commit, ErrNoHistory)
	}
	source, err := os.MkdirTemp(tools, "source-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(source)

	archive := filepath.Join(source, "source.tar")
	for _, args := range [][]string{
		{"git", "-C", project, "archive", "--output", archive, commit},
		{"tar", "-xf", archive},
		{"go", "build", "-trimpath", "-buildvcs=false", "-o", "provider", "."},
	} {
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir = source
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("cannot build the provider of %s: %w\n%s", commit, err, out)
		}
	}
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return err
	}
	// A rename, so that a build which is cut short is never taken for a whole one.
	return os.Rename(filepath.Join(source, "provider"), binary)
}
