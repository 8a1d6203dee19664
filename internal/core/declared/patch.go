package declared

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Op is one operation of a JSON patch.
type Op struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Set returns the operation that writes value to path.
func Set(path string, value any) Op { return Op{Op: "add", Path: path, Value: value} }

// Remove returns the operation that removes or resets path.
func Remove(path string) Op { return Op{Op: "remove", Path: path} }

// SetField is Set for a field of the object itself, which null resets: Ironic fails on some explicit nulls.
func SetField(field string, value any) Op {
	if value == nil {
		return Remove("/" + field)
	}
	return Set("/"+field, value)
}

// Keys returns the keys of object in order.
func Keys(object Object) []string { return slices.Sorted(maps.Keys(object)) }

// FromKeys returns an object whose keys are known and whose values are not.
func FromKeys(keys []string) Object {
	object := Object{}
	for _, key := range keys {
		object[key] = unknown{}
	}
	return object
}

type unknown struct{}

// Ironic's patch paths have no escapes.
var addressable = regexp.MustCompile(`^[\w-]+$`)

// hasMasks reports whether Ironic hides secrets in a field. In any other, six stars are the user's own text.
func hasMasks(field string) bool { return field == "driver_info" || field == "instance_info" }

// Patch returns the operations that give the node's field the keys of want,
// and take those that only previous had. A masked value is written only if it
// differs from the previous one.
func Patch(field string, live, previous, want Object) ([]Op, error) {
	var ops []Op
	var oddKey *string
	whole := Object{}
	maps.Copy(whole, live)
	change := func(key string, op Op) {
		ops = append(ops, op)
		if !addressable.MatchString(key) {
			oddKey = &key
		}
	}

	for _, key := range Keys(want) {
		shown, present := live[key]
		value := want[key]
		if value == Mask && hasMasks(field) {
			continue // ignore_changes has carried it over from an old state
		}
		if merged, ok := mergeCapabilities(key, shown, previous[key], value); ok {
			value = merged
		}
		whole[key] = value
		if !present || !Equal(shown, value) && (!Equal(previous[key], value) || !Matches(shown, value)) {
			change(key, Set("/"+field+"/"+key, value))
		}
	}
	for _, key := range Keys(previous) {
		_, present := live[key]
		if _, wanted := want[key]; present && !wanted {
			delete(whole, key)
			change(key, Remove("/"+field+"/"+key))
		}
	}
	if oddKey == nil {
		return ops, nil
	}

	for _, key := range Keys(whole) {
		if value, wanted := want[key]; hasMasks(field) && (!wanted || value == Mask) && Masked(whole[key]) {
			return nil, fmt.Errorf("the key %q can only be changed by writing all of %s, which would overwrite the secret in %q: "+
				"add that secret's key to the configuration too, or use only letters, digits, - and _ in keys", *oddKey, field, key)
		}
	}
	return []Op{Set("/"+field, whole)}, nil
}
