package machinelist

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// checkDuplicates refuses two entries that are one machine: each would install over the other.
func checkDuplicates(machines []Machine, found *problems) {
	type identity struct{ kind, value string }
	first := map[identity]*Machine{}
	for i := range machines {
		m := &machines[i]
		identities := []identity{{"name", strings.ToLower(m.Name)}, {"BMC", m.endpoint()}, {"address", m.Address}}
		for _, port := range m.Ports {
			mac, _ := port["address"].(string)
			identities = append(identities, identity{"mac", mac})
		}
		for _, id := range identities {
			switch earlier := first[id]; {
			case id.value == "":
			case earlier == nil:
				first[id] = m
			case earlier == m:
				found.add("%s has one mac twice.", m.place)
			case id.kind == "BMC":
				found.add("%s and %s have the same BMC. Machines that share a BMC address each need their own port or system ID.", earlier.place, m.place)
			default:
				found.add("%s and %s have the same %s.", earlier.place, m.place, id.kind)
			}
		}
	}
}

var (
	bmcURL = regexp.MustCompile(`^(?:[a-zA-Z+-]+://)?(?:[^/]*@)?(\[[^\]]*\]|[^/:]*)(?::(\d+))?(/.*)?$`)
	// The settings that pick one machine of those behind an address: virtual BMCs, blades and power strips.
	selector = regexp.MustCompile(`_(system_id|(?:target|transit)_(?:address|channel)|outlet|vm_name|relay_id|hardware_id)$`)
)

// endpoint spells the machine's BMC in one way, whichever protocol reaches it. It is "" for a machine that has none.
func (m *Machine) endpoint() string {
	if m.Driver == "manual-management" || m.Driver == "fake-hardware" {
		return "" // a CSV has to fill in bmc_address, and these never read it
	}
	prefix := keyPrefix(m.Driver)
	if m.DriverInfo[prefix+"_address"] == "" {
		prefix = cmp.Or(map[string]string{"idrac": "drac", "staging-ovirt": "ovirt"}[m.Driver], prefix)
	}
	host, port, path := m.DriverInfo[prefix+"_address"], "", ""
	if host == "" {
		return ""
	}
	// Only a bare IPv6 address does not match.
	if parts := bmcURL.FindStringSubmatch(host); parts != nil {
		host, port, path = parts[1], parts[2], parts[3]
	}
	port = strings.TrimLeft(cmp.Or(port, m.DriverInfo[prefix+"_port"], m.DriverInfo["client_port"]), "0")
	if slices.Contains([]string{"623", "443", "80"}, port) {
		port = ""
	}
	parts := []string{strings.ToLower(strings.Trim(host, "[].")), port, strings.TrimSuffix(strings.TrimRight(path, "/"), "/redfish/v1")}
	for _, key := range slices.Sorted(maps.Keys(m.DriverInfo)) {
		if selector.MatchString(key) {
			parts = append(parts, key, strings.Trim(m.DriverInfo[key], "/"))
		}
	}
	return strings.Join(parts, "\n")
}
