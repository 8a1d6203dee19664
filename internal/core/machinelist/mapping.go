package machinelist

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

type field struct {
	key   string
	line  int
	value *yaml.Node // never an alias
}

// mapping holds each key once, in the order of the text.
type mapping []field

func (m mapping) get(key string) *yaml.Node {
	for _, f := range m {
		if f.key == key {
			return f.value
		}
	}
	return nil
}

// The methods below read one kind of node. Null is an empty one, and another kind is a problem.

// mapping follows YAML's rules: a key is there once, and wins over those that << merges in.
func (p *problems) mapping(node *yaml.Node) mapping {
	if isNull(node) {
		return nil
	}
	if !isMapping(node) {
		p.add("Line %d must hold keys with values.", node.Line)
		return nil
	}
	var own, merged mapping
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		f := field{key: p.scalar(resolved(pair[0])), line: pair[0].Line, value: resolved(pair[1])}
		switch {
		case lines[f.key] != 0:
			p.add("Lines %d and %d have the same key. Check whether two machines have the same name, or whether two entries have merged into one.", lines[f.key], f.line)
		case pair[0].ShortTag() == "!!merge":
			for _, source := range oneOrMany(f.value) {
				merged = append(merged, p.mapping(source)...)
			}
		default:
			own = append(own, f)
		}
		lines[f.key] = f.line
	}
	for _, f := range merged {
		if lines[f.key] == 0 {
			own = append(own, f)
			lines[f.key] = f.line
		}
	}
	return own
}

// scalar is the text as it was typed, so that 012345 and no stay passwords.
func (p *problems) scalar(node *yaml.Node) string {
	if isNull(node) {
		return ""
	}
	if node.Kind != yaml.ScalarNode {
		p.add("Line %d must hold one value. If that starts with [ or {, put it in quotes.", node.Line)
	}
	return node.Value
}

func (p *problems) trimmed(node *yaml.Node) string { return strings.TrimSpace(p.scalar(node)) }

// oneOrMany returns the items of a list. A single value stands for a list of one.
func oneOrMany(node *yaml.Node) []*yaml.Node {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = resolved(item)
	}
	return items
}

var wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,17})$`)

// json keeps as text what a number would spell otherwise, such as a serial number 0123 or a WWN 0x5000c5.
func (p *problems) json(node *yaml.Node) any {
	switch {
	case isNull(node):
		return nil
	case isMapping(node):
		object := declared.Object{}
		for _, f := range p.mapping(node) {
			object[f.key] = p.json(f.value)
		}
		return object
	case node.Kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range oneOrMany(node) {
			list = append(list, p.json(item))
		}
		return list
	case node.ShortTag() == "!!bool":
		return strings.EqualFold(node.Value, "true")
	case node.ShortTag() == "!!int" && wholeNumber.MatchString(node.Value):
		return json.Number(node.Value)
	}
	return node.Value
}

// hides reports whether a key that only a machine has is anywhere in node: wrong indentation, or a quote that closes late, has put a machine there.
func hides(node *yaml.Node, key string) bool {
	for i, child := range node.Content {
		if isMapping(node) && i%2 == 0 && child.Value == key || hides(child, key) {
			return true
		}
	}
	return slices.Contains(strings.Fields(node.Value), key+":")
}

func (p *problems) checkHidden(fields mapping, key string) {
	for _, f := range fields {
		if hides(f.value, key) {
			p.add("The value in line %d has another machine's %s in it. Check the indentation and the quotes.", f.line, key)
		}
	}
}
