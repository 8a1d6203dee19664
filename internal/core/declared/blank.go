package declared

import "slices"

// IsBlank reports whether a value is null, or an empty text, object or list.
func IsBlank(value any) bool {
	return value == nil || slices.ContainsFunc([]any{"", Object{}, []any{}}, func(blank any) bool { return Equal(blank, value) })
}

// WithoutBlanks returns the entries that are not blank.
func WithoutBlanks(object Object) Object {
	kept := Object{}
	for name, value := range object {
		if !IsBlank(value) {
			kept[name] = value
		}
	}
	return kept
}
