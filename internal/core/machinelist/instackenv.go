package machinelist

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	// What the keys of each pm_type start with. Those without one have no BMC.
	pmPrefixes = map[string]string{
		"ipmi": "ipmi", "intel-ipmi": "ipmi", "redfish": "redfish", "idrac": "redfish", "ilo": "ilo", "ilo5": "ilo", "irmc": "irmc",
		"xclarity": "xclarity", "staging-ovirt": "ovirt", "manual-management": "", "fake-hardware": "",
	}
	pmSuffixes = map[string]string{
		"pm_addr": "_address", "pm_user": "_username", "pm_password": "_password", "pm_port": "_port", "pm_system_id": "_system_id", "pm_vm_name": "_vm_name",
	}
	instackProperties = map[string]string{"cpu": "cpus", "memory": "memory_mb", "disk": "local_gb", "arch": "cpu_arch", "root_device": "root_device"}
)

func readInstackenv(text string, found *problems) []Machine {
	nodes := parseDocument(text, found)
	if nodes == nil {
		return nil
	}
	// TripleO takes the bare list too.
	if isMapping(nodes) {
		fields := found.mapping(nodes)
		nodes = fields.get("nodes")
		// An anchor beside the nodes holds what they have in common.
		beside := slices.DeleteFunc(fields, func(f field) bool { return f.key == "nodes" || f.value.Anchor != "" })
		found.checkHidden(beside, "pm_type")
		found.checkHidden(beside, "pm_addr")
	}
	if nodes == nil || nodes.Kind != yaml.SequenceNode {
		found.add(`An instackenv file must have a list of machines under "nodes".`)
		return nil
	}
	if found.tooMany(len(nodes.Content)) {
		return nil
	}
	var machines []Machine
	for i, node := range oneOrMany(nodes) {
		machines = append(machines, instackMachine(entryPlace(i, node.Line), found.mapping(node), found))
	}
	return machines
}

func instackMachine(place string, fields mapping, found *problems) Machine {
	found.checkHidden(fields, "pm_type")
	found.checkHidden(fields, "pm_addr")

	m := newMachine(place)
	m.setNodeName(found.trimmed(fields.get("name")), found)
	m.readPowerManagement(fields, found)
	m.readPorts(fields.get("ports"), "address", found)
	m.readPorts(fields.get("mac"), "address", found)
	for _, f := range fields {
		if property := instackProperties[f.key]; property != "" {
			m.setProperty(property, f, found)
		}
	}
	m.readCapabilities(fields, found)
	return m
}

func (m *Machine) readPowerManagement(fields mapping, found *problems) {
	m.Driver = hardwareType(found.trimmed(fields.get("pm_type")))
	prefix, known := pmPrefixes[m.Driver]
	if !known {
		found.add("%s: pm_type is none of %s, nor an old name of one.", m.place, strings.Join(slices.Sorted(maps.Keys(pmPrefixes)), ", "))
	}
	if prefix == "" {
		return
	}
	for _, f := range fields {
		switch {
		case f.key == "pm_type":
		case f.key == "pm_port" && prefix == "redfish":
			// Redfish has no such setting. TripleO drops it too, but for idrac.
			if port := found.trimmed(f.value); m.Driver == "idrac" && port != "" && port != "443" {
				found.add("Line %d: idrac takes its port in pm_addr, as in https://192.0.2.1:8443.", f.line)
			}
		case pmSuffixes[f.key] != "":
			m.setDriverField(prefix+pmSuffixes[f.key], f, found)
		case strings.HasPrefix(f.key, prefix+"_"), m.Driver == "idrac" && strings.HasPrefix(f.key, "drac_"):
			m.setDriverField(f.key, f, found)
		case strings.HasPrefix(f.key, "pm_"):
			found.add("Line %d: the key is none of pm_type, %s.", f.line, strings.Join(slices.Sorted(maps.Keys(pmSuffixes)), ", "))
		}
	}
	if m.DriverInfo[prefix+"_address"] == "" {
		found.add("%s has no pm_addr.", m.place)
	}
}

// readCapabilities takes "profile:compute,boot_mode:uefi" or a mapping, and the key profile beside either. The profile is the role.
func (m *Machine) readCapabilities(fields mapping, found *problems) {
	var pairs []string
	values := map[string]string{}
	add := func(key, value string) {
		switch {
		case key == "" || value == "":
			found.add("%s: capabilities must be key:value pairs, such as profile:compute,boot_mode:uefi.", m.place)
		case values[key] == "":
			values[key] = value
			pairs = append(pairs, key+":"+value)
		case values[key] != value:
			found.add("%s has two values for its profile, or for another capability.", m.place)
		}
	}
	if capabilities := fields.get("capabilities"); isMapping(capabilities) {
		for _, f := range found.mapping(capabilities) {
			add(f.key, found.trimmed(f.value))
		}
	} else {
		for pair := range strings.SplitSeq(found.trimmed(capabilities), ",") {
			if key, value, _ := strings.Cut(pair, ":"); strings.TrimSpace(pair) != "" {
				add(strings.TrimSpace(key), strings.TrimSpace(value))
			}
		}
	}
	if profile := found.trimmed(fields.get("profile")); profile != "" {
		add("profile", profile)
	}
	if len(pairs) > 0 {
		m.Properties["capabilities"] = strings.Join(pairs, ",")
	}
	m.addRole(values["profile"])
}
