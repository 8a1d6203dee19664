package acceptance

import (
	"os"
	"testing"
)

// bothCLIs is Terraform and OpenTofu, unless TEST_CLI names one. The make targets run a pass for each.
func bothCLIs() []string {
	if cli := os.Getenv("TEST_CLI"); cli != "" {
		return []string{cli}
	}
	return []string{"terraform", "tofu"}
}

// chosenCLI is the one that TEST_CLI names, or else Terraform.
func chosenCLI() string { return bothCLIs()[0] }

// registry is the host that a CLI takes a provider's short address to be on.
func registry(cli string) string {
	if cli == "tofu" {
		return "registry.opentofu.org"
	}
	return "registry.terraform.io"
}

// needsTerraform is for a test of a feature that OpenTofu lacks.
func (e *env) needsTerraform(feature string) *env {
	if e.CLI != "terraform" {
		e.Logf("OpenTofu has no %s, so this test runs on Terraform", feature)
		e.CLI = "terraform"
	}
	return e
}

// onBothCLIs runs a core case, with the race detector on Terraform.
func onBothCLIs(t *testing.T, test func(e *env)) {
	t.Parallel()
	for _, cli := range bothCLIs() {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			e := newEnvOn(t, cli, sharedIronic(t))
			if cli == "terraform" {
				e.detectRaces()
			}
			test(e)
		})
	}
}
