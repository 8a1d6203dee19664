package acceptance

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const thisSystem = runtime.GOOS + "_" + runtime.GOARCH

// sh runs a script, which must succeed. Only Go keeps the caches and settings of the real home.
func sh(t *testing.T, dir, home, script string) string {
	t.Helper()
	const prelude = `eval "$(go env | grep -E '^GO(CACHE|MODCACHE|PATH|ENV)=' | sed 's/^/export /')"
		export HOME=$0 GNUPGHOME=$0 GIT_CONFIG_NOSYSTEM=1
		unset VERSION TARGETS GPG_FINGERPRINT MAKEFLAGS XDG_CONFIG_HOME $(git rev-parse --local-env-vars)
	`
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", prelude+script, home)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, out)
	return string(out)
}

// publish returns the URL of a repository of the files as they are now, tagged v1.2.3. The checkout may have no tags, or uncommitted work.
func publish(t *testing.T) string {
	repository := t.TempDir()
	sh(t, "../..", t.TempDir(), fmt.Sprintf(`tar c --anchored --exclude=./{.git,.tools,bin,dist} . | tar x --no-same-owner -C %q
		cd %[1]q
		git init -q && git add -A && git -c user.name=test -c user.email=test@example.org commit -qm test && git tag v1.2.3`, repository))
	return "file://" + repository
}

// clone returns a user's checkout, which shares the tools that are installed already.
func clone(t *testing.T, url string) string {
	dir := t.TempDir()
	sh(t, "../..", t.TempDir(), fmt.Sprintf(`git clone -q %q %q && ln -s "$PWD/.tools" %[2]q`, url, dir))
	return dir
}

// asUser is a workspace that finds providers only as the CLI does by default, in home.
func asUser(t *testing.T, cli, home string) *env {
	e := newEnvOn(t, cli, sharedIronic(t))
	e.CLIConfig = filepath.Join(e.Dir, "empty.tfrc")
	require.NoError(t, e.Write("empty.tfrc", ""))
	e.Env = append(e.Env, "HOME="+home, "XDG_CONFIG_HOME=", "XDG_DATA_HOME=")
	return e
}

func TestTheReleasedZipInstalls(t *testing.T) {
	t.Parallel()
	const stem, zip = "terraform-provider-ironic_1.2.3_", "terraform-provider-ironic_1.2.3_" + thisSystem + ".zip"
	checkout := clone(t, publish(t))
	// Not t.TempDir: the path of gpg-agent's socket must be short.
	keys, err := os.MkdirTemp("/tmp", "keys-")
	require.NoError(t, err)
	defer os.RemoveAll(keys)
	sh(t, checkout, keys, `trap 'gpgconf --kill gpg-agent' EXIT
		gpg --batch --passphrase '' --quick-generate-key test@example.org rsa2048
		make dist GPG_FINGERPRINT=test@example.org TARGETS=`+thisSystem+`
		gpg --verify dist/`+stem+`SHA256SUMS{.sig,}`)

	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(checkout, "dist", name))
		require.NoError(t, err)
		return content
	}
	sum := func(name string) string { return fmt.Sprintf("%x  %s\n", sha256.Sum256(read(name)), name) }
	require.Equal(t, sum(zip)+sum(stem+"manifest.json"), string(read(stem+"SHA256SUMS")))
	require.JSONEq(t, `{"version": 1, "metadata": {"protocol_versions": ["6.0"]}}`, string(read(stem+"manifest.json")))
	require.NotContains(t, string(read(stem+"SHA256SUMS.sig")), "BEGIN PGP", "the Registry refuses an armored signature")

	home := t.TempDir()
	sh(t, checkout, home, `install -D -t ~/.terraform.d/plugins/`+registry(chosenCLI())+`/terraformproviderironic/ironic dist/`+zip)
	require.NoError(t, os.RemoveAll(checkout))
	e := asUser(t, chosenCLI(), home).config(node())
	e.run(0, "init").says("Installed terraformproviderironic/ironic v1.2.3")
	e.apply()
	e.has("provision_state", "available")
	e.destroy()
}

func TestTheProviderAndAModuleInstallFromGit(t *testing.T) {
	t.Parallel()
	url, home := publish(t), t.TempDir()
	checkout := clone(t, url)
	sh(t, checkout, home, "make install")

	untagged := sh(t, checkout, home, "git tag -d v1.2.3 >/dev/null && scripts/version.sh && ! VERSION=latest scripts/version.sh")
	require.Equal(t, "0.0.1 \"latest\" is not a version: give one such as VERSION=1.2.3", strings.Join(strings.Fields(untagged), " "))
	require.NoError(t, os.RemoveAll(checkout))

	for _, cli := range bothCLIs() {
		t.Run(cli, func(t *testing.T) {
			e := asUser(t, cli, home).config(block(`module "m"`, fmt.Sprintf(`source = "git::%s//internal/acceptance/testdata/module?ref=v1.2.3"`, url), `name = "NAME"`))
			e.run(0, "init").says("Downloading git::"+url, "Installed terraformproviderironic/ironic v1.2.3")
			e.apply()
			e.has("provision_state", "available")
			e.destroy()
		})
	}
}
