package machinelist

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// The formats csv and yaml have the same columns. How they are read is a released format:
// a list must keep giving the same names, roles and settings.
var (
	requiredColumns = []string{"name", "mac", "bmc_address", "bmc_username", "bmc_password"}
	plainColumns    = append([]string{"role", "address", "driver"}, requiredColumns...)

	wordBreak     = regexp.MustCompile(`[\s\x{a0}-]+`)
	groupAsWord   = regexp.MustCompile(`^(driver_info|vars)_`)
	groupedColumn = regexp.MustCompile(`^(driver_info|vars)\..`)
	hostname      = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
	roleName      = regexp.MustCompile(`^[a-z0-9_-]*$`)
)

// columnName reads "BMC Address" as bmc_address, and "Vars Rack" as vars.rack.
func columnName(written string) string {
	name := wordBreak.ReplaceAllString(strings.ToLower(strings.TrimSpace(written)), "_")
	return groupAsWord.ReplaceAllString(name, "$1.")
}

func isIgnored(column string) bool {
	return column == "note" || column == "notes" || strings.HasPrefix(column, "#")
}

// checkColumn refuses an unknown column, which may be a misspelt driver or address.
func checkColumn(column, place string, repeated bool, found *problems) {
	switch {
	case !slices.Contains(plainColumns, column) && !groupedColumn.MatchString(column):
		found.add("%s is unknown: it is none of name, role, mac, bmc_address, bmc_username, bmc_password, address, driver, "+
			"driver_info.<key>, vars.<name> and notes. To have it ignored, start it with #.", place)
	case repeated:
		found.add("%s repeats an earlier one. Give each name only once.", place)
	}
}

// fromColumns makes a machine of one row or entry.
func fromColumns(place string, written map[string]string, found *problems) Machine {
	cells := map[string]string{}
	for column, text := range written {
		if trimmed := strings.TrimSpace(text); trimmed != "" {
			cells[column] = trimmed
		}
	}
	for _, column := range requiredColumns {
		if cells[column] == "" {
			found.add("%s has no %s.", place, column)
		}
	}

	m := newMachine(place)
	m.Name = strings.ToLower(cells["name"])
	m.Address = strings.ToLower(cells["address"])
	m.Driver = strings.ToLower(cmp.Or(cells["driver"], "ipmi"))
	m.addRole(cells["role"])
	if m.Name != "" && !hostname.MatchString(m.Name) {
		found.add("%s: the name is not a hostname. It takes ASCII letters, digits, hyphens and dots.", place)
	}
	if !roleName.MatchString(strings.ToLower(cells["role"])) {
		found.add("%s: the role is not one word of ASCII letters, digits, hyphens and underscores.", place)
	}
	if cells["mac"] != "" {
		m.addPort(cells["mac"], declared.Object{"pxe_enabled": true}, found)
	}

	for column, text := range cells {
		if key, ok := strings.CutPrefix(column, "driver_info."); ok {
			m.infoFor(key)[key] = text
		}
		if name, ok := strings.CutPrefix(column, "vars."); ok {
			m.Vars[name] = text
		}
	}
	prefix := keyPrefix(m.Driver)
	if m.DriverSecrets[prefix+"_password"] != "" {
		found.add("%s has the BMC's password in driver_info. Give it only as bmc_password.", place)
	}
	m.DriverInfo[prefix+"_address"] = cells["bmc_address"]
	m.DriverInfo[prefix+"_username"] = cells["bmc_username"]
	m.DriverSecrets[prefix+"_password"] = written["bmc_password"] // YAML's quotes can keep spaces around it
	return m
}
