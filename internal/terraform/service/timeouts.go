// Package service holds the schemas, plans and diagnostics of registrations, and of Keystone's catalog.
package service

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

const writeTimeout = 5 * time.Minute

// deadlines are the entries of a resource's `timeouts`.
type deadlines map[string]attribute.Duration

// begin returns a call whose clock runs.
func (d deadlines) begin(ctx context.Context, diags *diag.Diagnostics, subject string, timeouts types.Object, entry string) *lifecycle.Operation {
	given, _ := timeouts.Attributes()[entry].(types.String)
	limit, _ := values.ParseDuration(given.ValueString())
	c := lifecycle.Begin(ctx, diags, subject)
	c.Limit(lifecycle.Default, cmp.Or(limit, d[entry].Default))
	return c
}
