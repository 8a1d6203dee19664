// Package baremetal holds the schemas, plans and diagnostics of the Ironic resources.
package baremetal

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/resume"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

const (
	defaultTimeout     = time.Hour
	defaultReadTimeout = 30 * time.Second
	defaultAttempts    = 3
)

func timeoutsAttribute(ctx context.Context) schema.Attribute {
	const write = "A duration such as `90m`. One hour by default."
	return timeouts.Attributes(ctx, timeouts.Opts{
		Create: true, CreateDescription: write,
		Update: true, UpdateDescription: write,
		Delete: true, DeleteDescription: write,
		Read: true, ReadDescription: "How long a refresh outlasts a failing API. 30 seconds by default.",
	})
}

// operation is one call from Terraform: its deadline, and the secrets to keep out of what it says.
type operation struct {
	ctx     context.Context //nolint:containedctx // it lives for one call
	end     context.CancelFunc
	client  *ironic.Client
	diags   *diag.Diagnostics
	subject string
	secrets []string
	// redacted is the last_error in state, which an operation that knew the write-only secrets has cleaned.
	redacted string
}

func fixed(_ context.Context, limit time.Duration) (time.Duration, diag.Diagnostics) {
	return limit, nil
}

// peek reads a node for a plan, or returns nil. Without an answer a plan permits the least.
func peek(ctx context.Context, from *backend.Backend, ident string) *machine.Machine {
	const patience = 10 * time.Second
	if ident == "" || from == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := from.Ironic(ctx)
	if err != nil {
		return nil
	}
	m, err := machine.Load(ctx, client, ident)
	if err != nil {
		return nil
	}
	return m
}

// deadline is a method of timeouts.Value.
type deadline func(context.Context, time.Duration) (time.Duration, diag.Diagnostics)

// newOperation names its subject as a summary would begin: "Node master-0".
func newOperation(ctx context.Context, diags *diag.Diagnostics, subject string, secrets []string) *operation {
	op := &operation{ctx: ctx, end: func() {}, diags: diags, subject: subject}
	op.hide(secrets...)
	return op
}

func (o *operation) hide(secrets ...string) {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" })
	o.secrets, o.ctx = append(o.secrets, secrets...), tflog.MaskLogStrings(o.ctx, secrets...)
}

// connect starts the clock once Ironic is up: the wait for that has its own.
func (o *operation) connect(from *backend.Backend, timeout deadline, fallback time.Duration) (err error) {
	limit, diags := timeout(o.ctx, fallback)
	o.diags.Append(diags...)
	if o.client, err = from.Ironic(o.ctx); err == nil {
		o.ctx, o.end = context.WithTimeout(o.ctx, limit)
	}
	return err
}

// load connects and reads a node.
func (o *operation) load(from *backend.Backend, timeout deadline, fallback time.Duration, ident string) (*machine.Machine, error) {
	if err := o.connect(from, timeout, fallback); err != nil {
		return nil, err
	}
	m, err := machine.Load(o.ctx, o.client, ident)
	if err == nil {
		o.subject = "Node " + m.Name()
		o.hide(from.Secrets(m.Node.UUID)...)
	}
	return m, err
}

func (o *operation) close() { o.end() }

// spared ends a Delete that leaves its object for the Create that follows.
func (o *operation) spared(intent resume.Intent, err error) {
	if !o.failed("cannot be kept for the create that follows", err) && intent.Keep == "" {
		o.warn("was left as it is", errors.New("the plan did not know what the create that follows will name. "+
			"If that is not this node, its unfinished work is in no state: import it to go on with it or to destroy it"))
	}
}

// skipForeign ends a Delete whose object another create has taken over. For an
// incomplete one that is expected: create_before_destroy has just done so.
func (o *operation) skipForeign(status resume.Status) {
	if !status.Incomplete.ValueBool() {
		o.warn("was left as it is", errors.New("it is no longer this resource's, so it only leaves the state"))
	}
}

func (o *operation) redact(text string) string { return declared.Redact(text, o.secrets) }

// text returns the server's words for state.
func (o *operation) text(text string) types.String {
	if text != "" && declared.Matches(o.redacted, text) {
		text = o.redacted
	}
	return values.Text(o.redact(text))
}

// failed reports err, if there is one.
func (o *operation) failed(what string, err error, notes ...string) bool {
	if err != nil {
		o.diags.AddError(o.subject+": "+what, o.detail(err, notes))
	}
	return err != nil
}

func (o *operation) warn(what string, err error, notes ...string) {
	o.diags.AddWarning(o.subject+": "+what, o.detail(err, notes))
}

func (o *operation) detail(err error, notes []string) string {
	detail := o.redact(err.Error())
	for _, note := range notes {
		detail += "\n\n" + note
	}
	return detail
}

// readFailed reports whether a refresh has to end with state as it was.
func (o *operation) readFailed(err error) bool {
	if errors.Is(err, backend.ErrUnknownConfig) {
		o.diags.AddWarning("Ironic was not read", "This plan rests on the stored state, because "+err.Error()+
			". The apply does nothing more destructive than the plan shows.")
		return true
	}
	return o.failed("cannot be read", err, "It stays in the state.")
}
