package baremetal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Record manages an object that Ironic only stores, and that has no states to go through.
type Record struct {
	backend.User
	identity.ByUUID
	// Name follows the provider's: "_port".
	Name, Description string
	kind              ironic.Kind
	Fields            RecordFields
	// features names what the declared fields need of the API.
	features func(want declared.Object) []string
	// checksInPlan has the plan of a create ask Ironic for those features.
	checksInPlan bool
	// complete writes what a create or a patch cannot.
	complete func(op *operation, id string, want ironic.Record) error
	// advise warns of a change that the state of the record's node forbids.
	advise func(changed []string, m *machine.Machine, warn warnings)
	// remember tells the resources that are planned later what the record will be.
	remember func(b *backend.Backend, planned declared.Object)
}

var (
	_ resource.ResourceWithModifyPlan  = (*Record)(nil)
	_ resource.ResourceWithImportState = (*Record)(nil)
)

// Metadata names the resource.
func (r *Record) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + r.Name
}

// Schema describes the record's fields.
func (r *Record) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	attributes := map[string]schema.Attribute{"id": attribute.Observed("The object's UUID in Ironic."), "timeouts": attribute.Timeouts(ctx)}
	for name, field := range r.Fields {
		attributes[name] = field.Attribute
	}
	resp.Schema = schema.Schema{Version: 1, MarkdownDescription: r.Description, Attributes: attributes}
}

// recordCall is an operation on one record, and that record's attributes.
type recordCall struct {
	*operation
	attributes declared.Object
	id         string
	timeouts   timeouts.Value
}

func (r *Record) begin(ctx context.Context, from tfsdk.State, diags *diag.Diagnostics) recordCall {
	c := recordCall{attributes: values.Attributes(from.Raw)}
	stored := ironic.Record(c.attributes)
	c.id = stored.Text("id")
	subject := r.kind.Noun + " " + cmp.Or(stored.Text("name"), stored.Text("address"), c.id, "without a name")
	c.operation = newOperation(ctx, diags, subject, nil)
	diags.Append(from.GetAttribute(ctx, path.Root("timeouts"), &c.timeouts)...)
	return c
}

func (r *Record) connect(c recordCall, timeout lifecycle.Deadline, fallback time.Duration) (err error) {
	err = c.connect(r.Backend, timeout, fallback)
	if err == nil && r.features != nil {
		c.client, err = c.client.AtLeast(r.features(r.Fields.declare(c.attributes))...)
	}
	return err
}

// Create chooses the UUID itself, so that a record is not lost with the reply.
func (r *Record) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.create(ctx, req, resp, func(op *operation, want declared.Object) (ironic.Record, error) {
		for name, field := range r.Fields {
			if field.required && want[name] == nil {
				want[name] = field.Unset
			}
		}
		id := uuid.NewString()
		record, mayExist, err := op.client.Create(op.Ctx, r.kind, id, want)
		switch {
		case err != nil && mayExist:
			return ironic.Record{"uuid": id}, err
		case ironic.IsDuplicate(err) && r.kind == ironic.Ports:
			return r.takeInspectedPort(op, want, err)
		case err == nil && r.complete != nil:
			err = r.complete(op, id, want)
		}
		return record, err
	})
}

// create saves whatever record send returns, also beside an error.
func (r *Record) create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse,
	send func(*operation, declared.Object) (ironic.Record, error),
) {
	c := r.begin(ctx, tfsdk.State(req.Plan), &resp.Diagnostics)
	defer c.Close()
	if c.Failed("was not created", r.connect(c, c.timeouts.Create, lifecycle.WriteTimeout)) {
		return
	}
	want := r.Fields.declare(c.attributes)
	record, err := send(c.operation, maps.Clone(want))
	c.Failed("was not created", r.explain(c.operation, want, err))
	if record != nil {
		resp.State.Raw = req.Plan.Raw
		resp.Diagnostics.Append(values.Put(ctx, &resp.State, r.Fields.observe(record))...)
		identity.Set(ctx, resp.Identity, record.Text("uuid"), c.Diags)
	}
}

// explain adds the way out to an error.
func (r *Record) explain(op *operation, want ironic.Record, err error) error {
	switch {
	case errors.Is(err, machine.ErrNoNode):
		return fmt.Errorf("%w\n\nIronic allocates only a node that is available, is not reserved, is not in maintenance, and has a known power state. "+
			"Apply again once such a node matches the allocation", err)
	case !ironic.IsDuplicate(err):
		return err
	case r.kind == ironic.Ports:
		if holder := machine.PortHolder(op.Ctx, op.client, want.Text("address")); holder != nil {
			err = fmt.Errorf("the MAC belongs to node %s (%w)", holder.Name(), err)
		}
	}
	return fmt.Errorf("%w\n\nChoose another name or MAC. Or, to manage the existing object, run: terraform import <address> %s",
		err, cmp.Or(want.Text("name"), want.Text("address")))
}

func (r *Record) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	r.read(ctx, req, resp, func(recordCall) (bool, error) { return false, nil })
}

// read keeps a record that Ironic lacks if it is expected back.
func (r *Record) read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse, expected func(recordCall) (bool, error)) {
	c := r.begin(ctx, req.State, &resp.Diagnostics)
	defer c.Close()
	defer func() { identity.Set(ctx, resp.Identity, c.id, c.Diags) }()
	if c.ReadFailed(r.connect(c, c.timeouts.Read, lifecycle.ReadTimeout)) {
		return
	}
	record, err := r.find(c)
	if errors.Is(err, ironic.ErrNotFound) {
		if stays, err := expected(c); !c.ReadFailed(err) && !stays {
			resp.State.RemoveResource(ctx)
		}
		return
	}
	if c.ReadFailed(err) {
		return
	}
	c.id = record.Text("uuid")
	resp.Diagnostics.Append(values.Put(ctx, &resp.State, r.Fields.refresh(c.attributes, record))...)
}

// find takes a MAC for the ID of a port that is being imported.
func (r *Record) find(c recordCall) (ironic.Record, error) {
	mac, err := values.ParseMAC(c.id)
	if err != nil || r.kind != ironic.Ports && r.kind != ironic.Portgroups {
		return c.client.Get(c.Ctx, r.kind, c.id)
	}
	found, err := c.client.List(c.Ctx, r.kind, url.Values{"address": {mac}})
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, ironic.ErrNotFound)
	}
	return found[0], nil
}

// Update patches the declared fields alone.
func (r *Record) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	c := r.begin(ctx, tfsdk.State(req.Plan), &resp.Diagnostics)
	defer c.Close()
	identity.Set(ctx, resp.Identity, c.id, c.Diags)
	previous, want := r.Fields.declare(values.Attributes(req.State.Raw)), r.Fields.declare(c.attributes)
	err := r.connect(c, c.timeouts.Update, lifecycle.WriteTimeout)
	if err == nil {
		err = ironic.Retry(c.Ctx, func() error { return r.patch(c, previous, want) })
	}
	if err == nil && r.complete != nil {
		err = r.complete(c.operation, c.id, want)
	}
	if !c.Failed("was not updated", r.explain(c.operation, want, err)) {
		resp.State.Raw = req.Plan.Raw
	}
}

func (r *Record) patch(c recordCall, previous, want declared.Object) error {
	live, err := c.client.Get(c.Ctx, r.kind, c.id)
	if err != nil {
		return err
	}
	ops, err := r.Fields.patch(live, previous, want)
	if err != nil || len(ops) == 0 {
		return err
	}
	client := c.client
	if r.kind == ironic.Allocations {
		if client, err = client.AtLeast("changing an allocation"); err != nil {
			return err
		}
	}
	return client.Patch(c.Ctx, r.kind, c.id, ops)
}

// Delete removes the record from Ironic.
func (r *Record) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	c := r.begin(ctx, req.State, &resp.Diagnostics)
	defer c.Close()
	err := r.connect(c, c.timeouts.Delete, lifecycle.WriteTimeout)
	if err == nil {
		err = r.remove(c)
	}
	c.Failed("was not destroyed", err)
}

func (r *Record) remove(c recordCall) error {
	return ironic.Retry(c.Ctx, func() error { return c.client.Delete(c.Ctx, r.kind, c.id) })
}

// ModifyPlan asks each field that changes what the change takes.
func (r *Record) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if r.remember != nil && r.Backend != nil && !req.Plan.Raw.IsNull() {
		r.remember(r.Backend, values.Attributes(req.Plan.Raw))
	}
	if r.checksInPlan && req.State.Raw.IsNull() {
		if err := r.Require(ctx, r.features(nil)...); err != nil {
			resp.Diagnostics.AddError("ironic"+r.Name+" needs a newer Ironic", err.Error()+".")
		}
	}
	if req.State.Raw.IsNull() || req.Plan.Raw.IsNull() {
		return
	}
	prior := values.Attributes(req.State.Raw)
	resp.Plan.Raw = r.Fields.spelling().KeepPrior(req.Plan.Raw, req.State.Raw)
	resp.Diagnostics.Append(values.PutPlanned(ctx, &resp.Plan, r.Fields.ReadOnly(prior))...)
	planned := values.Attributes(resp.Plan.Raw)

	nodeUUID := ironic.Record(prior).Text("node_uuid")
	node := sync.OnceValue(func() *machine.Machine { return peek(ctx, r.Backend, nodeUUID) })
	var changed []string
	for _, name := range sortedKeys(r.Fields) {
		field := r.Fields[name]
		change := fieldChange{from: field.form(prior[name]), to: field.form(planned[name]), prior: prior, node: node, planned: r.Planned(nodeUUID)}
		if declared.Equal(change.from, change.to) {
			continue
		}
		changed = append(changed, r.Fields.apiName(name))
		if field.replaces != nil && field.replaces(change) {
			resp.RequiresReplace.Append(path.Root(name))
		}
	}
	if r.advise != nil && len(changed) > 0 && len(resp.RequiresReplace) == 0 && node() != nil {
		r.advise(changed, node(), warnings{&resp.Diagnostics, node().Name()})
	}
}
