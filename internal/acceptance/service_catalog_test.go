package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const (
	theService    = "ironic_catalog_service.c"
	catalogWrites = `^(POST|PATCH|DELETE) /v3/(services|endpoints|regions)`
)

func catalogService(lines ...string) string {
	return block(`resource "ironic_catalog_service" "c"`, withDefaults(lines, `name = "NAME"`, `type = "NAME-type"`)...)
}

// endpointsAt takes words such as "public=http://a", for the region NAME.
func endpointsAt(words ...string) string {
	for i, word := range words {
		kind, url, _ := strings.Cut(word, "=")
		words[i] = fmt.Sprintf(`{ interface = %q, region = "NAME", url = %q }`, kind, url)
	}
	return "endpoints = [" + strings.Join(words, ", ") + "]"
}

func (e *serviceEnv) services() []any {
	return e.admin(http.MethodGet, "services?type=NAME-type", nil)["services"].([]any)
}

// catalogHas checks that there is one service, with these endpoints. It returns their ids by interface, and its own under "".
func (e *serviceEnv) catalogHas(words ...string) map[string]string {
	e.Helper()
	require.Len(e, e.services(), 1)
	ids := map[string]string{"": at(e.services()[0], "id").(string)}
	var found []string
	for _, endpoint := range e.admin(http.MethodGet, "endpoints?service_id="+ids[""], nil)["endpoints"].([]any) {
		found = append(found, fmt.Sprint(at(endpoint, "interface"), "=", at(endpoint, "url")))
		ids[at(endpoint, "interface").(string)] = at(endpoint, "id").(string)
	}
	require.ElementsMatch(e, words, found)
	return ids
}

func (e *serviceEnv) addEndpoint(service, kind, url string) {
	e.admin(http.MethodPost, "endpoints", lab.Object{"endpoint": lab.Object{"service_id": service, "region_id": e.name, "interface": kind, "url": url}})
}

func catalogChangesAndDrift(e *serviceEnv) {
	e.config(catalogService(`type = "NAME-Type"`, `description = "é 'x'"`, `endpoints = [
		{ interface = "Public", region = upper("NAME"), url = " http://a/%(project_id)s/" },
		{ interface = "admin", url = "http://b", enabled = false }]`)).converge()
	before := e.catalogHas("public=http://a/%(project_id)s/", "admin=http://b")

	e.config(catalogService(`name = "NAME-2"`, endpointsAt("public=http://c", "internal=http://d"))).apply().says("1 changed, 0 destroyed")
	ids := e.catalogHas("public=http://c", "internal=http://d")
	require.Equal(e, []string{before[""], before["public"]}, []string{ids[""], ids["public"]})

	e.admin(http.MethodPatch, "services/"+ids[""], lab.Object{"service": lab.Object{"enabled": false}})
	e.admin(http.MethodPatch, "endpoints/"+ids["public"], lab.Object{"endpoint": lab.Object{"url": "http://moved", "enabled": false}})
	e.admin(http.MethodDelete, "endpoints/"+ids["internal"], nil)
	e.addEndpoint(ids[""], "public", "http://double")
	e.converge().says("http://moved", "http://double")
	e.catalogHas("public=http://c", "internal=http://d")
	require.Equal(e, true, at(e.services()[0], "enabled"))

	e.destroy()
	require.Empty(e, e.services())
}

func catalogOfOthers(e *serviceEnv) {
	id := at(e.admin(http.MethodPost, "services", lab.Object{"service": lab.Object{"name": e.name, "type": e.name + "-type"}}), "service/id").(string)
	e.addEndpoint(id, "public", "http://a")
	misspelt := block(`resource "ironic_catalog_service" "d"`, `name = "NAME-d"`, `type = "d"`, `endpoints = [{ interface = "public", region = "RegoinOne", url = "http://a" }]`)
	e.config(catalogService(endpointsAt("public=http://a")), misspelt).applyFails().
		says("terraform import <address> "+id, `there is no region "RegoinOne"`, "RegionOne")
	require.Empty(e, e.state())

	e.config(catalogService(endpointsAt("public=http://a"))).run(0, "import", theService, "NAME")
	e.addEndpoint(id, "admin", "http://theirs")
	e.planIsEmpty()
	e.config(catalogService(endpointsAt("public=http://a", "admin=http://ours"))).applyFails().says("admin in NAME, with the URL http://theirs", "terraform import")
	require.Empty(e, e.identity.Requests(catalogWrites))

	e.config(catalogService(endpointsAt("public=http://a"))).apply("-replace=" + theService)
	require.Equal(e, id, e.catalogHas("public=http://a", "admin=http://theirs")[""])
	e.destroy().says("stays in the catalog", "admin in NAME: http://theirs")
	e.catalogHas("admin=http://theirs")

	e.needsTerraform("import by identity")
	e.config(catalogService(endpointsAt("admin=http://theirs")), block("import", "to = "+theService, fmt.Sprintf("identity = { id = %q }", id))).
		apply().says("1 imported, 0 added, 0 changed")
}

func catalogFaults(e *serviceEnv) {
	e.identity.Inject(`^POST /v3/services`, 1, lab.LoseReply)
	e.identity.Inject(`^POST /v3/endpoints`, 1, lab.LoseReply)
	e.identity.Inject(`^POST /v3/endpoints`, lab.Always, lab.Answer(http.StatusBadRequest, `{"error": {"message": "not today"}}`))
	e.config(catalogService(endpointsAt("admin=http://a", "public=http://b"))).applyFails().says("not today", "The work done so far is kept")
	before := e.catalogHas("admin=http://a")

	// The second attempt is killed, which leaves no state.
	e.identity.Heal()
	reached := make(chan struct{})
	e.identity.Inject(`^POST /v3/endpoints`, 1, func(_ http.ResponseWriter, forward func()) {
		forward()
		close(reached)
		<-e.Context().Done()
	})
	apply := e.start("apply", "-auto-approve")
	select {
	case <-reached:
	case <-time.After(2 * time.Minute):
		apply.exits(0)
		e.Fatal("no endpoint was made")
	}
	apply.kill()
	e.apply()
	ids := e.catalogHas("admin=http://a", "public=http://b")
	require.Equal(e, []string{before[""], before["admin"]}, []string{ids[""], ids["admin"]})
	e.another().config(catalogService()).applyFails().says("terraform import")

	e.identity.Inject(`^GET /v3/services/`, 1, lab.Answer(http.StatusNotFound, "<h1>Could not find service: "+ids[""]+"</h1>"))
	e.identity.Inject(`^GET /v3/services/`, 1, lab.Answer(http.StatusNotFound, `{"error": {"message": "The resource could not be found."}}`))
	e.applyFails("-refresh-only").says("It stays in the state")
	e.admin(http.MethodDelete, "services/"+ids[""], nil)
	// At another URL, this Keystone cannot be told from another.
	e.openrc("OS_AUTH_URL=" + e.inFrontOf(e.keystone.Root, (*lab.Proxy).Start).URL)
	e.applyFails("-refresh-only").says("but was last seen at " + e.identity.URL)
	e.openrc()
	e.apply("-refresh-only")
	require.Empty(e, e.state())
}

func catalogLeadsToNova(e *serviceEnv) {
	e.openrc("OS_COMPUTE_ENDPOINT_OVERRIDE=")
	waits := func(version string, lines ...string) string {
		return registration(append(lines, `hosts = ["controller"]`, `binary = "nova-conductor"`, "triggers = { v = "+version+" }")...)
	}
	e.config(waits("0")).applyFails().says("has no compute endpoint", "compute_endpoint_override").lacks(noUsableAnswer)

	project := at(e.admin(http.MethodGet, "projects?name=admin", nil)["projects"].([]any)[0], "id")
	after := "depends_on = [" + theService + "]"
	e.config(catalogService(`type = "compute"`, endpointsAt("public="+e.compute.URL+"/v2.1/%(project_id)s")), waits("1", after)).apply()
	require.Len(e, e.compute.Requests(fmt.Sprintf("^GET /v2.1/%s/os-services", project)), 1)

	e.config(catalogService(`type = "compute"`, endpointsAt("public="+e.compute.URL+"/v2/")), waits("2", after)).apply()
	require.Len(e, e.compute.Requests(servicePolls), 1, "the wait used the catalog from before the change")
}
