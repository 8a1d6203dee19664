package acceptance

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The spaces show whether a machine gets this text as it is.
const sharedIgnition = `{ "ignition": { "version": "3.2.0", "config": { "merge": [{ "source": "https://api-int.okd.test:22623/config/master" }] } },
  "storage": { "files": [{ "path": "/etc/motd" }, { "path": "/etc/hostname" }], "links": [{ "path": "/a", "target": "/b" }] } }`

// openShift calls the module with one master, and a bootstrap VM whose disk is blank.
func (e *virtEnv) openShift(lines ...string) *env {
	require.NoError(e, e.Write("blank.raw", strings.Repeat("\x00", 1<<20)))
	require.NoError(e, e.Write("master.ign", sharedIgnition))
	return e.callsModule(e.network(), withDefaults(lines, `cluster_name = "NAME"`, `bootstrap_image = "blank.raw"`,
		fmt.Sprintf("bootstrap_pool_path = %q", e.inPool("")), `bootstrap_ignition = file("master.ign")`,
		`bootstrap_vm = { type = "qemu", vcpu = 1, memory_mib = 32, disk_gib = 1 }`, "bootstrap_network_interfaces = [{ network = "+theNetwork+".name }]",
		"masters = { "+openShiftMachine(1)+" }", `master_ignition = file("master.ign")`, "master_"+image("one"))...)
}

func openShiftMachine(number int, settings ...string) string {
	return fmt.Sprintf("NAME-%d = { %s }", number,
		strings.Join(withDefaults(settings, `driver = "sim"`, `driver_info = {}`, fmt.Sprintf(`mac = "MAC:%02d"`, number)), ", "))
}

// ignitionFiles returns the mode and text of each file in the Ignition config that Ironic has deployed, by path.
func (e *env) ignitionFiles() map[string]string {
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Mode     int
				Contents struct{ Source string }
			}
		}
	}
	require.NoError(e, json.Unmarshal([]byte(e.deployedUserData()), &config))
	files := map[string]string{}
	for _, file := range config.Storage.Files {
		text, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(file.Contents.Source, "data:;base64,"))
		require.NoError(e, err)
		require.NotContains(e, files, file.Path)
		files[file.Path] = fmt.Sprintf("%o %s", file.Mode, text)
	}
	return files
}

func (e *env) deployedUserData() string {
	text, _ := at(e.live(), installed+"configdrive/user_data").(string)
	return text
}

func TestTheOpenShiftModuleAddsMachinesAndWaitsForTheBootstrap(t *testing.T) {
	e := newHypervisor(t)
	e.connect(sharedIronic(t))
	e.openShift().upgradesModule("openshift")

	const keyfile = "[connection]\nid=it's \"$(text)\" <é>\n"
	masters := func(hostname string) string {
		return "masters = {\n" + openShiftMachine(1, `hostname = "first.okd.test"`) + "\n" + openShiftMachine(2, `hostname = "`+hostname+`"`,
			fmt.Sprintf("network_keyfiles = { bond0 = %q }", keyfile), `network_data = jsonencode({ links = [{ id = "`+hostname+`", type = "phy", mtu = 9000 }] })`) + "\n}"
	}
	configure := func(hostname, bootInterface string, lines ...string) *env {
		return e.openShift(append(lines, masters(hostname), `worker_ignition = jsonencode({ ignition = { version = "3.4.0" } })`,
			"workers = {\n"+openShiftMachine(3, `hostname = "worker"`)+"\n"+
				openShiftMachine(4, `driver = "fake-hardware"`, `deploy_interface = "fake"`, `boot_interface = "`+bootInterface+`"`)+"\n}",
			`worker_driver_secrets = { NAME-3 = { ipmi_password = "right" } }`,
			`bootstrap_wait_command = ["sh", "wait.sh", "it's $(touch injected)", "; touch injected"]`)...)
	}
	require.NoError(t, e.Write("wait.sh", "printf '%s|' \"$@\" >>waited\ntest -e complete\n"))
	const refusal, removal = "bootstrap_wait_command has not succeeded", "bootstrap_enabled = false"

	configure("second", "fake", removal).applyFails().says(refusal)
	configure("second", "not-enabled").applyFails().says("not-enabled")
	require.NoFileExists(t, filepath.Join(e.Dir, "waited"), "the wait began before every machine was deployed")

	configure("second", "fake").applyFails().says("local-exec provisioner error")
	configure("second", "fake", removal).applyFails().says(refusal)
	require.Equal(t, "running", e.virsh("domstate", "NAME-bootstrap"))
	configure("second", "fake").plan("-destroy")

	e.node(1).has(deploys, 1, installed+"configdrive/user_data", sharedIgnition)
	e.node(2).has(installed+"configdrive/meta_data/hostname", "second")
	require.Equal(t, "map[links:[map[id:second mtu:9000 type:phy]]]", fmt.Sprint(at(e.node(2).live(), installed+"configdrive/network_data")))
	require.Equal(t, map[string]string{
		"/etc/motd": "0 ", "/etc/hostname": "644 second\n", "/etc/NetworkManager/system-connections/bond0.nmconnection": "600 " + keyfile,
	}, e.node(2).ignitionFiles())
	require.Contains(t, e.node(2).deployedUserData(), "22623/config/master")
	require.Contains(t, e.node(2).deployedUserData(), `"target":"/b"`)
	e.node(3).has(state, "active", installed+"image_source", "http://127.0.0.1/one.qcow2")
	require.Equal(t, map[string]string{"/etc/hostname": "644 worker\n"}, e.node(3).ignitionFiles())
	require.Contains(t, e.node(3).deployedUserData(), "3.4.0")
	e.node(4).has(state, "active", "deploy_interface", "fake", "boot_interface", "fake")

	require.NoError(t, e.Write("complete", ""))
	configure("second", "fake").apply()

	// New settings reinstall no machine that runs.
	configure("renamed", "fake", removal, "worker_"+image("two")).converge()
	e.sent()
	require.Empty(t, e.virshEach("list --all; pool-list --all"))
	waited, _ := os.ReadFile(filepath.Join(e.Dir, "waited"))
	require.Equal(t, strings.Repeat("it's $(touch injected)|; touch injected|", 2), string(waited))
	require.NoFileExists(t, filepath.Join(e.Dir, "injected"))

	e.apply(`-replace=module.m.ironic_deployment.worker["NAME-3"]`)
	e.node(3).has(installed+"image_source", "http://127.0.0.1/two.qcow2")
	e.destroyAll()
}

func TestTheOpenShiftModuleNamesMistakes(t *testing.T) {
	e := newVirtEnv(t)
	e.openShift().copiesModule("openshift")
	master := func(setting string) string { return "masters = { " + openShiftMachine(1, setting) + " }" }
	worker := func(number int, settings ...string) string {
		return "workers = { " + openShiftMachine(number, settings...) + " }"
	}
	const ignition, named = `worker_ignition = file("master.ign")`, `hostname = "a"`

	// Each plan has one mistake, because the CLIs differ in which further mistakes they report.
	for cause, lines := range map[string][]string{
		"a program and at least one argument":  {`bootstrap_wait_command = ["openshift-install wait-for bootstrap-complete"]`},
		"are: Master_1.":                       {master(`hostname = "Master_1"`)},
		"network_data must be the JSON text":   {master(`network_data = "version: 2"`)},
		"Read a file with file()":              {master(`network_keyfiles = { bond0 = "bond0.nmconnection" }`)},
		"need version 3":                       {master(named), `master_ignition = jsonencode({ ignition = { version = "2.2.0" } })`},
		"in both masters and workers: NAME-1.": {ignition, worker(1, `mac = "MAC:02"`)},
		"same mac":                             {ignition, worker(2, `mac = "MAC:01"`)},
		"same hostname":                        {ignition, master(named), worker(2, named)},
		"network_keyfiles maps a name":         {ignition, worker(2, `network_keyfiles = { "../a" = "[connection]" }`)},
		"The workers need worker_ignition":     {worker(2)},
		"a key that is not in workers":         {`worker_driver_secrets = { other = {} }`},
	} {
		e.openShift(lines...).run(1, "plan").says(cause)
	}
}
