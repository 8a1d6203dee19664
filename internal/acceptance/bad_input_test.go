package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatCanNeverWorkIsAPlanErrorOnItsAttribute(t *testing.T) {
	t.Parallel()
	id := `node_uuid = "0b7a3c1e-6f0d-4d55-9a53-3f1f2f1d7c02"`
	for name, tc := range map[string]struct{ config, attribute, allowed string }{
		"state":         {node(`target_state = "managed"`), "target_state", `"available", "manageable", "enroll"`},
		"power":         {node(`target_power_state = "reboot"`), "target_power_state", `"power on", "power off"`},
		"MAC":           {node(`ports = [{ address = "52:54:00:aa:00" }]`), "ports[0].address", "six pairs of hex digits"},
		"MAC twice":     {node(`ports = [{ address = "MAC:aa" }, { address = upper("MAC:aa") }]`), "ports", "listed twice"},
		"password":      {node(`driver_info = { bmc = { IPMI_Password = "x" } }`), "driver_info", "driver_secrets"},
		"mask":          {node(`driver_secrets = { ipmi_password = "******" }`), `driver_secrets["ipmi_password"]`, "the secret itself"},
		"marker":        {node(`extra = { terraform_ironic_node = 1 }`), "extra", "provider's own"},
		"no object":     {node(`properties = [1]`), "properties", "must be an object"},
		"no JSON":       {node(`properties = "a=b"`), "properties", "not JSON"},
		"too deep":      {node(`extra = { a = ` + strings.Repeat("[", 33) + strings.Repeat("]", 33) + ` }`), "extra", "32 levels"},
		"too large":     {node(`extra = { a = format("%2000000s", "") }`), "extra", "1024 KiB"},
		"trait":         {node(`traits = ["fast disk"]`), "traits", "CUSTOM_"},
		"name":          {strings.Replace(node(), "NAME", "a/b c", 1), "name", "letters, digits"},
		"node name":     {deployment(`node_uuid = "master-0"`), "node_uuid", "not a UUID"},
		"image":         {deployment(id, `instance_info = { image_source = "http:/images/os.qcow2" }`), "instance_info", "a whole URL"},
		"user data URL": {deployment(id, `user_data_url = "images/ign"`), "user_data_url", "http:// or https://"},
		"retry":         {deployment(id, `retry_via = "wipe"`), "retry_via", `"redeploy", "clean"`},
		"step":          {deployment(id, `deploy_steps = [{ interface = "deploy", step = "x" }]`), "deploy_steps", "priority is missing"},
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
			e := newEnv(t)
			e.config(tc.config).run(1, "plan").says("Error: Invalid "+tc.attribute, tc.allowed, "on main.tf line")
			require.Empty(e, e.proxy.Requests(""))
		})
	}
}

func TestNoWayLeadsBackToEnroll(t *testing.T) {
	e := newEnv(t)
	e.config(node(`target_state = "enroll"`)).converge()
	// Drift is no plan error, which would block the destroy.
	e.move("manage", "manageable")
	e.plan().says("Warning: Node NAME cannot be made enroll")
	e.applyFails().says("no way leads back to enroll")

	e.config(node(`target_state = "manageable"`)).converge()
	e.config(node(`target_state = "enroll"`)).run(1, "plan").says("Error: Invalid target_state", `"manageable" or "available"`)
	e.config(node(`target_state = "manageable"`)).destroy()
}
