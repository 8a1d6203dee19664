package values

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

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

// Spelling maps an attribute to the function that gives its JSON the one form that counts.
type Spelling map[string]func(any) any

// Spelt applies spell to text.
func Spelt(spell func(string) string) func(any) any {
	return func(value any) any {
		if text, ok := value.(string); ok {
			return spell(text)
		}
		return value
	}
}

// Within applies form to one field of an object.
func Within(field string, form func(any) any) func(any) any {
	return func(value any) any {
		object, ok := value.(declared.Object)
		if !ok || object[field] == nil {
			return value
		}
		object = maps.Clone(object)
		object[field] = form(object[field])
		return object
	}
}

// Unordered applies form to each item of a list whose order does not count.
func Unordered(form func(any) any) func(any) any {
	return func(value any) any {
		list, ok := value.([]any)
		if !ok {
			return value
		}
		formed := make([]any, len(list))
		for i, item := range list {
			formed[i] = form(item)
		}
		slices.SortFunc(formed, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		return formed
	}
}

// KeepPrior returns planned with the prior value of each attribute that differs
// only in spelling, or in HCL types that JSON does not tell apart.
func (s Spelling) KeepPrior(planned, prior tftypes.Value) tftypes.Value {
	now, before := maps.Clone(Fields(planned)), Fields(prior)
	for name, value := range now {
		if Equal(value, before[name]) {
			continue
		}
		a, errA := toJSON(value, MaxDepth)
		b, errB := toJSON(before[name], MaxDepth)
		if errA != nil || errB != nil || a == nil || b == nil {
			continue
		}
		if form := s[name]; form != nil {
			a, b = form(a), form(b)
		}
		if declared.Equal(a, b) {
			now[name] = before[name]
		}
	}
	return tftypes.NewValue(planned.Type(), now)
}

// Same reports whether two objects differ in ignored attributes at most.
func Same(planned, prior tftypes.Value, ignored ...string) bool {
	before := Fields(prior)
	for name, value := range Fields(planned) {
		bothNull := value.IsNull() && before[name].IsNull()
		if !slices.Contains(ignored, name) && !bothNull && !Equal(value, before[name]) && !value.Equal(before[name]) {
			return false
		}
	}
	return true
}

// Unchanged returns the plan of no change: prior, with each null typed as it is in planned.
// A module's unset variable is a null that has a type, and in a dynamic attribute Terraform accepts no other null in its place.
func Unchanged(planned, prior tftypes.Value) tftypes.Value {
	fields, retyped := maps.Clone(Fields(prior)), false
	for name, value := range Fields(planned) {
		if value.IsNull() && fields[name].IsNull() && !Equal(value, fields[name]) {
			fields[name], retyped = value, true
		}
	}
	if !retyped {
		return prior
	}
	return tftypes.NewValue(planned.Type(), fields)
}

// ParseDuration reads a deadline.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(Lower(text))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is not a duration such as \"30s\", \"90m\" or \"2h45m\"", text)
	}
	return duration, nil
}
