package machinelist

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	head  = "name,role,mac,bmc_address,bmc_username,bmc_password"
	first = "c1,control,52:54:00:aa:00:01,bmc1,admin,hunter2"
	other = "c2,compute,52:54:00:aa:00:02,bmc2,admin,hunter2"
	table = head + "\n" + first + "\n" + other + "\n"

	entry1 = "- name: c1\n  role: control\n  mac: 52:54:00:aa:00:01\n  bmc_address: bmc1\n  bmc_username: admin\n  bmc_password: hunter2\n"
	entry2 = "- name: c2\n  role: compute\n  mac: 52:54:00:aa:00:02\n  bmc_address: bmc2\n  bmc_username: admin\n  bmc_password: hunter2\n"
)

func parsed(t *testing.T, text, format string) []Machine {
	t.Helper()
	machines, err := Parse(text, format)
	require.NoError(t, err)
	return machines
}

func asJSON(t *testing.T, text, format string) string {
	t.Helper()
	byName := map[string]any{}
	for _, m := range parsed(t, text, format) {
		byName[m.Name] = m.Object()
	}
	encoded, err := json.Marshal(byName)
	require.NoError(t, err)
	return string(encoded)
}

// spelling is a text and, for a mistake, a part of the message.
type spelling struct{ name, text, cause string }

func refusesAll(t *testing.T, format string, mistakes []spelling) {
	for _, mistake := range mistakes {
		t.Run(mistake.name, func(t *testing.T) {
			machines, err := Parse(mistake.text, format)
			require.ErrorContains(t, err, mistake.cause)
			require.NotContains(t, err.Error(), "hunter")
			require.Empty(t, machines)
		})
	}
}

func swap(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }

func TestEveryColumn(t *testing.T) {
	require.JSONEq(t, `{"c1": {
		"driver": "idrac", "roles": ["control"], "properties": {},
		"driver_info": {"redfish_address": "https://BMC", "redfish_username": "Root", "redfish_verify_ca": "False"},
		"driver_secrets": {"redfish_password": "012345", "snmp_community": "s"},
		"ports": [{"address": "52:54:00:aa:00:01", "pxe_enabled": true}],
		"extra": {"address": "c1.lab", "vars": {"rack_row": "R1"}}
	}}`, asJSON(t, head+",Address,Driver,driver_info.redfish_verify_ca,driver_info.snmp_community,Vars Rack-Row,vars.empty,# serial\n"+
		"C1,Control,5254.00AA.0001,https://BMC,Root,012345,C1.lab,iDRAC,False,s,R1,,x", "csv"))
}

func TestSpellingsOfOneList(t *testing.T) {
	for format, spellings := range map[string]map[string]string{
		"csv": {
			"mark and CRLF":        "\ufeff" + strings.ReplaceAll(table, "\n", "\r\n"),
			"CR":                   strings.ReplaceAll(table, "\n", "\r"),
			"semicolons":           "sep=;\nName, mac and more\n" + strings.ReplaceAll(table, ",", ";"),
			"tabs":                 strings.ReplaceAll(table, ",", "\t"),
			"padded quotes":        strings.NewReplacer("bmc1", ` "bmc1" `, "hunter2", `"hunter2" `).Replace(table),
			"empty rows and cells": "\n" + strings.ReplaceAll(table, "\n", ",,\n  \n,,,\n"),
			"rows above":           "Exported,2024-01-01\nHost,,,BMC,,\n" + table,
			"fence":                "```csv\n" + table + "```\n",
			"notes":                head + ",Notes\n" + first + `,19" rack` + "\n" + other + ",\"two,\nlines\"",
		},
		"yaml": {
			"plain":   entry1 + entry2,
			"markers": "---\n" + entry1 + entry2 + "---\n",
			"fence":   "```yaml\n" + entry1 + entry2 + "```",
			"empties": entry1 + "  address:\n  vars: {}\n  unknown:\n  notes: [42]\n" + entry2,
			"merge":   swap(entry1, "- ", "- &a\n  ") + "- <<: *a\n  name: c2\n  role: compute\n  mac: 525400aa0002\n  bmc_address: bmc2\n",
			"merges":  swap(entry1, "- ", "- &a\n  ") + "- { name: c2, role: compute, mac: 525400aa0002, bmc_address: bmc2, <<: [*a] }\n",
		},
	} {
		for name, text := range spellings {
			t.Run(format+"/"+name, func(t *testing.T) { require.JSONEq(t, asJSON(t, table, "csv"), asJSON(t, text, format)) })
		}
	}
}

func TestPasswordsStayAsTyped(t *testing.T) {
	for typed, want := range map[string]string{`pa"ss`: `pa"ss`, `"a,B;""c"`: `a,B;"c`, `" x "`: "x", "007": "007"} {
		require.Equal(t, want, parsed(t, swap(table, "hunter2", typed), "csv")[0].DriverSecrets["ipmi_password"])
	}
	for typed, want := range map[string]string{"012345": "012345", "no": "no", "2024-01-01": "2024-01-01", "1e3": "1e3", `" x "`: " x ", `"null"`: "null"} {
		require.Equal(t, want, parsed(t, swap(entry1, "hunter2", typed), "yaml")[0].DriverSecrets["ipmi_password"])
	}
}

// Lists in use were written for yamldecode. Another reading would change a role, which erases the machine.
func TestYAMLKeepsTheMeaningThatYamldecodeGaveIt(t *testing.T) {
	machines := parsed(t, swap(entry1, "- ", "- &a\n  ")+"- role: compute\n  <<: *a\n  name: c2\n  mac: 525400aa0002\n  bmc_address: bmc2\n"+
		"  driver: ilo\n  driver: redfish\n  vars: { on: a, 'no': b }\n  driver_info: { redfish_address: overridden }\n", "yaml")
	require.Equal(t, []string{"control"}, machines[1].Roles)
	require.Equal(t, map[string]string{"redfish_address": "bmc2", "redfish_username": "admin"}, machines[1].DriverInfo)
	require.Equal(t, map[string]string{"true": "a", "no": "b"}, machines[1].Vars)
}

func TestMistakesInCSV(t *testing.T) {
	refusesAll(t, "csv", []spelling{
		{"empty", "", "no machines"},
		{"no machines", head + "\n,,,,,\n", "no machines"},
		{"no header", first, "must name the columns"},
		{"sorted header", first + "\n" + head + "\n" + other, "Row 1 looks like a machine"},
		{"sorted header and a ruined MAC", swap(first, "52:54:00:aa:00:01", "5.254E+11") + "\n" + head + "\n" + other, "Row 1 looks like a machine"},
		{"joined files with two separators", strings.ReplaceAll(head+"\n"+first, ",", ";") + "\n" + head + "\n" + other, "Row 2 looks like a machine"},
		{"header joined to a row", swap(table, "\n", ","), "Row 1: the name of column 12 is unknown"},
		{"misspelt column", swap(table, "bmc_password", "password"), "Row 1 names no column bmc_password"},
		{"column twice", head + ",MAC\n" + first + ",x", "column 7 repeats"},
		{"long row", head + "\n\n" + first + ",x", "Row 3 has 7 cells, but the header has 6"},
		{"short row", head + ",address\n" + first, "Row 2 has 6 cells"},
		{"nameless column", head + ",\n" + first + ",x", "Row 2 has a value in column 7, which has no name"},
		{"open quote", swap(table, "hunter2", `"hunter2`), "Row 2 has a cell whose opening quote"},
		{"text after a quote", swap(table, "hunter2", `"hunter"2`), "Row 2 has a cell whose opening quote"},
		{"ditto marks", head + ",notes\n" + first + ",\"\n" + other + ",\"\n", "Row 2 has a cell whose quotes enclose the next row"},
		{"stray quote in the header", head + ",\"#\n" + first + ",\"\n" + other + ",\n", "Row 1 has a cell whose quotes enclose the next row"},
		{"row after a note of two lines", head + ",notes\n" + first + ",\"a\nb\"\n" + swap(other, "hunter2", "") + ",", "Row 3 has no bmc_password"},
		{"commented out", swap(table, "c2", "#c2"), "Row 3: the name is not a hostname"},
		{"two roles", swap(table, "control", "control network"), "Row 2: the role"},
		{"MAC as a number", swap(table, "52:54:00:aa:00:01", "5.254E+11"), "Row 2: the mac"},
		{"password twice", head + ",driver_info.ipmi_password\n" + first + ",hunter3", "only as bmc_password"},
		{"same name", swap(table, "c2", "C1"), "Row 2 and Row 3 have the same name"},
		{"same MAC", swap(table, "52:54:00:aa:00:02", "52-54-00-AA-00-01"), "Row 2 and Row 3 have the same mac"},
		{"same address", head + ",address\n" + first + ",a\n" + other + ",A", "Row 2 and Row 3 have the same address"},
	})
}

func TestMistakesInYAML(t *testing.T) {
	refusesAll(t, "yaml", []spelling{
		{"empty", "# nothing\n", "no machines"},
		{"empty list", "[]", "no machines"},
		{"no list", "c1: { role: control }", "must be a list"},
		{"bare dash", entry1 + "-\n", "Entry 2 (line 7) has no name"},
		{"missing dash", entry1 + swap(entry2, "-", " "), "Lines 1 and 7 give one entry two values of name"},
		{"second document", entry1 + "---\n" + entry2, "Line 7 starts a second YAML document"},
		{"machine under notes", entry1 + "  notes:\n  - name: c2\n    bmc_address: bmc2\n", "inside another's value"},
		{"machine in quotes", entry1 + "  notes: \"\n" + entry2 + "  notes: \"\n", "inside another's value"},
		{"two spellings of a key", entry1 + "  Role: compute\n", "Line 7: the key repeats"},
		{"password with a comma", "- { bmc_password: a,hunter2: x }", "Line 1: the key is unknown"},
		{"password as an alias", swap(entry1, "hunter2", "*hunter2"), "starts with *"},
		{"password as a tag", swap(entry1, "hunter2", "!hunter2"), "Line 6 has a value that starts with !"},
		{"password as a list", swap(entry1, "hunter2", "[hunter2]"), "Line 6 must hold one value"},
		{"password as a comment", swap(entry1, "hunter2", "#hunter2"), "has no bmc_password"},
		{"syntax", "- { bmc_password: hunter2, name: [ }", "did not find expected"},
		{"no-break space", swap(entry1, "role: ", "role:\u00a0"), "Line 2 has a no-break space"},
		{"tab", swap(entry1, "  role", "\trole"), "Line 2 is indented with a tab"},
	})
}
