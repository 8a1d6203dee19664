package machinelist

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	// Older inventories sort driver_info into these sections.
	bifrostSections   = []string{"power", "deploy", "management", "console"}
	bifrostProperties = map[string]string{"ram": "memory_mb", "disk_size": "local_gb"}
	jinja             = regexp.MustCompile(`\{\{.*\}\}`)
)

// readBifrost ignores the keys that it does not know: any Ansible variable may be among them.
func readBifrost(text string, found *problems) []Machine {
	root := parseDocument(text, found)
	if root == nil {
		return nil
	}
	if !isMapping(root) {
		found.add("Bifrost's inventory must have each machine under its name. If the file is a list of machines, use the format yaml or instackenv.")
		return nil
	}
	hosts := found.mapping(root)
	if found.tooMany(len(hosts)) {
		return nil
	}
	var machines []Machine
	for i, host := range hosts {
		if !isMapping(host.value) {
			found.add("%s is not a machine with its settings. Check the indentation, and that the file is Bifrost's.", entryPlace(i, host.line))
			continue
		}
		machines = append(machines, bifrostMachine(entryPlace(i, host.line), host, found))
	}
	return machines
}

func bifrostMachine(place string, host field, found *problems) Machine {
	fields := found.mapping(host.value)
	found.checkHidden(fields, "driver_info")
	found.checkHidden(fields, "nics")
	for _, key := range []string{"driver", "driver_info", "host_groups", "ipv4_address", "properties"} {
		checkNoTemplate(fields.get(key), found)
	}

	m := newMachine(place)
	m.setNodeName(cmp.Or(found.trimmed(fields.get("name")), host.key), found)
	m.Address = strings.ToLower(found.trimmed(fields.get("ipv4_address")))
	m.Driver = hardwareType(found.trimmed(fields.get("driver")))
	if m.Driver == "" {
		found.add("%s has no driver.", place)
	}
	for _, f := range found.mapping(fields.get("driver_info")) {
		section := mapping{f}
		if slices.Contains(bifrostSections, f.key) {
			section = found.mapping(f.value)
		}
		for _, setting := range section {
			m.setDriverField(setting.key, setting, found)
		}
	}
	m.readPorts(fields.get("nics"), "mac", found)
	for _, f := range found.mapping(fields.get("properties")) {
		m.setProperty(cmp.Or(bifrostProperties[f.key], f.key), f, found)
	}
	for _, group := range oneOrMany(fields.get("host_groups")) {
		m.addRole(found.trimmed(group))
	}
	return m
}

// checkNoTemplate refuses what Ansible would fill in. Sent as it stands, such a password can lock the BMC's account.
func checkNoTemplate(node *yaml.Node, found *problems) {
	if node == nil {
		return
	}
	if jinja.MatchString(node.Value) {
		found.add("Line %d has an Ansible template, {{ ... }}. Write its value there.", node.Line)
	}
	for _, child := range node.Content {
		checkNoTemplate(resolved(child), found)
	}
}
