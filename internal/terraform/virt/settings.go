package virt

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// settings is a model from package blueprint.
type settings[T any] interface{ Clean() T }

// decode returns the clean settings in a configuration, plan or state. What is null or unknown is zero.
func decode[T settings[T]](raw tftypes.Value) T { return fromObject[T](values.Attributes(raw)) }

func fromObject[T settings[T]](attributes declared.Object) T {
	var model T
	text, _ := json.Marshal(prune(attributes, func(value any) bool { return value == values.Unknown{} }))
	_ = json.Unmarshal(text, &model) // the schema has checked the types
	return model.Clean()
}

// encode returns settings as attributes. Empty text, lists and objects, and zero, are null.
func encode(model any) (attributes declared.Object) {
	text, _ := json.Marshal(model)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&attributes)
	return prune(attributes, func(value any) bool { return value == "" || value == json.Number("0") }).(declared.Object)
}

// prune returns a copy of a document with null for each scalar that is dropped.
func prune(document any, drop func(scalar any) bool) any {
	switch document := document.(type) {
	case declared.Object:
		pruned := declared.Object{}
		for key, value := range document {
			pruned[key] = prune(value, drop)
		}
		return pruned
	case []any:
		pruned := make([]any, len(document))
		for i, value := range document {
			pruned[i] = prune(value, drop)
		}
		return pruned
	}
	if drop(document) {
		return nil
	}
	return document
}

// isUnknown passes over write-only values, which no plan compares.
func isUnknown(document any) bool {
	switch document := document.(type) {
	case declared.Object:
		return slices.ContainsFunc(declared.Keys(document), func(key string) bool { return !strings.HasSuffix(key, "_wo") && isUnknown(document[key]) })
	case []any:
		return slices.ContainsFunc(document, isUnknown)
	}
	return document == values.Unknown{}
}

// spelling has two values of an attribute count as the same if they are once clean.
func spelling[T settings[T]]() values.Spelling {
	var zero T
	all := values.Spelling{}
	for name := range encode(zero) {
		all[name] = func(value any) any {
			if isUnknown(value) {
				return value
			}
			return encode(fromObject[T](declared.Object{name: value}))[name]
		}
	}
	return all
}

// drift returns the named attributes of live that differ from stated. The others keep the user's spelling.
func drift[T any](stated, live T, names ...string) declared.Object {
	was, is, changed := encode(stated), encode(live), declared.Object{}
	for _, name := range names {
		if !declared.Equal(was[name], is[name]) {
			changed[name] = is[name]
		}
	}
	return changed
}

// sparse drops, from each object in a list, the fields that have their default.
func sparse(list any, defaults declared.Object) {
	items, _ := list.([]any)
	for _, item := range items {
		for name, value := range defaults {
			if object, _ := item.(declared.Object); object[name] == value {
				object[name] = nil
			}
		}
	}
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
