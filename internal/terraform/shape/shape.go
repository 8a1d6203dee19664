// Package shape checks the objects of a free-form list, and gives them the form that Ironic takes.
package shape

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Object describes an object in a free-form list, such as a step or a logical disk.
type Object struct {
	Noun     string
	Fields   map[string]Rule
	Required []string
}

// Rule returns a value as Ironic takes it, or nil if it is not allowed.
type Rule struct {
	Allowed string
	Parse   func(value any) any
}

// Scalar takes text, a number or a flag.
func Scalar(allowed string, parse func(text string) any) Rule {
	return Rule{allowed, func(value any) any {
		if text, ok := declared.Untyped(value).(string); ok {
			return parse(strings.TrimSpace(text))
		}
		return nil
	}}
}

// Keyword takes one of these, in any letter case.
func Keyword(keywords ...string) Rule {
	return Scalar("one of "+strings.Join(keywords, ", "), func(text string) any {
		if i := slices.IndexFunc(keywords, func(keyword string) bool { return strings.EqualFold(keyword, text) }); i >= 0 {
			return keywords[i]
		}
		return nil
	})
}

// Number takes the digits that match pattern.
func Number(allowed, pattern string) Rule {
	compiled := regexp.MustCompile(pattern)
	return Scalar(allowed, func(text string) any {
		if compiled.MatchString(text) {
			return json.Number(text)
		}
		return nil
	})
}

// AnyOf takes any value of one type.
func AnyOf[T any](allowed string) Rule {
	return Rule{allowed, func(value any) any {
		if _, ok := value.(T); ok {
			return value
		}
		return nil
	}}
}

// The common rules.
var (
	WholeNumber = Number("a whole number from 0", `^(0|[1-9]\d{0,8})$`)
	Text        = Scalar("text", func(text string) any {
		if text == "" {
			return nil
		}
		return text
	})
	Flag = Scalar("true or false", func(text string) any {
		return map[string]any{"true": true, "false": false}[values.Lower(text)]
	})
)

// ParseList returns the objects of a list as Ironic takes them. Parts that are not known yet pass.
func (s Object) ParseList(document any) ([]any, error) {
	list, isList := document.([]any)
	if !isList && document != nil && document != (values.Unknown{}) {
		return nil, fmt.Errorf("it must be a list of %ss, or the JSON text of one", s.Noun)
	}
	parsed := make([]any, len(list))
	for i, item := range list {
		parsed[i] = item
		if item == (values.Unknown{}) {
			continue
		}
		var err error
		if parsed[i], err = s.parse(item); err != nil {
			return nil, fmt.Errorf("%s %d: %w", s.Noun, i+1, err)
		}
	}
	return parsed, nil
}

func (s Object) parse(item any) (declared.Object, error) {
	object, isObject := item.(declared.Object)
	if !isObject {
		return nil, errors.New("it must be an object")
	}
	parsed := declared.Object{}
	for _, key := range declared.Keys(object) {
		rule, known := s.Fields[key]
		switch value := object[key]; {
		case !known:
			return nil, fmt.Errorf("%q is not one of %s", key, strings.Join(slices.Sorted(maps.Keys(s.Fields)), ", "))
		case value == nil:
		case value == (values.Unknown{}):
			parsed[key] = value
		default:
			parsed[key] = rule.Parse(value)
			if parsed[key] == nil {
				return nil, fmt.Errorf("%s takes %s", key, rule.Allowed)
			}
		}
	}
	for _, key := range s.Required {
		if parsed[key] == nil {
			return nil, fmt.Errorf("%s is missing", key)
		}
	}
	return parsed, nil
}
