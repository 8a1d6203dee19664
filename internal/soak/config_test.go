package soak

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const ourOwner = "soak"

func (s *scenario) configure() {
	require.NoError(s, s.Write("main.tf", s.render(ourOwner, s.parts...)))
}

func (s *scenario) render(owner string, parts ...part) string {
	text := lab.Requirements + `provider "ironic" {
  ` + set("owner_id", owner) + `
  ssh = fileexists("key") ? { user = "root", private_key = file("key"), known_hosts_file = "known_hosts" } : null
}
`
	s.unknowns.inputs = nil
	for _, p := range parts {
		text += p.config()
	}
	return text + s.unknowns.config()
}

func (s *scenario) block(kind, name string, lines ...string) string {
	return fmt.Sprintf("resource \"ironic_%s\" %q {\n%s\n}\n", kind, name, strings.Join(s.unknowns.hide(kind+"_"+keyOf(name), lines), "\n"))
}

// set is a line of a block.
func set(attribute string, value any) string { return fmt.Sprintf("%s = %#v", attribute, value) }

// known keeps hide off a line.
func known(line string) string { return " " + line }

// unknowns routes settings through a terraform_data, so that they are unknown in each plan that changes it.
type unknowns struct {
	dice *rand.Rand
	// percent is the chance of each setting, and hidden what that has come to.
	percent int
	hidden  map[string]bool
	version int
	inputs  []string
}

// The settings that may be unknown. One that Terraform must replace a resource for is not among them.
var hideable = regexp.MustCompile(`^(target_state|allow_undeploy|inspect|release_trigger|bios_settings|extra|traits|on_failure|on_change|retry_via|` +
	`max_attempts|adopt|instance_info|serial|max_fail_percentage|environment|memory_mib|running|cloud_init|dns_entries) = (.*)$`)

func (u *unknowns) hide(resource string, lines []string) (all []string) {
	for _, line := range lines {
		if setting := hideable.FindStringSubmatch(line); setting != nil && u.hides(resource+"_"+setting[1]) {
			key := resource + "_" + setting[1]
			u.inputs = append(u.inputs, key+" = "+setting[2])
			line = setting[1] + " = " + laterValues + ".output." + key
		}
		all = append(all, line)
	}
	return all
}

func (u *unknowns) hides(key string) bool {
	if _, drawn := u.hidden[key]; !drawn {
		u.hidden[key] = u.dice.IntN(100) < u.percent
	}
	return u.hidden[key]
}

// renew makes the values unknown in the next plan, though none has changed.
func (u *unknowns) renew() { u.version++ }

const laterValues = "terraform_data.later"

func (u *unknowns) config() string {
	if len(u.inputs) == 0 {
		return ""
	}
	return fmt.Sprintf("resource \"terraform_data\" \"later\" {\ninput = {\nversion = %d\n%s\n}\n}\n", u.version, strings.Join(u.inputs, "\n"))
}
