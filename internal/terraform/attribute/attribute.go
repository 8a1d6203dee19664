// Package attribute holds the kinds of attribute that resources' schemas are made of.
package attribute

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Text is optional.
func Text(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
}

// RequiredText is not optional.
func RequiredText(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Required: true, MarkdownDescription: description, Validators: validators}
}

// TextMap is optional.
func TextMap(description string) schema.MapAttribute {
	return schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description}
}

// Flag is optional, and has no default.
func Flag(description string) schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, MarkdownDescription: description}
}

// OffByDefault is a flag that is false unless set.
func OffByDefault(description string) schema.BoolAttribute {
	return schema.BoolAttribute{Optional: true, Computed: true, Default: booldefault.StaticBool(false), MarkdownDescription: description}
}

// Observed is read-only text.
func Observed(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

// Choice defaults to its first keyword.
func Choice(description string, keywords ...string) schema.StringAttribute {
	return schema.StringAttribute{
		Optional: true, Computed: true, Default: stringdefault.StaticString(keywords[0]),
		Validators: values.OneOf(keywords...), MarkdownDescription: description,
	}
}

// Object is an optional object of any HCL values, or its JSON text.
func Object(description string, checks ...func(declared.Object) error) schema.DynamicAttribute {
	return schema.DynamicAttribute{Optional: true, MarkdownDescription: description, Validators: values.CheckObject(checks...)}
}

// Timeouts describes the defaults of package call.
func Timeouts(ctx context.Context) schema.Attribute {
	const write = "How long the operation may take, as a duration such as `90m`. One hour by default."
	return timeouts.Attributes(ctx, timeouts.Opts{
		Create: true, CreateDescription: write,
		Update: true, UpdateDescription: write,
		Delete: true, DeleteDescription: write,
		Read: true, ReadDescription: "How long a refresh keeps retrying while the API fails. 30 seconds by default.",
	})
}

// Duration is one entry of `timeouts`.
type Duration struct {
	Default time.Duration
	Of      string
}

// Durations is `timeouts` with entries and defaults of a resource's own.
func Durations(entries map[string]Duration) schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for name, entry := range entries {
		fallback := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(entry.Default.String())
		attributes[name] = Text(fmt.Sprintf("%s. `%s` by default.", entry.Of, fallback), values.Parses(values.ParseDuration)...)
	}
	return schema.SingleNestedAttribute{Optional: true, Attributes: attributes, MarkdownDescription: "Timeouts, as durations such as `90m`."}
}
