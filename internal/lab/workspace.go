package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Requirements is the terraform block that every configuration needs.
const Requirements = `terraform {
  required_providers {
    ironic = { source = "terraformproviderironic/ironic" }
  }
}
`

// BuildProvider builds the provider into dir, and returns a CLI configuration file that makes Terraform use it.
func BuildProvider(ctx context.Context, dir string, flags ...string) (string, error) {
	args := slices.Concat([]string{"build", "-o", dir + "/"}, flags, []string{"github.com/terraformproviderironic/terraform-provider-ironic"})
	build := exec.CommandContext(ctx, "go", args...)
	if !slices.Contains(flags, "-race") {
		// As in a release, so that the two share their compiled packages.
		build.Args, build.Env = slices.Insert(build.Args, 2, "-trimpath"), append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build the provider: %w\n%s", err, out)
	}
	return writeCLIConfig(filepath.Join(dir, "cli.tfrc"), dir)
}

// writeCLIConfig makes Terraform use the provider in dir, and returns file.
func writeCLIConfig(file, dir string) (string, error) {
	// With no installation method beside the override, the CLI never asks a registry.
	config := fmt.Sprintf("provider_installation {\n  dev_overrides {\n    \"terraformproviderironic/ironic\" = %q\n  }\n}\n", dir)
	return file, os.WriteFile(file, []byte(config), 0o600)
}

// Workspace is a folder in which the real terraform or tofu runs.
type Workspace struct {
	CLI, CLIConfig, Dir string
	Env                 []string
}

// Write stores a file in the workspace.
func (w Workspace) Write(name, content string) error {
	return os.WriteFile(filepath.Join(w.Dir, name), []byte(content), 0o600)
}

// Command returns a run of the CLI, in a process group of its own. It inherits
// no setting that could point it at a server outside the lab.
func (w Workspace) Command(ctx context.Context, args ...string) *exec.Cmd {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"IRONIC_", "OS_", "TF_", "LIBVIRT_", "SSH_"}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	cmd := exec.CommandContext(ctx, w.CLI, args...)
	cmd.Dir = w.Dir
	cmd.Env = slices.Concat(inherited, []string{"TF_CLI_CONFIG_FILE=" + w.CLIConfig, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0"}, w.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}
