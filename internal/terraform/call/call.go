// Package call is one call from Terraform: its deadline, its diagnostics, and
// the secrets to keep out of them.
package call

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/resume"
)

// The defaults of `timeouts`.
const (
	WriteTimeout = time.Hour
	ReadTimeout  = 30 * time.Second
)

// Call must be closed.
type Call struct {
	Ctx   context.Context //nolint:containedctx // it lives for one call
	Diags *diag.Diagnostics
	// Subject is how a summary begins: "Node master-0".
	Subject string
	Secrets []string

	end context.CancelFunc
}

// New returns a call that has no deadline yet.
func New(ctx context.Context, diags *diag.Diagnostics, subject string, secrets ...string) *Call {
	c := &Call{Ctx: wait.WithGrace(ctx), Diags: diags, Subject: subject, end: func() {}}
	c.Hide(secrets...)
	return c
}

// Deadline is a method of timeouts.Value.
type Deadline func(context.Context, time.Duration) (time.Duration, diag.Diagnostics)

// Default is the Deadline of a call that has no `timeouts`.
func Default(_ context.Context, limit time.Duration) (time.Duration, diag.Diagnostics) {
	return limit, nil
}

// Limit starts the clock.
func (c *Call) Limit(timeout Deadline, fallback time.Duration) {
	limit, diags := timeout(c.Ctx, fallback)
	c.Diags.Append(diags...)
	c.Ctx, c.end = context.WithTimeout(c.Ctx, limit)
}

// Close ends the call.
func (c *Call) Close() { c.end() }

// Hide keeps secrets out of diagnostics and logs.
func (c *Call) Hide(secrets ...string) {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" })
	c.Secrets, c.Ctx = append(c.Secrets, secrets...), logs.Masking(c.Ctx, secrets...)
}

// Redact masks the secrets in text.
func (c *Call) Redact(text string) string { return declared.Redact(text, c.Secrets) }

// Failed reports err, if there is one.
func (c *Call) Failed(what string, err error, notes ...string) bool {
	if err != nil {
		c.Diags.AddError(c.Subject+": "+what, c.detail(err, notes))
	}
	return err != nil
}

// Warn reports err as a warning.
func (c *Call) Warn(what string, err error, notes ...string) {
	c.Diags.AddWarning(c.Subject+": "+what, c.detail(err, notes))
}

func (c *Call) detail(err error, notes []string) string {
	detail := c.Redact(err.Error())
	for _, note := range notes {
		detail += "\n\n" + note
	}
	return detail
}

// ReadFailed reports whether a refresh has to end with state as it was.
func (c *Call) ReadFailed(err error) bool {
	if errors.Is(err, backend.ErrUnknownConfig) {
		c.Diags.AddWarning("The server was not read", "This plan rests on the stored state, because "+err.Error()+
			". The apply does nothing more destructive than the plan shows.")
		return true
	}
	return c.Failed("cannot be read", err, "It stays in the state.")
}

// KeptForResume ends a Delete that leaves its object for the Create that follows.
func (c *Call) KeptForResume(intent resume.Intent, err error) {
	if !c.Failed("cannot be kept for the create that follows", err) && intent.Keep == "" {
		c.Warn("was left as it is", errors.New("the plan did not know what the create that follows will name. "+
			"If that is not this one, its unfinished work is in no state: import it to go on with it or to destroy it"))
	}
}

// SkipForeign ends a Delete whose object another create has taken over. For an
// incomplete one that is expected: create_before_destroy has just done so.
func (c *Call) SkipForeign(status resume.Status) {
	if !status.Incomplete.ValueBool() {
		c.Warn("was left as it is", errors.New("it is no longer this resource's, so it only leaves the state"))
	}
}
