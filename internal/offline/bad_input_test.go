package offline_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
)

func TestWhatCanNeverWorkIsAPlanErrorOnItsAttribute(t *testing.T) {
	const mirror = `raid = { logical_disks = [{ raid_level = 1, size_gb = "max", is_root_volume = true }] }`
	for name, tc := range map[string]struct{ config, attribute, allowed string }{
		"state":         {node(`target_state = "managed"`), "target_state", `"available", "manageable", "enroll"`},
		"power":         {node(`target_power_state = "reboot"`), "target_power_state", `"power on", "power off"`},
		"MAC":           {node(`ports = [{ address = "52:54:00:aa:00" }]`), "ports[0].address", "six pairs of hex digits"},
		"MAC twice":     {node(`ports = [{ address = "52:54:00:00:00:aa" }, { address = upper("52:54:00:00:00:aa") }]`), "ports", "listed twice"},
		"password":      {node(`driver_info = { bmc = { IPMI_Password = "x" } }`), "driver_info", "driver_secrets"},
		"mask":          {node(`driver_secrets = { ipmi_password = "******" }`), `driver_secrets["ipmi_password"]`, "the secret itself"},
		"marker":        {node(`extra = { terraform_ironic_node = 1 }`), "extra", "provider's own"},
		"no object":     {node(`properties = [1]`), "properties", "must be an object"},
		"no JSON":       {node(`properties = "a=b"`), "properties", "not JSON"},
		"too deep":      {node(`extra = { a = ` + strings.Repeat("[", 33) + strings.Repeat("]", 33) + ` }`), "extra", "32 levels"},
		"too large":     {node(`extra = { a = format("%2000000s", "") }`), "extra", "1024 KiB"},
		"trait":         {node(`traits = ["fast disk"]`), "traits", "CUSTOM_"},
		"name":          {node(`name = "a/b c"`), "name", "letters, digits"},
		"node name":     {deployment(`node_uuid = "master-0"`), "node_uuid", "not a UUID"},
		"image":         {deployment(`instance_info = { image_source = "http:/images/os.qcow2" }`), "instance_info", "a whole URL"},
		"user data URL": {deployment(`user_data_url = "images/ign"`), "user_data_url", "http:// or https://"},
		"retry":         {deployment(`retry_via = "wipe"`), "retry_via", `"redeploy", "clean"`},
		"step":          {deployment(`deploy_steps = [{ interface = "deploy", step = "x" }]`), "deploy_steps", "priority is missing"},
		"RAID level":    {node(`raid = { logical_disks = [{ raid_level = 7, size_gb = 10 }] }`), "raid", "one of JBOD, 0, 1"},
		"RAID disks":    {node(`raid = [{ raid_level = 5, size_gb = 10, number_of_physical_disks = 2 }]`), "raid", "at least 3 physical disks"},
		"no RAID":       {node(mirror, `raid_interface = "no-raid"`), "raid", "choose another interface"},
		"BIOS":          {node(`bios_settings = { A = ["x"] }`), "bios_settings", "text, a number or a boolean"},
		"Metal3 RAID":   {nodeV1(`raid_config = jsonencode({ logical_disks = [] })`), "raid_config", "hardwareRAIDVolumes"},
		"old mask":      {nodeV1(`driver_info = { ipmi_password = "******" }`), "driver_info", "the secret itself"},
		"old port":      {nodeV1(`ports = [{ address = "eth0" }]`), "ports", "takes a MAC"},
		"no steps":      {block(`resource "ironic_deploy_template" "t"`, `name = "CUSTOM_A"`, `steps = []`), "steps", "at least one step"},
		"filter":        {block(`data "ironic_nodes" "n"`, `provision_state = "deploy_failed"`), "provision_state", `"deploy failed"`},
		"URL":           {provider(`url = "ironic:6385"`) + node(), "url", "http:// or https://"},
		"microversion":  {provider(`microversion = "1.5"`) + node(), "microversion", "1.52 or later"},
	} {
		t.Run(name, func(t *testing.T) {
			offline.New(t).Plan(tc.config).FailsOn(tc.attribute, "Error: Invalid "+tc.attribute, tc.allowed)
		})
	}
}

func TestAnInventoryNamesOneNode(t *testing.T) {
	w := offline.New(t)
	w.Validate(`data "ironic_inventory" "neither" {}`).Fails("one (and only one)")
	w.Validate(block(`data "ironic_inventory" "both"`, `node = ".."`, `node_uuid = "m1"`)).
		Fails("one (and only one)", "the name or UUID of a node", "is not a UUID")
}

func TestBadRolesArePlanErrors(t *testing.T) {
	const (
		guests = `libvirt = { pool = "p", base_volume = "b", network = "n" }`
		nodes  = `baremetal = { resource_class = "small", ` + anImage + ` }`
	)
	w := offline.New(t)
	bad := func(phrase string, lines ...string) {
		t.Helper()
		w.Validate(role(lines...)).Fails(phrase)
	}
	bad("size: give either size or instances")
	bad("size: give either size or instances", `size = 1`, `instances = {}`)
	bad("libvirt: a role has one source", `size = 1`, guests, nodes)
	bad(`serial: "a third" is not a batch size`, `size = 1`, `serial = [1, "a third"]`)
	bad("max_fail_percentage value must be between 0", `size = 1`, `max_fail_percentage = 101`)
	bad("size value must be between 0 and 10000", `size = 10001`)
	bad(`"a b" is not a hostname`, `instances = { "a b" = {} }`)
	bad(`"A" and "a" are the same hostname`, `instances = { a = {}, A = {} }`)
	bad("a has the same node", `instances = { a = { node = "n" }, b = { node = "N" } }`, nodes)
	bad("node: it needs baremetal", `instances = { a = { node = "n" } }`)
	bad("A port goes in `port`", `instances = { a = { address = "host:22" } }`)
	bad("the pool needs a resource_class", `size = 1`, `baremetal = { instance_info = {} }`)
	bad("the provider sets MEMBER_NAME itself", `size = 1`, `environment = { MEMBER_NAME = "x" }`)
	bad("size: 1.5 is not a whole number", `size = 1.5`)
	bad("instances", `instances = { a = null }`)
	bad("BASH_ENV", `size = 1`, `environment = { BASH_ENV = "/dev/null" }`)
	w.Plan(role(`size = 2`, `limit = ["web-3"]`, `skip = ["db-01"]`)).Says(`limit: "web-3" is not a member`, `skip: "db-01"`, "web-01, web-02")
}

func TestBadServicesArePlanErrors(t *testing.T) {
	const command = `command = { address = "a", script = "true" }`
	w := offline.New(t)
	for phrase, lines := range map[string][]string{
		`"consul" is not allowed`:                    {`registry = "consul"`},
		`"ironic" cannot tell whether a host is map`: {`registry = "ironic"`, `until = "mapped"`},
		`"command" cannot tell whether a host is up`: {`registry = "command"`, command, `until = "up"`},
		`only nova-compute is mapped`:                {`binary = "nova-scheduler"`, `until = "mapped"`},
		`it is only for registry = "command"`:        {command},
		`registry = "command" needs command`:         {`registry = "command"`},
		`does not list nova-compute`:                 {`registry = "ironic"`, `binary = "nova-compute"`},
		`"a,b" is not one name`:                      {`hosts = ["a,b"]`},
		`"300" is not a duration`:                    {`timeouts = { create = 300 }`},
		`command.script: it is empty`:                {`registry = "command"`, `command = { address = "a", script = " " }`},
	} {
		w.Plan(resource("ironic_service_registration.s", lines, `registry = "nova"`, `hosts = []`)).Fails(phrase)
	}
	w.Plan(block(`resource "ironic_catalog_service" "c"`, `name = "ironic"`, `type = "baremetal"`,
		`endpoints = [{ interface = "public", url = "http://a" }, { interface = "Public", url = "ironic:6385" }]`)).
		Fails("two are public in no region", `"ironic:6385" is not allowed`)
}
