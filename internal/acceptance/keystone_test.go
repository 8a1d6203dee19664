package acceptance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const (
	briefTokens = 8 * time.Second
	logins      = `^POST /v3/auth/tokens`
)

// openStack is a Keystone, and an Ironic that validates tokens against it.
type openStack struct {
	keystone *lab.Keystone
	ironic   *lab.Ironic
	// brief is a second Keystone server, whose tokens last for briefTokens.
	brief string
	// service is the catalog's id for Ironic.
	service any
}

// cloudEnv is a workspace with a region of its own, named NAME, whose endpoint is its proxy.
type cloudEnv struct {
	*env
	*openStack
	// identity stands in front of Keystone.
	identity *lab.Proxy
	plain    []string
}

func TestKeystone(t *testing.T) {
	t.Parallel()
	keystone, err := lab.StartKeystone(t.Context())
	require.NoError(t, err)
	t.Cleanup(keystone.Close)
	stack := &openStack{keystone: keystone}
	stack.ironic, err = lab.StartIronic(t.Context(), lab.IronicOptions{Keystone: keystone})
	require.NoError(t, err)
	t.Cleanup(stack.ironic.Close)
	stack.brief, err = keystone.Replica(t.Context(), briefTokens)
	require.NoError(t, err)

	// This comes first, while the catalog has no Ironic.
	t.Run("NoBareMetalEndpoint", func(t *testing.T) {
		c := stack.newEnv(t)
		c.openrc().fails("has no baremetal endpoint", "its services are identity")
	})
	stack.service = at(stack.post(t, "services", lab.Object{"service": lab.Object{"type": "baremetal"}}), "service/id")

	for name, test := range map[string]func(*cloudEnv){
		"TokenExpiresMidDeploy": tokenExpiresMidDeploy,
		"FixedTokenExpires":     fixedTokenExpires,
		"Credentials":           keystoneCredentials,
		"BadInput":              keystoneBadInput,
		"Certificates":          keystoneCertificates,
		"NotUpYet":              keystoneNotUpYet,
		"ErrorDropsNothing":     keystoneErrorDropsNothing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := stack.newEnv(t)
			stack.post(t, "regions", lab.Object{"region": lab.Object{"id": c.name}})
			c.register("public", c.proxy.URL)
			test(c)
		})
	}
}

func (s *openStack) post(t *testing.T, path string, body lab.Object) lab.Object {
	answer, err := s.keystone.Do(t.Context(), http.MethodPost, path, body)
	require.NoError(t, err)
	return answer
}

func (s *openStack) newEnv(t *testing.T) *cloudEnv {
	e := withoutEndpoint(newEnvOn(t, chosenCLI(), s.ironic))
	c := &cloudEnv{env: e, openStack: s, plain: e.Env}
	c.identity = c.inFrontOf(s.keystone.Root, (*lab.Proxy).Start)
	return c
}

// withoutEndpoint leaves it to the cloud to say where Ironic is, and hides the user's own clouds.
func withoutEndpoint(e *env) *env {
	e.Env = slices.Clip(append(e.Env, "IRONIC_ENDPOINT=", "XDG_CONFIG_HOME="+e.Dir))
	return e
}

func (c *cloudEnv) inFrontOf(target string, start func(*lab.Proxy)) *lab.Proxy {
	proxy := lab.NewProxy(target)
	start(proxy)
	c.Cleanup(proxy.Close)
	return proxy
}

func (c *cloudEnv) register(kind, url string) {
	c.post(c.T, "endpoints", lab.Object{"endpoint": lab.Object{"service_id": c.service, "region_id": c.name, "interface": kind, "url": url}})
}

// export replaces the OS_* variables.
func (c *cloudEnv) export(variables ...string) *cloudEnv {
	c.Env = slices.Concat(c.plain, []string{"OS_AUTH_URL=" + c.identity.URL, "OS_REGION_NAME=" + c.name}, variables)
	c.identity.Forget()
	return c
}

func (c *cloudEnv) openrc(variables ...string) *cloudEnv {
	return c.export(append([]string{"OS_USERNAME=admin", "OS_PASSWORD=" + c.keystone.Password, "OS_PROJECT_NAME=admin",
		"OS_USER_DOMAIN_NAME=Default", "OS_PROJECT_DOMAIN_NAME=Default", "OS_IDENTITY_API_VERSION=3"}, variables...)...)
}

var enrolledNode = node(`target_state = "enroll"`)

// fails checks for an error that does not wait for the timeout.
func (c *cloudEnv) fails(phrases ...string) output {
	c.Helper()
	return c.config(provider(`timeout = 900`), enrolledNode).applyFails().says(phrases...).lacks(c.keystone.Password)
}

// secure puts Keystone, and Ironic's internal endpoint, behind a private CA that also checks clients.
func (c *cloudEnv) secure(keystone string) (identity, baremetal *lab.Proxy) {
	authority, err := lab.NewAuthority()
	require.NoError(c, err)
	for name, text := range map[string]string{"ca.pem": authority.CA, "cert.pem": authority.Cert, "key.pem": authority.Key} {
		require.NoError(c, c.Write(name, text))
	}
	identity, baremetal = c.inFrontOf(keystone, authority.Start), c.inFrontOf(c.proxy.URL, authority.Start)
	c.register("internal", baremetal.URL+"/v1/")
	return identity, baremetal
}

func unauthorized(requests []lab.Request) int {
	return len(slices.DeleteFunc(requests, func(r lab.Request) bool { return r.Status != http.StatusUnauthorized }))
}

func tokenExpiresMidDeploy(c *cloudEnv) {
	identity, baremetal := c.secure(c.brief)
	require.NoError(c, c.Write("clouds.yaml", fmt.Sprintf(`clouds:
  lab:
    auth: { auth_url: "%s", username: admin, project_name: admin, user_domain_name: Default, project_domain_name: Default }
    cacert: ca.pem
    cert: cert.pem
    key: key.pem
`, identity.URL)))
	require.NoError(c, c.Write("secure.yaml", "clouds: { lab: { auth: { password: "+c.keystone.Password+" } } }"))
	c.Env = append(c.Env, "TF_LOG_PROVIDER=trace")

	nodes := block(`resource "ironic_node" "n"`, `count = 4`, `name = "NAME-${count.index}"`, `driver = "sim"`, `extra = { sim_deploy_wait = 11 }`)
	started := time.Now()
	c.config(provider(`cloud = "lab"`, `region = "NAME"`, `interface = "Internal"`), nodes,
		deployment(`count = 4`, `node_uuid = ironic_node.n[count.index].id`))
	out := c.run(0, "apply", "-auto-approve").says("8 added", "Keystone request")
	out.lacks(c.keystone.Password, "gAAAAA") // how every token starts

	requests := baremetal.Requests("")
	deploying := slices.IndexFunc(requests, func(r lab.Request) bool { return strings.Contains(r.Body, `"target":"active"`) })
	require.NotZero(c, unauthorized(requests[deploying:]), "no token expired")
	// Expiry is rounded down to a second. Plan and apply each log in.
	require.LessOrEqual(c, len(identity.Requests(logins)), 2+int(time.Since(started)/(briefTokens-time.Second)), "a renewal was not shared")
	require.Len(c, baremetal.Verbs(), 4*3)
	c.planIsEmpty()
}

func fixedTokenExpires(c *cloudEnv) {
	token, err := c.keystone.Token(c.Context(), c.keystone.Root)
	require.NoError(c, err)
	c.export("OS_TOKEN=" + token).config(enrolledNode).apply()
	c.export("OS_AUTH_TYPE=v3token", "OS_TOKEN="+token, "OS_SYSTEM_SCOPE=all").planIsEmpty()

	token, err = c.keystone.Token(c.Context(), c.brief)
	require.NoError(c, err)
	// Whether it is still good at the start depends on the machine's load. The message is the same.
	c.export("OS_TOKEN="+token).config(provider(`timeout = 120`), node(`extra = { sim_clean_wait = 10 }`)).applyFails().
		says("has expired", "a fixed token cannot be renewed").lacks(token)
	c.export("OS_TOKEN="+token, "OS_PROJECT_NAME=admin").fails("has expired", "a fixed token cannot be renewed").lacks(token)
	require.Len(c, c.state(), 1)
}

func keystoneCredentials(c *cloudEnv) {
	c.openrc().config(enrolledNode).apply()
	c.openrc("OS_PROJECT_NAME=", "OS_SYSTEM_SCOPE=all").planIsEmpty()
	require.Len(c, c.identity.Requests(logins+`.*"system"`), 1)

	users, err := c.keystone.Do(c.Context(), http.MethodGet, "users?name=admin", nil)
	require.NoError(c, err)
	created := c.post(c.T, fmt.Sprintf("users/%s/application_credentials", at(users["users"].([]any)[0], "id")),
		lab.Object{"application_credential": lab.Object{"name": c.name, "secret": "app-secret"}})
	id := fmt.Sprint("OS_APPLICATION_CREDENTIAL_ID=", at(created, "application_credential/id"))
	c.export(id, "OS_AUTH_TYPE=v3applicationcredential", "OS_APPLICATION_CREDENTIAL_SECRET=app-secret").planIsEmpty()
	c.openrc("OS_PASSWORD=", "OS_APPLICATION_CREDENTIAL_NAME="+c.name, "OS_APPLICATION_CREDENTIAL_SECRET=app-secret").planIsEmpty()
	c.export(id, "OS_APPLICATION_CREDENTIAL_SECRET=not-this").fails("refused the application credential").lacks("not-this")

	// A URL takes the catalog's place, and the openrc counts once Ironic asks for a token.
	c.openrc("OS_REGION_NAME=nowhere", "IRONIC_ENDPOINT="+c.proxy.URL).config(enrolledNode).planIsEmpty()
	c.config(provider(`auth_strategy = "Keystone"`), enrolledNode).planIsEmpty()
	require.Zero(c, unauthorized(c.proxy.Requests("")))
	c.config(provider(`auth_strategy = "noauth"`), enrolledNode).applyFails().says("asks for a Keystone token", "auth_strategy")
	c.export("OS_AUTH_URL=", "IRONIC_ENDPOINT="+c.proxy.URL).fails("asks for a Keystone token, but no cloud is named")
}

func keystoneBadInput(c *cloudEnv) {
	require.NoError(c, c.Write("clouds.yaml", "clouds:\n  prod:\n  lab: {}\n"))
	c.openrc("OS_CLOUD=lba").fails(`there is no cloud "lba"`, "its clouds are: lab, prod")
	require.Empty(c, c.identity.Requests(""), "the openrc was used")

	c.openrc("OS_PASSWORD=not-this").config(provider(`timeout = 900`), node(`count = 3`)).applyFails().
		says(`refused the credentials of "admin"`, "401").lacks("not-this")
	require.Len(c, c.identity.Requests(""), 1, "a wrong password was sent again")

	c.openrc("OS_INTERFACE=adminURL").fails("has no baremetal endpoint that is admin in NAME", "public in NAME")
	c.openrc("OS_PROJECT_NAME=").fails("a token with no scope")
	c.openrc("OS_AUTH_URL="+c.identity.URL+"/wrong").fails("is not a Keystone API", "check auth_url")
	require.Empty(c, c.proxy.Requests(""))
}

func keystoneCertificates(c *cloudEnv) {
	identity, baremetal := c.secure(c.keystone.Root)
	secure := "OS_AUTH_URL=" + identity.URL
	c.openrc(secure).fails("the certificate of the Keystone at "+identity.URL, "is not trusted", "OS_CACERT")
	c.openrc(secure, "OS_CACERT=ca.pem").fails("the Keystone at "+identity.URL, "wants a client certificate")
	c.openrc("OS_INTERFACE=internal").fails("the certificate of "+baremetal.URL, "is not trusted")
	c.openrc("OS_INTERFACE=internal", "OS_INSECURE=true").fails("the Ironic at "+baremetal.URL, "wants a client certificate")
	c.openrc(secure, "OS_INTERFACE=internal", "OS_CACERT=missing.pem").
		config(provider(`ca_file = "ca.pem"`, `cert_file = "cert.pem"`, `key_file = "key.pem"`), enrolledNode).apply()
}

func keystoneNotUpYet(c *cloudEnv) {
	c.identity.Inject("", lab.Always, lab.Answer(http.StatusServiceUnavailable, "<html>starting</html>"))
	c.openrc().config(enrolledNode).applyFails().says("the Keystone at "+c.identity.URL, "is not up", "`timeout`", "503")

	c.identity.Heal()
	c.identity.Inject("", 2, lab.Drop)
	c.identity.Inject("", 2, lab.Answer(http.StatusInternalServerError, `{"error": {"message": "no database"}}`))
	c.proxy.Inject("", 2, lab.Drop)
	c.openrc().config(provider(`timeout = 120`), enrolledNode).apply()
	require.Len(c, c.identity.Requests(logins), 5)
}

func keystoneErrorDropsNothing(c *cloudEnv) {
	c.openrc().config(enrolledNode).apply()
	refresh := func(keystone lab.Fault, code int) output {
		c.identity.Heal()
		c.identity.InjectAfter(logins, 1, 1, keystone)
		c.proxy.Inject(`^GET /v1/nodes/`, 1, lab.Answer(http.StatusUnauthorized, ""))
		return c.run(code, "apply", "-auto-approve", "-refresh-only")
	}
	gone := fmt.Sprintf(`{"error": {"message": "Node %s could not be found. %s"}}`, c.live()["uuid"], c.keystone.Password)
	refresh(lab.Answer(http.StatusNotFound, gone), 1).says("the Keystone at", "stays in the state").lacks(c.keystone.Password)
	// A Keystone that is down when the token expires is waited for.
	refresh(lab.Drop, 0)
	require.Len(c, c.state(), 1)
}

func TestCloudsWithoutKeystone(t *testing.T) {
	e := withoutEndpoint(ownIronic(t, lab.IronicOptions{Password: "0123"}))
	open := lab.NewProxy(sharedIronic(t).URL)
	open.Start()
	defer open.Close()
	require.NoError(e, e.Write("clouds.yaml", fmt.Sprintf(`clouds:
  bifrost: { auth_type: http_basic, endpoint: "%s", auth: { username: admin, password: 0123 } }
  metal3: { auth_type: http_basic, baremetal_endpoint_override: "%[1]s/v1/", username: admin, password: "0123" }
  open: { auth_type: none, endpoint: "%s" }
`, e.proxy.URL, open.URL)))
	e.config(provider(`cloud = "bifrost"`), enrolledNode).apply()
	e.Env = append(e.Env, "OS_CLOUD=metal3")
	e.config(enrolledNode).destroy()
	e.Env = append(e.Env, "IRONIC_HTTP_BASIC_USERNAME=of-another-ironic")
	e.config(provider(`cloud = "open"`), enrolledNode).apply()
	require.Len(e, open.Requests(`^POST /v1/nodes`), 1)
	e.destroy()
}

func TestAnotherCloudInTheEnvironmentIsLeftAlone(t *testing.T) {
	e := newEnv(t)
	other := lab.NewProxy(e.ironic.URL)
	other.Start()
	defer other.Close()
	require.NoError(e, e.Write("clouds.yaml", "clouds: ["))
	e.Env = append(e.Env, "OS_AUTH_URL="+other.URL, "OS_USERNAME=me", "OS_PASSWORD=mine", "OS_CACERT=missing.pem")
	e.config(enrolledNode).apply()
	e.Env = append(e.Env, "OS_CLOUD=broken")
	e.config(provider(`ironic_username = "admin"`, `ironic_password = "any"`), enrolledNode).planIsEmpty()

	// An unknown cloud is not replaced by the environment's, and a broken one matters only when it is needed.
	name := block(`resource "terraform_data" "cloud"`, `input = "lab"`)
	e.config(name, provider(`cloud = terraform_data.cloud.output`), enrolledNode).plan().says("The server was not read")
	withoutEndpoint(e.another()).config(provider(`cloud = "broken"`), enrolledNode).plan()
	require.Empty(e, e.proxy.Requests(""))
	require.Empty(e, other.Requests(""))
}
