package values

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// Lower returns a keyword as Ironic spells it.
func Lower(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// Upper returns a trait as Ironic spells it.
func Upper(text string) string { return strings.ToUpper(strings.TrimSpace(text)) }

// Keyword returns the value of an attribute whose letter case does not matter.
func Keyword(value types.String) string { return Lower(value.ValueString()) }

// ParseMAC returns a MAC as Ironic spells it.
func ParseMAC(text string) (string, error) {
	mac, err := net.ParseMAC(strings.TrimSpace(text))
	if err != nil || len(mac) != 6 {
		return "", fmt.Errorf("%q is not a MAC address: it takes six pairs of hex digits, such as \"52:54:00:aa:00:01\"", text)
	}
	return mac.String(), nil
}

// MAC is ParseMAC for a validated attribute.
func MAC(text string) string {
	mac, _ := ParseMAC(text)
	return mac
}

// Spelling maps the name of an attribute, at any level of the schema, to the
// function that gives its text the one spelling that counts.
type Spelling map[string]func(string) string

// SameMeaning reports whether a planned object differs from the prior one only
// in spelling, in HCL types that JSON does not tell apart, and in ignored attributes.
func (s Spelling) SameMeaning(planned, prior tftypes.Value, ignored ...string) bool {
	var objects [2]declared.Object
	for i, raw := range []tftypes.Value{planned, prior} {
		document, err := toJSON(raw, MaxDepth+1)
		object, ok := document.(declared.Object)
		if err != nil || !ok {
			return false
		}
		for name, value := range object {
			object[name] = s.respell(name, value, true)
		}
		for _, name := range ignored {
			delete(object, name)
		}
		objects[i] = object
	}
	return declared.Equal(objects[0], objects[1])
}

// A list is respelled only if its name is listed, and then its order does not count.
func (s Spelling) respell(name string, value any, top bool) any {
	spell, listed := s[name]
	switch value := value.(type) {
	case string:
		if spell != nil {
			return spell(value)
		}
	case []any:
		if !listed || !top {
			break
		}
		for i, item := range value {
			value[i] = s.respell(name, item, false)
			if object, ok := item.(declared.Object); ok {
				for field := range object {
					object[field] = s.respell(field, object[field], false)
				}
			}
		}
		slices.SortFunc(value, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return value
}
