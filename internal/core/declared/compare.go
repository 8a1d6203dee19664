// Package declared compares and patches the JSON objects of a node, of which a
// configuration declares some keys and Ironic masks, respells or adds others.
//
// Values are what encoding/json decodes with UseNumber.
package declared

import (
	"encoding/json"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Object is a JSON object.
type Object = map[string]any

// Mask is what Ironic shows in place of a secret.
const Mask = "******"

// Equal reports whether a and b are the same JSON, types included.
func Equal(a, b any) bool {
	return compare(a, b, func(a, b any) bool {
		_, aIsNumber := a.(json.Number)
		_, bIsNumber := b.(json.Number)
		if aIsNumber && bIsNumber {
			return Untyped(a) == Untyped(b)
		}
		return a == b
	})
}

// Matches reports whether live can be how Ironic shows want: masked, or with a
// number or a boolean as text.
func Matches(live, want any) bool {
	if live == Mask {
		return true
	}
	return compare(live, want, func(live, want any) bool {
		shown, isText := live.(string)
		if !isText || !strings.Contains(shown, Mask) {
			return Untyped(live) == Untyped(want)
		}
		text, _ := want.(string)
		pattern := strings.ReplaceAll(regexp.QuoteMeta(shown), regexp.QuoteMeta(Mask), ".*")
		matched, _ := regexp.MatchString("(?s)^"+pattern+"$", text)
		return matched
	})
}

// compare walks a, and calls leaves with each scalar of a and its counterpart.
func compare(a, b any, leaves func(a, b any) bool) bool {
	inner := func(a, b any) bool { return compare(a, b, leaves) }
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		return ok && maps.EqualFunc(a, b, inner)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, inner)
	}
	return leaves(a, b)
}

// Untyped returns value with every number and boolean as text in one spelling.
func Untyped(value any) any {
	switch value := value.(type) {
	case Object:
		out := make(Object, len(value))
		for key, item := range value {
			out[key] = Untyped(item)
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = Untyped(item)
		}
		return out
	case bool:
		return strconv.FormatBool(value)
	case json.Number:
		if whole, ok := new(big.Int).SetString(value.String(), 10); ok {
			return whole.String()
		}
		fraction, _ := value.Float64()
		return strconv.FormatFloat(fraction, 'f', -1, 64)
	}
	return value
}

// Observe returns the keys of want as live has them, in want's own spelling
// where the two match, and whether any has drifted.
func Observe(live, want Object) (observed Object, drifted bool) {
	observed = Object{}
	for key, wanted := range want {
		shown, present := live[key]
		if holds(key, shown, wanted) {
			observed[key] = wanted
			continue
		}
		drifted = true
		if present {
			observed[key] = shown
		}
	}
	return observed, drifted
}

func holds(key string, shown, wanted any) bool {
	if merged, ok := mergeCapabilities(key, shown, nil, wanted); ok {
		return merged == shown
	}
	return Matches(shown, wanted)
}
