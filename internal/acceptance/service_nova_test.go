package acceptance

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const noUsableAnswer = "the registry gave no usable answer"

func whyEachHostIsMissing(e *serviceEnv) {
	// There are more than fit on one page of hypervisors.
	e.startComputes("stopped", "parked", "fenced", "good", "infra-1-ironic")
	require.NoError(e, e.nova.DiscoverHosts(e.Context()))
	e.startComputes("fresh", "infra-2-ironic")
	require.NoError(e, e.nova.StopCompute(e.Context(), "stopped"))
	require.NoError(e, e.nova.CrashCompute(e.Context(), "crashed"))
	for path, body := range map[string]lab.Object{
		"os-services/disable-log-reason": {"host": "parked", "binary": "nova-compute", "disabled_reason": "bad DIMM"},
		"os-services/force-down":         {"host": "fenced", "binary": "nova-compute", "forced_down": true},
	} {
		_, err := e.nova.Do(e.Context(), http.MethodPut, path, body)
		require.NoError(e, err)
	}

	hosts := `hosts = ["stopped", "parked", "fenced", "GOOD.", "infra-1-ironic", "fresh", "infra-2-ironic", "crashed"]`
	others := registrationNamed("any", hosts, `until = "Registered"`) + registrationNamed("conductor", `hosts = ["controller"]`, `binary = "nova-conductor"`)
	e.config(provider(`max_fail_percentage = "75"`), others, registration(hosts, `until = "mapped"`, brieflyWaits)).converge().says(
		"6 of 8 hosts are missing", "within max_fail_percentage = 75", "stopped: down (its record last changed at", "parked: disabled (bad DIMM)",
		"fenced: down (forced down)", "fresh: unmapped", "infra-2-ironic: unmapped", "crashed: down (it has registered, but never reported)")
	e.found("[GOOD. infra-1-ironic]", "[crashed fenced fresh infra-2-ironic parked stopped]")
	require.Empty(e, e.state()["ironic_service_registration.any"]["missing"])

	e.config(provider(`max_fail_percentage = 74`), others, registration(hosts, `until = "mapped"`, brieflyWaits)).plan().says("1 to change")
}

func brokenCell(e *serviceEnv) {
	e.startComputes("NAME-mapped")
	require.NoError(e, e.nova.DiscoverHosts(e.Context()))
	// Nova has a stand-in for the first, and nothing for the second.
	e.startComputes("NAME-new")
	require.NoError(e, e.nova.BreakCell(e.Context()))
	mend := sync.OnceFunc(func() { require.NoError(e, e.nova.MendCell(e.Context())) })
	defer mend()

	hosts := `hosts = ["NAME-mapped", "NAME-new"]`
	e.config(registration(hosts, `max_fail_percentage = 100`, brieflyWaits)).applyFails().
		says(noUsableAnswer, `"UNKNOWN": the database of a cell is broken`).lacks("NAME-new:", "NAME-mapped:", "hosts are missing")

	e.config(registration(hosts))
	apply := e.applyUntilPolled(2)
	mend()
	apply.exits(0)
	e.found("[NAME-mapped NAME-new]", "[]")
}

// diagnostics leaves out the plan, which lists all hosts.
func (o output) diagnostics() output {
	_, o.text, _ = strings.Cut(o.text, "Error:")
	return o
}

func oneOfThreeNeverRegisters(e *serviceEnv) {
	e.startComputes("NAME-1", "NAME-3")
	hosts := `hosts = ["NAME-1", "NAME-2", "NAME-3"]`
	e.config(registration(hosts, brieflyWaits), registrationNamed("typo", `hosts = ["x"]`, `binary = "nova-comptue"`, brieflyWaits)).applyFails().diagnostics().
		says("Registration of nova-compute: 1 of 3 hosts is missing", "- NAME-2: absent That is more than max_fail_percentage = 0").
		says("Nova has no nova-comptue on any host. Its binaries are: nova-compute, nova-conductor.").
		lacks("NAME-1", "NAME-3", noUsableAnswer)
	require.Empty(e, e.state())

	// Ctrl-C is not a deadline, at which the budget would let it pass.
	e.config(registration(hosts, `max_fail_percentage = 100`))
	e.applyUntilPolled(2).interrupt()
	require.Empty(e, e.state())

	e.startComputes("NAME-2")
	e.compute.Forget()
	e.apply()
	e.found("[NAME-1 NAME-2 NAME-3]", "[]")
	require.Len(e, e.compute.Requests(""), 1, "one poll serves all hosts")
	e.config(registration(`hosts = ["NAME-3", "NAME-1", "NAME-2"]`, `max_fail_percentage = 100`)).planIsEmpty()
}

func oneLateAndOneUnderItsShortName(e *serviceEnv) {
	e.startComputes("NAME-short")
	// Only the second has a short deadline, which a compute on a busy machine could miss.
	e.config(registration(`hosts = ["NAME-late.lab.test"]`), registrationNamed("short", `hosts = ["NAME-short.lab.test"]`, brieflyWaits))
	apply := e.applyUntilPolled(4)
	e.startComputes("NAME-late.lab.test")
	apply.exits(1).diagnostics().says("NAME-short.lab.test: absent, but the registry has NAME-short").lacks("NAME-late")
	e.found("[NAME-late.lab.test]", "[]")
}

func noMembersAndNoHosts(e *serviceEnv) {
	e.config(role(`instances = {}`), registration("hosts = "+theRole+".ready_members")).converge()
	e.found("[]", "[]")
	require.Empty(e, e.identity.Requests(""))
	require.Empty(e, e.compute.Requests(""))
}

func aServiceThatGoes(e *serviceEnv) {
	e.startComputes("NAME-1", "NAME-2")
	hosts := `hosts = ["NAME-1", "NAME-2"]`
	e.config(registration(hosts)).apply()
	id := e.state()[theRegistration]["id"]

	require.NoError(e, e.nova.StopCompute(e.Context(), e.expand("NAME-2")))
	e.apply("-refresh-only")
	e.found("[NAME-1]", "[NAME-2]")
	e.plan().says("1 of 2 hosts is missing", "NAME-2: down", "1 to change")
	apply := e.applyUntilPolled(3)
	e.startComputes("NAME-2")
	apply.exits(0)
	e.found("[NAME-1 NAME-2]", "[]")
	require.Equal(e, id, e.state()[theRegistration]["id"])
}

func unusableAnswers(e *serviceEnv) {
	e.startComputes("NAME-1")
	hosts := `hosts = ["NAME-1"]`
	e.identity.Inject(logins, 1, lab.Answer(http.StatusOK, ""))
	e.compute.Inject(servicePolls, 2, lab.Answer(http.StatusOK, ""))
	for _, fault := range []lab.Fault{
		lab.JSON(lab.Object{}), lab.JSON(lab.Object{"services": nil}), lab.JSON(lab.Object{"services": []any{}}),
		lab.Answer(http.StatusOK, "<html>"), lab.Answer(http.StatusUnauthorized, ""), lab.Answer(http.StatusUnauthorized, ""), lab.Drop,
	} {
		e.compute.Inject(servicePolls, 1, fault)
	}
	e.config(registration(hosts)).apply().lacks("Warning: Registration")
	e.found("[NAME-1]", "[]")

	e.compute.Inject("", lab.Always, lab.Answer(http.StatusServiceUnavailable, "<h1>No server is available</h1>"))
	e.config(registration(hosts, `triggers = { version = 2 }`, brieflyWaits)).applyFails().diagnostics().
		says(noUsableAnswer, "503", "No server is available").lacks("NAME-1")
	e.plan().says(noUsableAnswer, "1 to change", "version")

	// Neither a new deadline nor a destroy needs the registry.
	e.config(registration(hosts, brieflyWaits)).apply().says("1 changed")
	e.found("[NAME-1]", "[]")
	e.destroy()
}

func tokenExpiresDuringTheWait(e *serviceEnv) {
	brief, err := e.keystone.Replica(e.Context(), briefTokens/2)
	require.NoError(e, err)
	e.openrc("OS_AUTH_URL=" + brief).config(registration(`hosts = ["NAME-1"]`))
	apply := e.applyUntilPolled(1)
	e.compute.Forget()
	e.awaitPolls(1, http.StatusUnauthorized)
	e.startComputes("NAME-1")
	apply.exits(0)
	e.found("[NAME-1]", "[]")
}

func notAnAdmin(e *serviceEnv) {
	user := e.admin(http.MethodPost, "users", lab.Object{"user": lab.Object{"name": e.name, "password": "plain-password"}})
	first := func(kind, name string) any {
		return at(e.admin(http.MethodGet, kind+"?name="+name, nil)[kind].([]any)[0], "id")
	}
	e.admin(http.MethodPut, fmt.Sprintf("projects/%s/users/%s/roles/%s", first("projects", "admin"), at(user, "user/id"), first("roles", "member")), nil)

	e.openrc("OS_USERNAME="+e.name, "OS_PASSWORD=plain-password").config(registration(`hosts = ["a"]`), catalogService()).applyFails().
		says("nova-compute: was not confirmed", "Catalog service NAME: was not created", "is not an admin", "os-services", "403").lacks(noUsableAnswer)
	require.Len(e, e.compute.Requests(""), 1)

	e.openrc("OS_PASSWORD=not-this").applyFails().says(`refused the credentials of "admin"`).lacks("not-this", noUsableAnswer)
	require.Len(e, e.identity.Requests(""), 1, "a wrong password was sent again")
}

func roleExample(e *serviceEnv) {
	libvirt, err := sharedLibvirt()
	require.NoError(e, err)
	hosts := (&virtEnv{e.env, libvirt}).withSSHD()
	example, err := os.ReadFile("../../examples/resources/ironic_service_registration/resource_role.tf")
	require.NoError(e, err)
	require.NoError(e, e.Write("terraform.tfvars", e.expand(fmt.Sprintf(`
computes = { NAME-a = { address = "127.0.0.1", port = %d }, NAME-b = { address = "127.0.0.1", port = %d } }
setup    = "touch %s/$MEMBER_FQDN"
`, hosts.host("a").Port, hosts.host("b").Port, e.Dir))))
	e.Env = append(e.Env, "HOME="+e.TempDir())
	e.config(hosts.provider(`host_key_policy = "accept-new"`), string(example))

	apply := e.applyUntilPolled(1)
	for _, host := range []string{"NAME-a.demo.lab.test", "NAME-b.demo.lab.test"} {
		require.FileExists(e, filepath.Join(e.Dir, e.expand(host)), "the wait began before the setup")
		e.startComputes(host)
	}
	apply.exits(0).says("Ready for instances: NAME-a.demo.lab.test NAME-b.demo.lab.test")
	e.planIsEmpty()
}
