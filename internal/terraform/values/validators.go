package values

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework-validators/float64validator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// Undescribed is embedded by a validator whose rule is in its attribute's description.
type Undescribed struct{}

// Description implements validator.Describer.
func (Undescribed) Description(context.Context) string { return "see the attribute's description" }

// MarkdownDescription implements validator.Describer.
func (Undescribed) MarkdownDescription(context.Context) string {
	return "see the attribute's description"
}

// Reject reports err, if there is one, as an attribute's.
func Reject(diags *diag.Diagnostics, at path.Path, err error) {
	if err != nil {
		diags.AddAttributeError(at, "Invalid "+at.String(), fmt.Sprintf("%s: %s.", at, err))
	}
}

type textCheck struct {
	Undescribed
	check func(string) error
}

func (c textCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if !req.ConfigValue.IsNull() && !req.ConfigValue.IsUnknown() {
		Reject(&resp.Diagnostics, req.Path, c.check(req.ConfigValue.ValueString()))
	}
}

// Check validates a string with a function.
func Check(check func(string) error) []validator.String {
	return []validator.String{textCheck{check: check}}
}

// Parses validates a string with the parser that will read it.
func Parses[T any](parse func(string) (T, error)) []validator.String {
	return Check(func(text string) error {
		_, err := parse(text)
		return err
	})
}

// BlankOr lets an empty string stand for an unset one.
func BlankOr(validators []validator.String) []validator.String {
	return Check(func(text string) error {
		if strings.TrimSpace(text) == "" {
			return nil
		}
		return validators[0].(textCheck).check(text)
	})
}

// OneOf accepts the keywords in any letter case.
func OneOf(keywords ...string) []validator.String {
	return Check(func(text string) error {
		if !slices.Contains(keywords, Lower(text)) {
			return fmt.Errorf("%q is not allowed: use one of \"%s\"", text, strings.Join(keywords, `", "`))
		}
		return nil
	})
}

// Matching accepts text that, without the space around it, matches pattern.
func Matching(pattern, allowed string) []validator.String {
	compiled := regexp.MustCompile(pattern)
	return Check(func(text string) error {
		if !compiled.MatchString(strings.TrimSpace(text)) {
			return fmt.Errorf("%q is not allowed: it takes %s", text, allowed)
		}
		return nil
	})
}

// Percentage accepts a number from 0 to 100.
var Percentage = []validator.Float64{float64validator.Between(0, 100)}

// ParseUUID returns a UUID as Ironic spells it.
func ParseUUID(text string) (string, error) {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return "", fmt.Errorf("%q is not a UUID: use the id of the resource, not its name", text)
	}
	return id.String(), nil
}

// UUID is ParseUUID for a validated attribute.
func UUID(text string) string {
	id, _ := ParseUUID(text)
	return id
}

type documentCheck struct {
	Undescribed
	check func(document any) error
}

func (c documentCheck) ValidateDynamic(ctx context.Context, req validator.DynamicRequest, resp *validator.DynamicResponse) {
	document, err := Document(ctx, req.ConfigValue)
	if err == nil && document != nil && document != (Unknown{}) {
		err = c.check(document)
	}
	Reject(&resp.Diagnostics, req.Path, err)
}

// CheckDocument validates a free-form attribute. Parts of the document may be Unknown.
func CheckDocument(check func(document any) error) []validator.Dynamic {
	return []validator.Dynamic{documentCheck{check: check}}
}

// ParsesDocument validates a free-form attribute with the parser that will read it.
func ParsesDocument[T any](parse func(any) (T, error)) []validator.Dynamic {
	return CheckDocument(func(document any) error {
		_, err := parse(document)
		return err
	})
}

// CheckObject validates a free-form attribute that holds an object.
func CheckObject(checks ...func(declared.Object) error) []validator.Dynamic {
	return CheckDocument(func(document any) error {
		object, ok := document.(declared.Object)
		if !ok {
			return errors.New("it must be an object, such as { key = \"value\" }, or the JSON text of one")
		}
		for _, check := range checks {
			if err := check(object); err != nil {
				return err
			}
		}
		return nil
	})
}
