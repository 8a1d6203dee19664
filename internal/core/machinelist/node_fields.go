package machinelist

import (
	"encoding/json"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// What Bifrost's and TripleO's formats have in common.

// readPorts reads a list of MACs, or of mappings that have the MAC under macKey.
func (m *Machine) readPorts(list *yaml.Node, macKey string, found *problems) {
	for _, item := range oneOrMany(list) {
		if !isMapping(item) {
			// Templates leave "mac": [""] for inspection to fill in.
			if mac := found.trimmed(item); mac != "" {
				m.addPort(mac, declared.Object{}, found)
			}
			continue
		}
		fields := found.mapping(item)
		m.addPort(found.trimmed(fields.get(macKey)), portSettings(fields, found), found)
	}
}

func portSettings(fields mapping, found *problems) declared.Object {
	settings := declared.Object{}
	if network := found.trimmed(fields.get("physical_network")); network != "" {
		settings["physical_network"] = network
	}
	link := declared.Object{}
	for _, f := range found.mapping(fields.get("local_link_connection")) {
		link[f.key] = found.trimmed(f.value)
	}
	if len(link) > 0 {
		settings["local_link_connection"] = link
	}
	switch pxe := fields.get("pxe_enabled"); strings.ToLower(found.trimmed(pxe)) {
	case "":
	case "true", "yes", "on":
		settings["pxe_enabled"] = true
	case "false", "no", "off":
		settings["pxe_enabled"] = false
	default:
		found.add("Line %d: pxe_enabled must be true or false.", pxe.Line)
	}
	return settings
}

// setProperty makes numbers of the sizes, which both tools usually quote.
func (m *Machine) setProperty(key string, f field, found *problems) {
	value := found.json(f.value)
	if value == nil || value == "" {
		return
	}
	if slices.Contains([]string{"cpus", "memory_mb", "local_gb"}, key) {
		size := strings.TrimSpace(f.value.Value)
		if !wholeNumber.MatchString(size) {
			found.add("Line %d: the value for %s is not a whole number. Write it without a unit.", f.line, key)
		}
		value = json.Number(size)
	}
	if _, given := m.Properties[key]; given {
		found.add("Line %d gives a property again, under its other name.", f.line)
	}
	m.Properties[key] = value
}

// setDriverField trims all but secrets, in which a space may count.
func (m *Machine) setDriverField(key string, f field, found *problems) {
	text := found.scalar(f.value)
	if !isSecret(key) {
		text = strings.TrimSpace(text)
	}
	if text == "" {
		return
	}
	info := m.infoFor(key)
	if earlier, given := info[key]; given && earlier != text {
		found.add("Line %d gives a setting of the driver a second value.", f.line)
	}
	info[key] = text
}
