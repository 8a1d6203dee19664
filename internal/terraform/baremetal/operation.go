// Package baremetal holds the schemas, plans and diagnostics of the Ironic resources.
package baremetal

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// operation is a call that speaks to Ironic.
type operation struct {
	*lifecycle.Operation
	client *ironic.Client
	// redacted is the last_error in state, which an operation that knew the write-only secrets has cleaned.
	redacted string
}

func newOperation(ctx context.Context, diags *diag.Diagnostics, subject string, secrets []string) *operation {
	return &operation{Operation: lifecycle.Begin(ctx, diags, subject, secrets...)}
}

// connect starts the clock once Ironic is up: the wait for that has its own.
func (o *operation) connect(from *backend.Backend, timeout lifecycle.Deadline, fallback time.Duration) (err error) {
	o.client, err = from.Ironic(o.Ctx)
	if err == nil {
		o.Limit(timeout, fallback)
	}
	return err
}

// load connects and reads a node.
func (o *operation) load(from *backend.Backend, timeout lifecycle.Deadline, ident string) (*machine.Machine, error) {
	if err := o.connect(from, timeout, lifecycle.WriteTimeout); err != nil {
		return nil, err
	}
	return o.read(from, o.client.Node, ident)
}

// recall is load for a refresh. The node may be from a list that all refreshes share.
func (o *operation) recall(from *backend.Backend, timeout lifecycle.Deadline, ident string) (*machine.Machine, error) {
	if err := o.connect(from, timeout, lifecycle.ReadTimeout); err != nil {
		return nil, err
	}
	return o.read(from, o.client.Recall, ident)
}

func (o *operation) read(from *backend.Backend, get func(context.Context, string) (*ironic.Node, error), ident string) (*machine.Machine, error) {
	node, err := get(o.Ctx, ident)
	if err != nil {
		return nil, err
	}
	m, err := machine.Of(o.client, node)
	if err == nil {
		o.Subject = "Node " + m.Name()
		o.Hide(from.Secrets(m.Node.UUID)...)
	}
	return m, err
}

// text returns the server's words for state.
func (o *operation) text(text string) types.String {
	if text != "" && declared.Matches(o.redacted, text) {
		text = o.redacted
	}
	return values.Text(o.Redact(text))
}

// peek reads a node for a plan, or returns nil. Without an answer a plan permits the least.
func peek(ctx context.Context, from *backend.Backend, ident string) *machine.Machine {
	if ident == "" || from == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, backend.PeekTimeout)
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
