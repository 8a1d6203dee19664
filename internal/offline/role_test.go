package offline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
)

func onPool(fields string) string {
	return role(`size = 2`, `baremetal = { resource_class = "web", instance_info = { image_source = "http://i/a" }, `+fields+` }`)
}

func TestARoleRefusesWhatCanNeverWork(t *testing.T) {
	const netplan = `jsonencode({ network = { version = 2, ethernets = { eth0 = {} } } })`
	w := offline.New(t)
	for config, cause := range map[string]string{
		role(`size = 1`, `run_on = { stup = "local" }`):                                                              `"stup" is not a script`,
		role(`size = 1`, `run_on = { setup = "local", Setup = "peer" }`):                                             "setup is given twice",
		role(`size = 1`, `run_on = { setup = "a b" }`):                                                               "[user@]host[:port]",
		role(`size = 1`, `run_on = { evict = "member" }`):                                                            "does not answer",
		role(`size = 1`, `run_on = { bootstrap = "Peer" }`):                                                          "there is no peer",
		role(`size = 1`, `variables = { A = 1 }`, `environment = { A = 2 }`):                                         "A is in environment",
		role(`size = 1`, `variables = { REBOOT_FILE = 1 }`):                                                          "sets REBOOT_FILE itself",
		role(`size = 1`, `bootstrap = "true"`, `environment = { OUTPUT_DIR = "/a" }`):                                "sets OUTPUT_DIR itself",
		role(`size = 1`, `previous_id = "master"`):                                                                   "is not <cluster>/<name>",
		onPool(`spread_by = "rack"`):                                                                                 "use extra.<key>",
		onPool(`address_from = "driver_info.ipmi_password"`):                                                         "is not a field",
		onPool(`on_undeploy_failure = "ignore"`):                                                                     `"error", "abandon"`,
		onPool(`user_data_template = "{{ .Name"`):                                                                    "unclosed action",
		onPool(`user_data_template = "a", user_data = "b"`):                                                          "either user_data or user_data_template",
		onPool(`deploy_steps = [{ step = "a" }]`):                                                                    "interface is missing",
		deployment(`network_data = ` + netplan):                                                                      "network_data.json",
		role(`baremetal = { instance_info = {} }`, `instances = { a = { node = "n", network_data = `+netplan+` } }`): "network_data.json",
	} {
		w.Validate(config).Fails(cause)
	}
	w.Plan(role(`size = 2`, `maintenance = ["web-3"]`)).Fails(`"web-3" is not a member`)
}

func TestARoleTakesWhatPeopleType(t *testing.T) {
	w := offline.New(t)
	w.Validate(role(`size = 1`, `environment = { OUTPUT_DIR = "/srv" }`, `previous_id = " K8s/Master/ "`,
		`run_on = { Setup = " LOCAL ", check = "2001:db8::1", drain = "ops@bastion:2222", undrain = "", teardown = null }`)).Succeeds()
	w.Validate(onPool(`spread_by = " Extra.Rack ", on_undeploy_failure = "Abandon"`)).Succeeds()
}

func TestARolesWarningStatesThePolicyThatTerraformHasKept(t *testing.T) {
	offline.New(t).Plan(onPool(`spread_by = "extra.rack"`)).
		Says("In force: resource_class = web, spread_by = extra.rack, on_change = rebuild, on_undeploy_failure = error, max_attempts = 3, max_spares = 2.")
	long := strings.Repeat("n", 50)
	offline.New(t).Plan(onPool(fmt.Sprintf(`candidate_nodes = ["%s-1", "%[1]s-2"]`, long))).Says("In force: resource_class = web, 2 candidate_nodes, on_change")
}

func TestARolesDeployStepsThatEraseAreAnnounced(t *testing.T) {
	pinned := func(steps string) string {
		return role(`instances = { a = { node = "n" } }`, `baremetal = { instance_info = { image_source = "http://i/a" }, deploy_steps = `+steps+` }`)
	}
	w := offline.New(t)
	w.Plan(pinned(`[]`)).Lacks("erases disks")
	w.Plan(pinned(`[{ interface = "deploy", step = "erase_devices_metadata", priority = 90 }]`)).Says("erases disks")
}

func TestARoleOfGuestsRefusesMembersThatCouldNotBeReached(t *testing.T) {
	guests := func(members, fields string) string {
		return role(members, `libvirt = { pool = "p", base_volume = "base", `+fields+` }`)
	}
	const two, static = `size = 2`, `network_interfaces = [{ bridge = "br0", cidr = "192.0.2.0/24" }, { network = "n", cidr = "10.0.0.0/8" }]`
	w := offline.New(t)
	for config, cause := range map[string]string{
		guests(two, `vcpu = 1`): "either network or network_interfaces",
		guests(two, `network_interfaces = [{ model = "e1000e" }]`):                    "either network or bridge",
		guests(two, `network_interfaces = [{ bridge = "br0" }]`):                      "libvirt cannot tell its address",
		guests(two, `network_interfaces = [{ network = "n", gateway = "10.0.0.1" }]`): "gateway needs cidr",
		guests(two, `network = "n", ignition = "{}", user_data = "#cloud-config"`):    "are for cloud-init",
		guests(two, `network = "n", cpu_topology = { cores = 2 }`):                    "set vcpu = 2",
		guests(`instances = { a = { address = "192.0.2.255" } }`, static):             "network or broadcast address",
		guests(`instances = { a = { address = "192.0.3.1" } }`, static):               "a needs an address that is in 192.0.2.0/24",
		guests(`instances = { a = { address = "192.0.2.1" } }`, static):               "a needs an entry in extra_addresses that is in 10.0.0.0/8",
	} {
		w.Validate(config).Fails(cause)
	}
	for _, config := range []string{
		guests(two, `network_interfaces = [{ bridge = "br0" }], qemu_agent = true`),
		guests(two, `network = unknown, cpu_mode = unknown, cpu_model = "EPYC", extra_xml = unknown`),
		guests(`instances = { a = { address = "192.0.2.1", extra_addresses = [" 10.1.1.1"] } }`, static),
		guests(`instances = { a = { network_data = jsonencode({ version = 2, ethernets = { e = { addresses = ["192.0.2.1/24"] } } }) } }`, `network_interfaces = [{ bridge = "br0" }]`),
	} {
		w.Validate(config).Succeeds()
	}
}

// storeReadyHosts stores a role of the hosts m0, m1 and so on, and returns its `instances`.
func storeReadyHosts(w *offline.Workspace, size int) string {
	const noScripts = "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
	var instances, shown []string
	members := map[string]any{}
	for i := range size {
		name := fmt.Sprint("m", i)
		instances = append(instances, name+" = { port = 22 }")
		shown = append(shown, fmt.Sprintf(`%s = { fqdn = %[1]q, address = %[1]q, port = 22, status = "ready", vars = {} }`, name))
		members[name] = map[string]any{
			"cluster": "lab", "role": "web", "name": name, "key": name, "fqdn": name, "port": 22, "index": i + 1, "status": "ready", "entered": true, "joined": true,
			"setup": noScripts, "machine": map[string]any{"state": "running"},
		}
	}
	config := "instances = {\n" + strings.Join(instances, "\n") + "\n}"
	w.Store(theRole, config+"\nmembers = {\n"+strings.Join(shown, "\n")+"\n}\n"+
		"cluster = \"lab\"\nname = \"web\"\nid = \"lab/web\"\nclaim_id = \"token\"\nincomplete = false\nrollout = []", map[string]any{"members": members})
	return config
}

func TestThePlanOfACanaryShowsNoOtherMemberAsUnknown(t *testing.T) {
	w := offline.New(t)
	hosts := storeReadyHosts(w, 3)
	member := func(name string, lines ...string) (before, after map[string]any) {
		change := w.Plan(noServers, role(append(lines, hosts, `limit = ["m0"]`)...)).Does(offline.Update, theRole).Changes[theRole]
		return change.Before["members"].(map[string]any)[name].(map[string]any), change.After["members"].(map[string]any)[name].(map[string]any)
	}
	before, after := member("m1", `setup = "true"`)
	require.Equal(t, before, after)

	_, canary := member("m0", `setup = "true"`)
	_, underQuorum := member("m1", `setup = "true"`, `quorum = true`)
	_, undecided := member("m1", `setup = unknown`)
	for _, planned := range []map[string]any{canary, underQuorum, undecided} {
		require.NotEqual(t, "ready", planned["status"])
	}
}

func TestARoleWithOver1000InstancesIsWarnedOfTerraformsTime(t *testing.T) {
	const slow = "Terraform is slow"
	w := offline.New(t)
	w.Plan(noServers, role(storeReadyHosts(w, 1001))).IsEmpty().Says(slow, "1001 instances")
	w.Plan(noServers, role(storeReadyHosts(w, 3))).IsEmpty().Lacks(slow)
}
