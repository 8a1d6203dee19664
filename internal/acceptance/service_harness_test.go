package acceptance

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const (
	theRegistration = "ironic_service_registration.s"
	servicePolls    = `^GET /v2.1/os-services`
	// brieflyWaits is for a wait that runs out. A busy machine still gets an answer in that time.
	brieflyWaits = `timeouts = { create = "10s", update = "10s" }`
)

// serviceEnv is a workspace with an admin's openrc, a Keystone and a Nova behind proxies of its own, and no Ironic.
type serviceEnv struct {
	*cloudEnv
	nova    *lab.Nova
	compute *lab.Proxy
}

// TestServices holds all that need Keystone or Nova, so that each starts once.
func TestServices(t *testing.T) {
	t.Parallel()
	keystone, err := lab.StartKeystone(t.Context())
	require.NoError(t, err)
	t.Cleanup(keystone.Close)
	nova, err := lab.StartNova(t.Context(), keystone)
	require.NoError(t, err)
	t.Cleanup(nova.Close)

	newServiceEnv := func(t *testing.T, raced bool) *serviceEnv {
		c := &cloudEnv{env: withoutEndpoint(newEnvOn(t, chosenCLI(), sharedIronic(t))), openStack: &openStack{keystone: keystone}}
		c.identity = c.inFrontOf(keystone.Root, (*lab.Proxy).Start)
		e := &serviceEnv{c, nova, c.inFrontOf(nova.Root, (*lab.Proxy).Start)}
		c.post(t, "regions", lab.Object{"region": lab.Object{"id": c.name}})
		c.plain = slices.Concat(c.Env, []string{"OS_COMPUTE_ENDPOINT_OVERRIDE=" + e.compute.URL + "/"})
		c.openrc()
		if raced {
			e.detectRaces()
		}
		return e
	}

	// These two change all of Nova, so nothing runs beside them.
	t.Run("WhyEachHostIsMissing", func(t *testing.T) { whyEachHostIsMissing(newServiceEnv(t, false)) })
	t.Run("BrokenCell", func(t *testing.T) { brokenCell(newServiceEnv(t, false)) })

	for _, test := range []struct {
		name  string
		raced bool
		run   func(*serviceEnv)
	}{
		{"OneOfThreeNeverRegisters", false, oneOfThreeNeverRegisters},
		{"OneLateAndOneUnderItsShortName", true, oneLateAndOneUnderItsShortName},
		{"NoMembersAndNoHosts", false, noMembersAndNoHosts},
		{"AServiceThatGoes", true, aServiceThatGoes},
		{"UnusableAnswers", false, unusableAnswers},
		{"TokenExpiresDuringTheWait", false, tokenExpiresDuringTheWait},
		{"NotAnAdmin", false, notAnAdmin},
		{"RoleExample", false, roleExample},
		{"KollaModule", false, kollaModule},
		{"CatalogChangesAndDrift", true, catalogChangesAndDrift},
		{"CatalogOfOthers", false, catalogOfOthers},
		{"CatalogFaults", false, catalogFaults},
		{"CatalogLeadsToNova", false, catalogLeadsToNova},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(newServiceEnv(t, test.raced))
		})
	}
}

// registration asks Nova, unless the lines say otherwise.
func registration(lines ...string) string { return registrationNamed("s", lines...) }

func registrationNamed(name string, lines ...string) string {
	return block(fmt.Sprintf(`resource "ironic_service_registration" %q`, name), withDefaults(lines, `registry = "nova"`)...)
}

// found checks the results of theRegistration, each as fmt prints a list.
func (e *env) found(registered, missing string) {
	e.Helper()
	state := e.state()[theRegistration]
	require.Equal(e, e.expand(registered+missing), fmt.Sprint(state["registered"])+fmt.Sprint(state["missing"]))
}

func (e *serviceEnv) startComputes(hosts ...string) {
	for _, host := range hosts {
		require.NoError(e, e.nova.StartCompute(e.Context(), e.expand(host)))
	}
}

// applyUntilPolled returns an apply that Nova has answered so many times.
func (e *serviceEnv) applyUntilPolled(polls int) running {
	e.compute.Forget()
	apply := e.start("apply", "-auto-approve")
	e.awaitPolls(polls, http.StatusOK)
	return apply
}

func (e *serviceEnv) awaitPolls(polls, status int) {
	e.Helper()
	require.Eventually(e, func() bool {
		left := polls
		for _, request := range e.compute.Requests(servicePolls) {
			if request.Status == status {
				left--
			}
		}
		return left <= 0
	}, 2*time.Minute, 50*time.Millisecond)
}

// admin sends a request to Keystone.
func (e *serviceEnv) admin(method, path string, body any) lab.Object {
	e.Helper()
	answer, err := e.keystone.Do(e.Context(), method, e.expand(path), body)
	require.NoError(e, err)
	return answer
}
