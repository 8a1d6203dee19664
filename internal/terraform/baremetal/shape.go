package baremetal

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

// shape describes an object in a free-form list, such as a step or a logical disk.
type shape struct {
	noun     string
	fields   map[string]fieldRule
	required []string
}

// fieldRule returns a value as Ironic takes it, or nil if it is not allowed.
type fieldRule struct {
	allowed string
	parse   func(value any) any
}

func scalar(allowed string, parse func(text string) any) fieldRule {
	return fieldRule{allowed, func(value any) any {
		if text, ok := declared.Untyped(value).(string); ok {
			return parse(strings.TrimSpace(text))
		}
		return nil
	}}
}

func keyword(keywords ...string) fieldRule {
	return scalar("one of "+strings.Join(keywords, ", "), func(text string) any {
		if i := slices.IndexFunc(keywords, func(keyword string) bool { return strings.EqualFold(keyword, text) }); i >= 0 {
			return keywords[i]
		}
		return nil
	})
}

func number(allowed, pattern string) fieldRule {
	compiled := regexp.MustCompile(pattern)
	return scalar(allowed, func(text string) any {
		if compiled.MatchString(text) {
			return json.Number(text)
		}
		return nil
	})
}

func anyOf[T any](allowed string) fieldRule {
	return fieldRule{allowed, func(value any) any {
		if _, ok := value.(T); ok {
			return value
		}
		return nil
	}}
}

var (
	wholeNumber = number("a whole number from 0", `^(0|[1-9]\d{0,8})$`)
	someText    = scalar("text", func(text string) any {
		if text == "" {
			return nil
		}
		return text
	})
	truth = scalar("true or false", func(text string) any {
		return map[string]any{"true": true, "false": false}[values.Lower(text)]
	})
)

// parseList returns the objects of a list as Ironic takes them. Parts that are not known yet pass.
func (s shape) parseList(document any) ([]any, error) {
	list, isList := document.([]any)
	if !isList && document != nil && document != (values.Unknown{}) {
		return nil, fmt.Errorf("it must be a list of %ss, or the JSON text of one", s.noun)
	}
	parsed := make([]any, len(list))
	for i, item := range list {
		if parsed[i] = item; item == (values.Unknown{}) {
			continue
		}
		var err error
		if parsed[i], err = s.parse(item); err != nil {
			return nil, fmt.Errorf("%s %d: %w", s.noun, i+1, err)
		}
	}
	return parsed, nil
}

func (s shape) parse(item any) (declared.Object, error) {
	object, isObject := item.(declared.Object)
	if !isObject {
		return nil, errors.New("it must be an object")
	}
	parsed := declared.Object{}
	for _, key := range declared.Keys(object) {
		rule, known := s.fields[key]
		switch value := object[key]; {
		case !known:
			return nil, fmt.Errorf("%q is not one of %s", key, strings.Join(sortedKeys(s.fields), ", "))
		case value == nil:
		case value == (values.Unknown{}):
			parsed[key] = value
		default:
			if parsed[key] = rule.parse(value); parsed[key] == nil {
				return nil, fmt.Errorf("%s takes %s", key, rule.allowed)
			}
		}
	}
	for _, key := range s.required {
		if parsed[key] == nil {
			return nil, fmt.Errorf("%s is missing", key)
		}
	}
	return parsed, nil
}

var (
	stepInterface = keyword("bios", "deploy", "firmware", "management", "power", "raid", "vendor")
	stepArgs      = anyOf[declared.Object]("an object")
	cleanStep     = shape{"step", map[string]fieldRule{"interface": stepInterface, "step": someText, "args": stepArgs}, []string{"interface", "step"}}
	deployStep    = shape{
		"step", map[string]fieldRule{"interface": stepInterface, "step": someText, "args": stepArgs, "priority": wholeNumber},
		[]string{"interface", "step", "priority"},
	}
)

// parseSteps returns deploy steps, whose args Ironic requires.
func parseSteps(document any) ([]any, error) {
	steps, err := deployStep.parseList(document)
	for _, item := range steps {
		if step, ok := item.(declared.Object); ok && step["args"] == nil {
			step["args"] = declared.Object{}
		}
	}
	return steps, err
}

// plannedSteps is parseSteps for a plan, in which the whole list may be unknown.
func plannedSteps(document any) any {
	if _, isUnknown := document.(values.Unknown); isUnknown {
		return document
	}
	steps, _ := parseSteps(document)
	return steps
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
