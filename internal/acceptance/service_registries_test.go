package acceptance

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestRegistrationOfConductors(t *testing.T) {
	e := newEnv(t)
	const conductors = `^GET /v1/conductors`
	e.proxy.Inject(`^GET /v1/ `, 1, lab.Answer(http.StatusOK, ""))
	e.proxy.Inject(conductors, 1, lab.Answer(http.StatusOK, ""))
	e.proxy.Inject(conductors, 1, lab.JSON(lab.Object{}))
	ironic := `registry = "Ironic"`
	e.config(registration(ironic, `hosts = ["LocalHost"]`)).apply()
	e.found("[LocalHost]", "[]")

	// There are more than fit on one page.
	require.NoError(e, e.ironic.AddDeadConductors(e.Context(), "dead-1", "dead-2", "dead-3", "dead-4"))
	e.config(registration(ironic, `hosts = ["localhost", "dead-4"]`, `until = "registered"`),
		registrationNamed("up", ironic, `hosts = ["localhost", "dead-4"]`, brieflyWaits)).applyFails().
		says("Registration of ironic-conductor: 1 of 2 hosts is missing", "dead-4: down")
	e.found("[dead-4 localhost]", "[]")

	e.proxy.Inject(conductors, lab.Always, lab.IronicError(http.StatusInternalServerError, "no database"))
	e.plan().says(noUsableAnswer, "no database")

	// An unknown provider block is not replaced by the environment's.
	e.config(block(`resource "terraform_data" "url"`), provider(`url = terraform_data.url.id`), registration(ironic, `hosts = ["LocalHost"]`)).
		plan().says("The server was not read")
	require.Empty(e, e.proxy.Requests(""))
}

func TestRegistrationByCommand(t *testing.T) {
	e := newSSHEnv(t)
	command := func(name, script string, lines ...string) string {
		return registrationNamed(name, append(withDefaults(lines, `hosts = ["a", "b.lab.test"]`), `registry = "command"`,
			fmt.Sprintf(`command = { address = "127.0.0.1", port = %d, script = %q }`, e.sshd.Port, "cd "+e.Dir+"\r\n"+script))...)
	}
	// Each run prints the next file, and the last ones stay.
	for i, text := range []string{"", "No resources found", "[]", "\ufeffA\r\n\r\nb.lab.test.\r\n\r\n"} {
		require.NoError(e, e.Write(fmt.Sprint("answer-", i), text))
	}
	const next = `set -- answer-*; cat "$1"; [ $# = 1 ] || rm "$1"`
	e.config(e.provider(), command("s", next), command("json", `echo noise >&2; echo '["b.lab.test", "a"]'`)).converge()
	e.found("[a b.lab.test]", "[]")

	other := e.another()
	for name, text := range map[string]string{"key": e.sshd.UserKey.Private, "known_hosts": e.sshd.KnownHost(e.sshd.HostKey)} {
		require.NoError(e, other.Write(name, text))
	}
	other.config(e.provider(), command("near", "echo a; echo node/b", brieflyWaits), command("long", "yes"),
		command("fails", "echo a; echo no route to the API >&2; exit 7", brieflyWaits)).applyFails().
		says("b.lab.test: absent, but the registry has node/b", "longer than the limit of 4 MiB", noUsableAnswer, "status 7: no route to the API")

	require.NoError(e, other.Write("known_hosts", e.sshd.KnownHost(lab.NewKey())))
	other.config(e.provider(), command("s", "echo a")).applyFails().says("was not confirmed", "the host key of")

	e.sshd.Close()
	e.planIsEmpty().says(noUsableAnswer)
}
