package machinelist

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// Machine is one entry of a list, in the terms of ironic_node.
type Machine struct {
	Name          string
	Driver        string
	DriverInfo    map[string]string
	DriverSecrets map[string]string
	Ports         []declared.Object
	Properties    declared.Object
	Roles         []string
	// Address and Vars are Ansible's: where it reaches the installed machine, and the host's variables.
	Address string
	Vars    map[string]string

	place string // how messages name the entry
}

func newMachine(place string) Machine {
	return Machine{
		place: place, DriverInfo: map[string]string{}, DriverSecrets: map[string]string{}, Properties: declared.Object{}, Vars: map[string]string{},
	}
}

// Object returns all but the name as JSON. A node has no field for the address or the variables, so they are in extra.
func (m *Machine) Object() declared.Object {
	extra := declared.Object{}
	if m.Address != "" {
		extra["address"] = m.Address
	}
	if len(m.Vars) > 0 {
		extra["vars"] = jsonObject(m.Vars)
	}
	return declared.Object{
		"driver": m.Driver, "driver_info": jsonObject(m.DriverInfo), "driver_secrets": jsonObject(m.DriverSecrets),
		"ports": jsonList(m.Ports), "properties": m.Properties, "extra": extra, "roles": jsonList(m.Roles),
	}
}

func jsonObject(texts map[string]string) declared.Object {
	object := declared.Object{}
	for key, text := range texts {
		object[key] = text
	}
	return object
}

func jsonList[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// isSecret draws the line where ironic_node does.
func isSecret(key string) bool { return len(declared.SecretKeys(declared.Object{key: nil})) > 0 }

// infoFor returns the map that a key of Ironic's driver_info belongs in.
func (m *Machine) infoFor(key string) map[string]string {
	if isSecret(key) {
		return m.DriverSecrets
	}
	return m.DriverInfo
}

func (m *Machine) addRole(role string) {
	if role != "" {
		m.Roles = append(m.Roles, strings.ToLower(role))
	}
}

var (
	macSeparators = strings.NewReplacer(":", "", ".", "", "-", "")
	macDigits     = regexp.MustCompile(`^(..)(..)(..)(..)(..)(..)$`)
	nodeName      = regexp.MustCompile(`^[A-Za-z0-9._~-]{1,255}$`)
)

// parseMAC returns "" for text that is no MAC.
func parseMAC(text string) string {
	digits := macSeparators.Replace(strings.ToLower(text))
	if len(digits) != 12 || strings.Trim(digits, "0123456789abcdef") != "" {
		return ""
	}
	return macDigits.ReplaceAllString(digits, "$1:$2:$3:$4:$5:$6")
}

func (m *Machine) addPort(mac string, settings declared.Object, found *problems) {
	address := parseMAC(mac)
	if address == "" {
		found.add("%s: the mac is not six pairs of hex digits, such as 52:54:00:aa:00:01.", m.place)
		return
	}
	settings["address"] = address
	m.Ports = append(m.Ports, settings)
}

// setNodeName keeps the letter case: Ironic may already have the node under this name.
func (m *Machine) setNodeName(name string, found *problems) {
	m.Name = name
	switch {
	case name == "":
		// A name made from its position, MAC or BMC would change with them, and Terraform would replace the machine.
		found.add("%s has no name. Give it one that will not change.", m.place)
	case !nodeName.MatchString(name):
		found.add("%s: the name may have only up to 255 letters, digits and - . _ ~", m.place)
	}
}

// keyPrefix returns what the driver's keys in driver_info start with.
func keyPrefix(driver string) string {
	return cmp.Or(otherPrefixes[driver], driver)
}

var (
	otherPrefixes = map[string]string{"idrac": "redfish", "ilo5": "ilo", "intel-ipmi": "ipmi"}
	classicDriver = regexp.MustCompile(`^(?:pxe|agent|iscsi|fake)_(ipmitool|ipminative|drac|ilo|irmc|snmp)(?:_socat|_inspector)?$`)
	successors    = map[string]string{
		"ipmitool": "ipmi", "ipminative": "ipmi", "drac": "idrac",
		"fake_pxe": "manual-management", "fake_agent": "manual-management", "fake": "fake-hardware",
	}
)

// hardwareType translates the classic drivers, such as pxe_ipmitool, which old files name and Ironic has dropped.
func hardwareType(driver string) string {
	driver = classicDriver.ReplaceAllString(strings.ToLower(driver), "$1")
	return cmp.Or(successors[driver], driver)
}
