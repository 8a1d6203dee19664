package declared

import (
	"maps"
	"slices"
)

// Unknown stands in JSON for a value that is known only after apply.
type Unknown struct{}

// HasUnknown reports whether any part of value is Unknown.
func HasUnknown(value any) bool {
	switch value := value.(type) {
	case Object:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), HasUnknown)
	case []any:
		return slices.ContainsFunc(value, HasUnknown)
	}
	return value == Unknown{}
}

// At returns a key of an object. Every key of an Unknown is Unknown.
func At(object any, key string) any {
	if _, isUnknown := object.(Unknown); isUnknown {
		return object
	}
	known, _ := object.(Object)
	return known[key]
}
