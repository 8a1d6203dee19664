package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
)

// The defaults of `timeouts`.
const (
	WriteTimeout = time.Hour
	ReadTimeout  = 30 * time.Second
)

// Operation is one call from Terraform: its deadline, its diagnostics, and the secrets to keep out of them. It must be closed.
type Operation struct {
	Ctx   context.Context //nolint:containedctx // it lives for one call
	Diags *diag.Diagnostics
	// Subject is how a summary begins: "Node master-0".
	Subject string
	Secrets []string

	end context.CancelFunc
}

// Begin returns an operation that has no deadline yet.
func Begin(ctx context.Context, diags *diag.Diagnostics, subject string, secrets ...string) *Operation {
	o := &Operation{Ctx: wait.WithGrace(ctx), Diags: diags, Subject: subject, end: func() {}}
	o.Ctx = progress.About(o.Ctx, func() string { return o.Subject })
	o.Hide(secrets...)
	return o
}

// Deadline is a method of timeouts.Value.
type Deadline func(context.Context, time.Duration) (time.Duration, diag.Diagnostics)

// Default is the Deadline of an operation that has no `timeouts`.
func Default(_ context.Context, limit time.Duration) (time.Duration, diag.Diagnostics) {
	return limit, nil
}

// Limit starts the clock.
func (o *Operation) Limit(timeout Deadline, fallback time.Duration) {
	limit, diags := timeout(o.Ctx, fallback)
	o.Diags.Append(diags...)
	o.Ctx, o.end = context.WithTimeout(o.Ctx, limit)
}

// Close ends the operation.
func (o *Operation) Close() { o.end() }

// Hide keeps secrets out of diagnostics and logs.
func (o *Operation) Hide(secrets ...string) {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" })
	o.Secrets, o.Ctx = append(o.Secrets, secrets...), logs.Masking(o.Ctx, secrets...)
}

// Redact masks the secrets in text.
func (o *Operation) Redact(text string) string { return declared.Redact(text, o.Secrets) }

// Failed reports err, if there is one. The summary is the subject, a colon and what: "Node master-0: was not deployed".
func (o *Operation) Failed(what string, err error, notes ...string) bool {
	if err != nil {
		o.Diags.AddError(o.Subject+": "+what, o.detail(err, notes))
	}
	return err != nil
}

// Warn reports err as a warning, with a summary like that of Failed.
func (o *Operation) Warn(what string, err error, notes ...string) {
	o.Diags.AddWarning(o.Subject+": "+what, o.detail(err, notes))
}

// Warnf adds a warning whose summary goes on from the subject with no colon: " is not finished". For a summary with a colon, use Warn.
func (o *Operation) Warnf(summary, format string, args ...any) {
	o.Diags.AddWarning(o.Subject+summary, o.Redact(fmt.Sprintf(format, args...)))
}

func (o *Operation) detail(err error, notes []string) string {
	detail := o.Redact(err.Error())
	for _, note := range notes {
		detail += "\n\n" + note
	}
	return detail
}

// ReadFailed reports whether a refresh has to end with state as it was.
func (o *Operation) ReadFailed(err error) bool {
	if errors.Is(err, backend.ErrUnknownConfig) {
		o.Diags.AddWarning("The server was not read", "This plan uses the stored state without a refresh, because "+err.Error()+
			". The apply does nothing more destructive than the plan shows.")
		return true
	}
	return o.Failed("cannot be read", err, "It stays in the state.")
}
