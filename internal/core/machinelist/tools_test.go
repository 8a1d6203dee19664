package machinelist

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const bifrost = `
old: &old
  name: Node_1
  uuid: 00000000-0000-0000-0000-000000000002
  driver: agent_ipmitool
  driver_info:
    power: { ipmi_address: 192.0.2.1, ipmi_port: 6230, ipmi_password: 012345 }
  nics: [{ mac: "52:54:00:AA:00:01" }, { mac: "52:54:00:aa:00:02", pxe_enabled: no }]
  ipv4_address: 192.0.2.11
  host_groups: [baremetal, Control]
  properties: { ram: "4096", disk_size: 40, root_device: { wwn: 0x5000, size: 40, rotational: false } }
new:
  driver: redfish
  driver_info: { redfish_address: "https://bmc", redfish_verify_ca: false }
  <<: { driver: ipmi }
`

func TestBifrost(t *testing.T) {
	require.JSONEq(t, `{"Node_1": {
		"driver": "ipmi", "roles": ["baremetal", "control"], "extra": {"address": "192.0.2.11"},
		"driver_info": {"ipmi_address": "192.0.2.1", "ipmi_port": "6230"}, "driver_secrets": {"ipmi_password": "012345"},
		"ports": [{"address": "52:54:00:aa:00:01"}, {"address": "52:54:00:aa:00:02", "pxe_enabled": false}],
		"properties": {"memory_mb": 4096, "local_gb": 40, "root_device": {"wwn": "0x5000", "size": 40, "rotational": false}}
	}, "new": {
		"driver": "redfish", "roles": [], "extra": {}, "ports": [], "properties": {},
		"driver_info": {"redfish_address": "https://bmc", "redfish_verify_ca": "false"}, "driver_secrets": {}
	}}`, asJSON(t, bifrost, "bifrost"))
}

func TestMistakesInBifrost(t *testing.T) {
	refusesAll(t, "bifrost", []spelling{
		{"empty", "{}", "no machines"},
		{"a list", entry1, "under its name"},
		{"instackenv", instackenv, "is not a machine"},
		{"key twice", swap(bifrost, "new:", "old:"), "Lines 2 and 12 have the same key"},
		{"name twice", swap(bifrost, "Node_1", "NEW"), "Entry 1 (line 2) and Entry 2 (line 12) have the same name"},
		{"missing name line", swap(bifrost, "new:\n", ""), "have the same key"},
		{"indented machine", "a:\n  driver: ipmi\n  b:\n    driver_info: { ipmi_password: hunter2 }\n", "line 3 has another machine's driver_info"},
		{"no driver", "a: { nics: [] }", "has no driver"},
		{"bad name", swap(bifrost, "Node_1", "hunter 2"), "the name may have only"},
		{"template", swap(bifrost, "012345", `"{{ hunter2 }}"`), "Line 7 has an Ansible template"},
		{"vault", swap(bifrost, "012345", `!vault hunter2`), "tag"},
		{"flat and nested", swap(bifrost, "    power:", "    ipmi_password: hunter2\n    power:"), "second value"},
		{"unit", swap(bifrost, `"4096"`, "4 GB"), "memory_mb is not a whole number"},
		{"both names of a property", swap(bifrost, "ram:", "memory_mb: 1, ram:"), "other name"},
		{"MAC twice", swap(bifrost, "aa:00:02", "aa:00:01"), "one mac twice"},
		{"pxe_enabled", swap(bifrost, "pxe_enabled: no", "pxe_enabled: maybe"), "true or false"},
	})
}

const instackenv = `{"arch": "x86_64", "nodes": [
	{"name": "c1", "pm_type": "pxe_ipmitool", "pm_addr": "192.0.2.1", "pm_port": 6230, "pm_user": "admin", "pm_password": "hunter2", "ipmi_priv_level": "OPERATOR",
	 "mac": ["52:54:00:aa:00:01"], "cpu": "2", "memory": 4096, "disk": "40", "arch": "x86_64", "capabilities": "profile:control, boot_mode:uefi", "_comment": "x"},
	{"name": "c2", "pm_type": "redfish", "pm_addr": "https:\/\/bmc", "pm_system_id": "/redfish/v1/Systems/2", "pm_password": "a\\/b",
	 "ports": [{"address": "52:54:00:aa:00:02", "physical_network": "ctlplane", "local_link_connection": {"port_id": 1}}], "capabilities": {"node": "n-0"}, "profile": "compute"},
	{"name": "c3", "pm_type": "fake_pxe", "mac": [""]}
]}`

func TestInstackenv(t *testing.T) {
	require.JSONEq(t, `{"c1": {
		"driver": "ipmi", "roles": ["control"], "extra": {}, "ports": [{"address": "52:54:00:aa:00:01"}], "driver_secrets": {"ipmi_password": "hunter2"},
		"driver_info": {"ipmi_address": "192.0.2.1", "ipmi_port": "6230", "ipmi_username": "admin", "ipmi_priv_level": "OPERATOR"},
		"properties": {"cpus": 2, "memory_mb": 4096, "local_gb": 40, "cpu_arch": "x86_64", "capabilities": "profile:control,boot_mode:uefi"}
	}, "c2": {
		"driver": "redfish", "roles": ["compute"], "extra": {}, "properties": {"capabilities": "node:n-0,profile:compute"},
		"ports": [{"address": "52:54:00:aa:00:02", "physical_network": "ctlplane", "local_link_connection": {"port_id": "1"}}],
		"driver_info": {"redfish_address": "https://bmc", "redfish_system_id": "/redfish/v1/Systems/2"}, "driver_secrets": {"redfish_password": "a\\/b"}
	}, "c3": {
		"driver": "manual-management", "roles": [], "extra": {}, "ports": [], "properties": {}, "driver_info": {}, "driver_secrets": {}
	}}`, asJSON(t, instackenv, "instackenv"))

	for _, text := range []string{"- { name: a, pm_type: pxe_drac, pm_addr: b }", "all: &all { pm_type: idrac }\nnodes: [{ <<: *all, name: a, pm_addr: b }]"} {
		m := parsed(t, text, "instackenv")[0]
		require.Equal(t, []string{"idrac", "b"}, []string{m.Driver, m.DriverInfo["redfish_address"]})
	}
}

func TestMistakesInInstackenv(t *testing.T) {
	refusesAll(t, "instackenv", []spelling{
		{"empty", `{"nodes": []}`, "no machines"},
		{"Bifrost's", bifrost, `under "nodes"`},
		{"no name", swap(instackenv, `"name": "c2",`, ""), "Entry 2 (line 4) has no name"},
		{"no address", swap(instackenv, `"pm_addr": "192.0.2.1",`, ""), "has no pm_addr"},
		{"dropped driver", swap(instackenv, "pxe_ipmitool", "pxe_ssh"), "pm_type is none of"},
		{"misspelt key", swap(instackenv, "pm_password", "pm_pasword"), "Line 2: the key is none of"},
		{"two profiles", swap(instackenv, `"node":`, `"profile":`), "two values for its profile"},
		{"capability without a value", swap(instackenv, "profile:control", "control"), "capabilities must be key:value pairs"},
		{"port of an iDRAC", swap(instackenv, "pxe_ipmitool", "idrac"), "takes its port in pm_addr"},
		{"nodes twice", swap(instackenv, `"arch": "x86_64"`, `"nodes": []`), "have the same key"},
		{"a merged machine beside nodes", "common: &c {pm_type: ipmi}\nnodes: [{<<: *c, name: a, pm_addr: bmc1}]\nnode: [{<<: *c, name: b, pm_addr: bmc2}]", "another machine's pm_addr"},
		{"machines beside nodes", swap(instackenv, `"arch": "x86_64"`, `"more": [{"pm_type": "ipmi"}]`), "another machine's pm_type"},
		{"missing dash", "nodes:\n- name: a\n  pm_type: fake\n  name: b\n", "Lines 2 and 4 have the same key"},
	})
}
