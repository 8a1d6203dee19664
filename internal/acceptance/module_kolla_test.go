package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// kollaSite is a workspace that calls the kolla module. Every apply is that of a saved plan.
type kollaSite struct {
	*env
	// beside is the configuration outside the module block.
	beside string
}

func (e *env) callsKolla() *kollaSite {
	require.NoError(e, os.CopyFS(filepath.Join(e.Dir, "kolla"), os.DirFS(modules+"kolla")))
	e.Env = append(e.Env, "HOME="+e.Dir)
	k := &kollaSite{env: e.saved()}
	k.with().run(0, "get")
	return k
}

// lists writes a row for each role. The machine NAME-n has the address 127.0.2.n, and the MAC MAC:0n. An empty role has no row.
func (k *kollaSite) lists(roles ...string) *kollaSite {
	text := "name,role,address,mac,driver,bmc_address,bmc_username,bmc_password,vars.rack\n"
	for i, role := range roles {
		if role != "" {
			text += fmt.Sprintf("NAME-%d,%s,127.0.2.%[1]d,MAC:0%[1]d,sim,127.0.3.%[1]d,admin,secret,r%[1]d\n", i+1, role)
		}
	}
	require.NoError(k, k.Write("machines.csv", k.expand(text)))
	return k
}

func (k *kollaSite) with(inputs ...string) *kollaSite {
	inputs = withDefaults(inputs, `source = "./kolla"`, `cluster_name = "NAME"`, `machines_file = "machines.csv"`, image("one"), `max_attempts = 1`)
	k.config(k.beside, block(`module "fleet"`, inputs...), block(`output "fleet"`, `value = module.fleet`))
	return k
}

// computes checks the status of each member of the role compute, by its machine's number.
func (k *kollaSite) computes(want map[int]string) {
	k.Helper()
	members, _ := at(k.output("fleet"), "members/compute").(lab.Object)
	require.Len(k, members, len(want))
	for i, status := range want {
		require.Equal(k, status, at(members, k.node(i).name+"/status"), "%v", members)
	}
}

// readme returns the inputs in the README's first hcl block that has a text, with the lab's names and addresses.
func (k *kollaSite) readme(text string) string {
	blocks := codeBlocks(k.T, modules+"kolla/README.md", "hcl")
	i := slices.IndexFunc(blocks, func(code string) bool { return strings.Contains(code, text) })
	require.GreaterOrEqual(k, i, 0, "the README has no example with %q", text)
	return strings.NewReplacer("ctl-1", "NAME-1", "cmp-1", "NAME-2", "cmp-2", "NAME-3", "52:54:00:aa:00:", "MAC:", "192.0.2.", "127.0.2.").Replace(blocks[i])
}

// kollaOverSSH returns a site whose machines all lead to one sshd, each through a relay of its own.
func kollaOverSSH(t *testing.T, machines int) (*kollaSite, *sshEnv) {
	e := newSSHEnv(t)
	e.CLIConfig = shared(t, plainProvider)
	e.connect(sharedIronic(t))
	config := ""
	for i := 1; i <= machines; i++ {
		config += fmt.Sprintf("Host 127.0.2.%d\nHostName 127.0.0.1\nPort %d\n", i, e.host(fmt.Sprint(i)).Port)
	}
	require.NoError(t, e.Write("ssh_config", config))
	k := e.callsKolla()
	k.beside = e.provider(`config_file = "ssh_config"`)
	return k, e
}

func TestKollaKeepsAnEarlierState(t *testing.T) {
	e := newEnv(t)
	require.NoError(t, e.Write("bifrost.yaml", e.expand(`
NAME-1: { driver: sim, host_groups: [control], nics: [{ mac: "MAC:01" }, { mac: "MAC:11" }], ipv4_address: 127.0.2.1,
  properties: { cpu_arch: x86_64, ram: 4096, root_device: { size: 100 } } }
NAME-2: { driver: sim, host_groups: [compute], nics: [{ mac: "MAC:02" }], driver_info: { sim_password: secret } }`)))
	e.callsModule(block(`output "inventory"`, `value = module.m.inventory`),
		`cluster_name = "NAME"`, image("one"), `machines_file = "bifrost.yaml"`, `machines_format = "bifrost"`, `user_data = "#cloud-config\n"`,
		`roles = { control = { groups = ["control", "network"], vars = { a = "b" } }, compute = { on_change = "rebuild", serial = ["1"] } }`).
		upgradesModule("kolla")
}

func TestKollaConfiguresNetworkAndDisks(t *testing.T) {
	k := newEnv(t).callsKolla().lists("control", "compute")
	disks, _, _ := strings.Cut(k.readme("logical_disks"), "machine_settings")
	disks = strings.Replace(disks, "compute = {", `compute = { on_change = "rebuild",`, 1)
	network := strings.NewReplacer("NAME-1 = {", "NAME-1 = { inspect = false,", "NAME-2 = {", `NAME-2 = { root_device = { serial = "S1" },`, "MAC:1a", "MAC:1A").
		Replace(k.readme("subnets"))
	k.with(network, disks, `raid_interface = "sim"`).converge().erases("Node NAME-1").erases("Node NAME-2")
	k.node(1).hasRAID("1")
	k.node(1).has(state, "active", "inspection_finished_at", nil, "properties/root_device", nil)
	k.node(2).has(state, "active", "properties/root_device", lab.Object{"serial": "S1"}, "driver_internal_info/sim_inspect_count", 1, raidBuilds, nil)

	drive, err := json.Marshal(at(k.node(2).live(), installed+"configdrive/network_data"))
	require.NoError(t, err)
	require.JSONEq(t, k.expand(`{
		"links": [
			{"id": "nic0", "type": "phy", "ethernet_mac_address": "MAC:2a", "mtu": 9000},
			{"id": "nic1", "type": "phy", "ethernet_mac_address": "MAC:2b", "mtu": 9000},
			{"id": "bond0", "type": "bond", "ethernet_mac_address": "MAC:2a", "mtu": 9000, "bond_links": ["nic0", "nic1"], "bond_mode": "802.3ad", "bond_miimon": 100},
			{"id": "vlan100", "type": "vlan", "vlan_link": "bond0", "vlan_id": 100, "vlan_mac_address": "MAC:2a", "mtu": 1500},
			{"id": "vlan200", "type": "vlan", "vlan_link": "bond0", "vlan_id": 200, "vlan_mac_address": "MAC:2a", "mtu": 9000},
			{"id": "vlan300", "type": "vlan", "vlan_link": "bond0", "vlan_id": 300, "vlan_mac_address": "MAC:2a", "mtu": 9000}],
		"networks": [
			{"id": "api", "network_id": "api", "type": "ipv4", "link": "vlan100", "ip_address": "127.0.2.2", "netmask": "255.255.255.0",
				"routes": [{"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": "127.0.2.254"}]},
			{"id": "tunnel", "network_id": "tunnel", "type": "ipv4", "link": "vlan200", "ip_address": "198.51.100.21", "netmask": "255.255.255.0", "routes": []}],
		"services": [{"type": "dns", "address": "127.0.2.53"}]}`), string(drive))
	controller, _ := at(k.node(1).live(), installed+"configdrive/network_data/networks").([]any)
	require.Len(t, controller, 2)
	require.Subset(t, controller[1], lab.Object{"id": "tunnel", "link": "vlan200", "ip_address": "198.51.100.11"})

	// The new hint may select a data disk. The role control ignores the new network, and its RAID cannot change under the instance.
	untagged := `network = { subnets = { api = { cidr = "127.0.2.0/24" } } }`
	k.with(untagged, strings.Replace(disks, `raid_level = "1"`, `raid_level = "0"`, 1), `machine_settings = { NAME-2 = { root_device = { serial = "S2" } } }`).plan().
		erases("Role NAME/compute").says("Node NAME-1 cannot be reconfigured", `"vlan100" -> "nic0"`).lacks("Role NAME/control: this plan")
}

func TestKollaRefusesMistakes(t *testing.T) {
	k := newEnv(t).callsKolla().lists("control", "compute", "compute", "compute")
	refuses := func(inputs ...string) output { return k.with(inputs...).run(1, "plan") }
	subnet := func(fields string) string { return `network = { subnets = { a = { ` + fields + ` } } }` }
	kolla := func(fields string) string {
		return "wait_for_ssh = {}\n" + `kolla_ansible = { inventory = "groups", ` + fields + ` }`
	}

	// Each plan has one mistake, because the CLIs differ in how many of several they report.
	for cause, inputs := range map[string][]string{
		"adopt names machines that are not in the list: NAME-9": {`adopt = ["NAME-9"]`},
		"dead names machines that are not in the list: NAME-9":  {`dead = ["NAME-9"]`},
		"machine_settings names machines that are not in":       {`machine_settings = { NAME-9 = {} }`},
		"in both adopt and adopt_imported: NAME-1":              {`adopt = ["NAME-1"]`, `adopt_imported = ["NAME-1"]`},
		"Correct it for: storage":                               {`roles = { storage = { raid = "mirror" } }`},
		"one or more of Ironic's hints":                         {`machine_settings = { NAME-1 = { root_device = { seriel = "S" } } }`},
		"would ignore the root_device in roles":                 {`instance_info = { root_device = { size = 1 } }`, `roles = { storage = { root_device = { size = 2 } } }`},
		"no effect without network":                             {`machine_settings = { NAME-1 = { macs = [] } }`},
		"network.bond.mode is":                                  {`network = { bond = { mode = "lacp" }, subnets = {} }`},
		"takes IP addresses, not names":                         {`network = { dns = ["ns1"], subnets = {} }`},
		"needs an IPv4 cidr":                                    {subnet(`cidr = "127.0.2.0"`)},
		"from 1 to 4094":                                        {subnet(`vlan = 5000`)},
		"in its subnet's cidr":                                  {subnet(`cidr = "127.0.2.0/24", gateway = "127.0.3.1"`)},
		"cannot exceed network.mtu":                             {subnet(`vlan = 1, mtu = 9000`)},
		"An untagged subnet has the mtu":                        {subnet(`cidr = "127.0.2.0/24", mtu = 1400`)},
		"check is empty":                                        {`wait_for_ssh = { check = " " }`},
		"needs wait_for_ssh":                                    {`kolla_ansible = { inventory = "groups" }`},
		"executable cannot be empty":                            {kolla(`executable = ""`)},
		"roles that do not exist: computer":                     {kolla(`roles = ["computer"]`)},
		"all controllers at once":                               {kolla(`roles = ["control"]`)},
		"the name of an Ansible group":                          {kolla(""), `roles = { storage = { groups = ["NAME-1"] } }`},
		"commands of one word":                                  {kolla(`install = ["deploy; true"]`)},
		"null or --limit":                                       {kolla(`arguments = ["--limit=all"]`)},
	} {
		refuses(inputs...).says(cause)
	}

	refuses(`network = { bond = {}, subnets = { a = { cidr = "127.0.2.0/24", gateway = "127.0.2.4" }, b = { cidr = "127.0.4.0/24", gateway = "127.0.4.1" } } }`,
		`machine_settings = {
			NAME-2 = { macs = ["MAC:2a", "eno1"], extra_addresses = ["127.0.5.2", "127.0.4.2"] }
			NAME-3 = { macs = ["MAC:2A"], extra_addresses = ["127.0.2.4"] }
		}`).
		says("NAME-1 has only one MAC", `NAME-2: "eno1" in macs is not a MAC`, "127.0.5.2 is not an IPv4 address in any", "NAME-2 is on more than one subnet with a gateway",
			"MAC:2a is given to NAME-2 and NAME-3", "127.0.2.4 is given to NAME-3 and NAME-4", "NAME-3 has more than one address", "NAME-4 has the address of the gateway")
	require.Empty(t, k.writes())
}

func TestKollaAdoptsARunningCloud(t *testing.T) {
	k := newEnv(t).callsKolla().lists("control", "compute", "compute")
	// Ironic knows only the second machine.
	known := k.node(2)
	known.do(http.MethodPost, "nodes", lab.Object{"name": known.name, "driver": "sim"})
	known.move("manage", "manageable", "provide", "available")
	site := []string{`inspect = true`, `inspect_interface = "sim"`, `network = { subnets = { api = { cidr = "127.0.2.0/24" } } }`,
		`roles = { for role in ["control", "compute"] : role => { on_change = "rebuild", raid = jsonencode({ logical_disks = [{ raid_level = "1", size_gb = "MAX" }] }) } }`}
	adopting := append([]string{`adopt = ["NAME-1", "NAME-3"]`, `adopt_imported = ["NAME-2"]`}, site...)
	k.beside = k.readme("import {")
	k.with(adopting...).run(1, "plan").says(`NAME-2 is in adopt_imported, but Ironic has it in "available"`)

	known.move("active", "active")
	k.converge().harmless()
	require.Empty(t, k.proxy.Requests(`^PUT \S+/states/power`))
	require.ElementsMatch(t, []string{"manage", "adopt", "manage", "adopt"}, k.proxy.Verbs())
	k.computes(map[int]string{2: "ready", 3: "ready"})

	// The third machine's BMC dies while the machine is still in adopt, and a fourth machine takes its address.
	k.node(3).set("extra/sim_setpower_fail", -1)
	k.lists("control", "compute", "compute", "compute")
	list, _ := os.ReadFile(filepath.Join(k.Dir, "machines.csv"))
	require.NoError(t, k.Write("machines.csv", strings.NewReplacer("127.0.2.3", "", "127.0.2.4", "127.0.2.3").Replace(string(list))))
	k.beside = ""
	k.with(append(site, `adopt = ["NAME-3"]`, `dead = ["NAME-3"]`)...).converge().erases("Node NAME-4").
		lacks("Role NAME/control: this plan", "Node NAME-1: this plan", "Node NAME-2: this plan", "- NAME-2 on node")
	k.computes(map[int]string{2: "ready", 4: "ready"})
	require.Equal(t, "127.0.2.3", at(k.output("fleet"), k.expand("members/compute/NAME-4/address")))
	k.node(1).has(state, "active", cleans, nil, deploys, nil, raidBuilds, nil, "inspection_finished_at", nil)
	k.node(2).has(state, "active", cleans, 1, deploys, 1, raidBuilds, nil)
	k.node(3).has(state, "active", cleans, nil, "maintenance", true)
}

func TestKollaWaitsForSSHAndReplacesADeadMachine(t *testing.T) {
	k, hosts := kollaOverSSH(t, 3)
	k.lists("compute").with().run(0, "apply", "-auto-approve")

	// Ironic deploys the second machine, which lets nobody in.
	k.lists("compute", "compute").with(`wait_for_ssh = { user = "no-such-user" }`, `timeouts = { login = "1s" }`).
		run(1, "apply", "-auto-approve").says("1 of 2 members have failed", "no-such-user")
	k.node(2).has(state, "active")

	// The first machine was installed without the wait.
	wait := fmt.Sprintf(`wait_for_ssh = { check = "echo $MEMBER_NAME >>%s/log" }`, k.Dir)
	k.with(wait).apply().harmless()
	require.ElementsMatch(t, []string{k.node(1).name, k.node(2).name}, hosts.log())
	k.sent()

	// A row that is deleted before its machine is in dead leaves as any other does.
	const inUse = "A node that is in use is to be destroyed"
	k.lists("compute").with(wait).plan().erases("Role NAME/compute").says(inUse)

	// The machine no longer answers. Its BMC does, so an undeploy would erase it.
	hosts.host("2").Close()
	k.lists("compute", "compute", "compute").with(wait, `dead = ["NAME-2"]`).apply().erases("Role NAME/compute").says("unreachable", "has abandoned nodes")
	k.sent("manage", "provide", "active")
	k.computes(map[int]string{1: "ready", 3: "ready"})
	require.Equal(t, []string{k.node(3).name}, hosts.log())
	k.node(2).has(state, "active", "maintenance", true, cleans, 1)

	// The node's state was saved before its role abandoned it. Terraform 1.11 plans from that state even with a refresh.
	k.lists("compute", "", "compute").with(wait).plan("-refresh=false").harmless().says("Node NAME-2 is given up").lacks(inUse)

	// Only a node in maintenance is given up, and dead puts it back there.
	k.do(http.MethodDelete, "nodes/"+k.node(2).name+"/maintenance", nil)
	k.applyFails().says(inUse, "Node NAME-2: was not destroyed")
	k.lists("compute", "compute", "compute").with(wait, `dead = ["NAME-2"]`).apply().harmless()

	k.lists("compute", "", "compute").with(wait).converge().harmless().says("Node NAME-2 is given up").lacks(inUse)
	k.sent()
	k.node(2).isGone()
}

// kollaStandIn notes its command, its member and the role's hosts in log, and keeps its arguments and its inventory.
// It fails while the file <command>-<member> exists.
const kollaStandIn = `#!/bin/sh
echo "$1 $7:" $(ls "$3" | sed -n '/^_/!s/.yaml$//p') >>log
printf '%s\n' "$@" >arguments
rm -rf hosts && cp -r "$3" hosts
if [ -e "$1-$7" ]; then echo the play has failed; exit 2; fi
`

func TestKollaRunsKollaAnsibleInBatches(t *testing.T) {
	k, hosts := kollaOverSSH(t, 4)
	const executable, awkward = "./kolla 'ansible", `a b' "$(touch expanded)" ; touch expanded; ` + "`touch expanded` *"
	require.NoError(t, os.WriteFile(filepath.Join(k.Dir, executable), []byte(kollaStandIn), 0o700)) //nolint:gosec // The stand-in must be executable.
	configure := func(name, settings string) *kollaSite {
		return k.with(image(name), `wait_for_ssh = {}`, `roles = { compute = { serial = ["1"], on_change = "rebuild", max_fail_percentage = 50 } }`,
			fmt.Sprintf(`kolla_ansible = { executable = %q, inventory = %q, arguments = ["-e", %[2]q], %s }`, executable, awkward, settings))
	}
	ran := func(lines ...string) {
		t.Helper()
		require.Equal(t, k.expand(strings.Join(lines, "\n")), strings.Join(hosts.log(), "\n"))
	}

	hosts.breaks(k.expand("pull-NAME-3"), true)
	k.lists("control", "compute", "compute")
	configure("one", "").apply().says("the play has failed")
	ran("bootstrap-servers NAME-2: NAME-2", "pull NAME-2: NAME-2", "deploy NAME-2: NAME-2", "bootstrap-servers NAME-3: NAME-2 NAME-3", "pull NAME-3: NAME-2 NAME-3")
	k.computes(map[int]string{2: "ready", 3: "failed"})

	text, _ := os.ReadFile(filepath.Join(k.Dir, "arguments"))
	arguments := strings.Split(string(text), "\n")
	require.Equal(t, []string{"pull", "-i", arguments[2], "-i", awkward, "--limit", k.node(3).name, "-e", awkward, ""}, arguments)
	require.NoFileExists(t, filepath.Join(k.Dir, "expanded"))
	require.NoDirExists(t, arguments[2])

	// The real Ansible reads the generated hosts, together with service groups as kolla writes them.
	require.NoError(t, k.Write("groups", "[baremetal:children]\ncontrol\nnetwork\ncompute\nstorage\nmonitoring\n"))
	list := exec.CommandContext(t.Context(), "ansible-inventory", "-i", "hosts", "-i", "groups", "--list")
	list.Dir, list.Env = k.Dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8", "HOME=" + k.Dir, "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true"}
	text, err := list.Output()
	require.NoError(t, err)
	var listed lab.Object
	require.NoError(t, json.Unmarshal(text, &listed))
	require.Equal(t, []any{k.node(1).name}, at(listed, "control_nodes/hosts"))
	require.Equal(t, []any{k.node(2).name, k.node(3).name}, at(listed, "compute_nodes/hosts"))
	require.Equal(t, []any{"compute_nodes"}, at(listed, "compute/children"))
	require.Equal(t, lab.Object{"ansible_host": "127.0.2.3", "rack": "r3"}, at(listed, "_meta/hostvars/"+k.node(3).name))

	// The failed machine is installed, and only the other one is updated.
	hosts.breaks(k.expand("pull-NAME-3"), false)
	const updates = `install = ["deploy"], update_trigger = "1"`
	configure("one", updates).apply().harmless()
	ran("deploy NAME-3: NAME-2 NAME-3", "reconfigure NAME-2: NAME-2 NAME-3")

	// A new row changes the inventory, and updates no other machine.
	k.lists("control", "compute", "compute", "compute").apply()
	ran("deploy NAME-4: NAME-2 NAME-3 NAME-4")

	configure("two", updates).converge().reinstalls("Role NAME/compute").lacks("erases disks")
	ran("deploy NAME-2: NAME-2 NAME-3 NAME-4", "deploy NAME-3: NAME-2 NAME-3 NAME-4", "deploy NAME-4: NAME-2 NAME-3 NAME-4")
}
