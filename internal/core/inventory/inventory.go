// Package inventory writes roles as Ansible's YAML inventory.
package inventory

import (
	"fmt"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// Role is a group of hosts, within other groups.
type Role struct {
	Name   string
	Groups []string
	Hosts  []Host
}

// Host may be in several roles.
type Host struct {
	Name, Address string
	Port          int64
	Vars          map[string]string
	Degraded      bool
}

type group struct {
	Hosts    map[string]map[string]any `yaml:"hosts,omitempty"`
	Children map[string]*group         `yaml:"children,omitempty"`
}

// text stays text, whatever YAML 1.1 or Jinja would make of it.
type text string

var template = regexp.MustCompile(`\{[{%#]`)

func (t text) MarshalYAML() (any, error) {
	node := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(t)}
	if template.MatchString(string(t)) {
		node.Tag = "!unsafe"
	}
	return node, nil
}

// YAML fails if two roles give one host different values.
func YAML(roles []Role) (string, error) {
	all := &group{Hosts: map[string]map[string]any{}, Children: map[string]*group{}}
	named := func(name string) *group {
		if all.Children[name] == nil {
			all.Children[name] = &group{Hosts: map[string]map[string]any{}, Children: map[string]*group{}}
		}
		return all.Children[name]
	}
	degraded := named("degraded")
	for _, role := range roles {
		own := strings.ReplaceAll(role.Name, "-", "_") + "_nodes"
		named(own)
		for _, parent := range role.Groups {
			parent = strings.TrimSpace(parent)
			if parent != own && parent != "all" {
				named(parent).Children[own] = &group{}
			}
		}
		for _, host := range role.Hosts {
			named(own).Hosts[host.Name] = nil
			if host.Degraded {
				degraded.Hosts[host.Name] = nil
			}
			if err := all.describe(host); err != nil {
				return "", err
			}
		}
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(map[string]*group{"all": all})
	return out.String(), err
}

func (g *group) describe(host Host) error {
	vars := map[string]any{}
	if host.Address != "" && host.Address != host.Name {
		vars["ansible_host"] = text(host.Address)
	}
	if host.Port != 0 {
		vars["ansible_port"] = host.Port
	}
	for name, value := range host.Vars {
		vars[name] = text(value)
	}
	for name, other := range g.Hosts[host.Name] {
		if value, twice := vars[name]; twice && value != other {
			return fmt.Errorf("two roles give the host %s different values of %s", host.Name, name)
		}
		vars[name] = other
	}
	g.Hosts[host.Name] = vars
	return nil
}
