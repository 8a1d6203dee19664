package baremetal

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Allocation is a record that takes time to make, and that an undeploy deletes for a while.
type Allocation struct {
	Record
	// EmptyAllowsAny reads an empty candidate_nodes as Ironic does, and as the earlier provider did.
	EmptyAllowsAny bool
}

// NewAllocation returns ironic_allocation.
func NewAllocation() *Allocation {
	return &Allocation{Record: Record{
		Name: "_allocation", kind: ironic.Allocations, Fields: allocationFields(),
		Description: "Has Ironic pick a free node and reserve it. " +
			"The allocation [keeps its UUID and its node](../guides/recovery.md#allocations) when the node's deployment is retried or replaced.",
	}}
}

func allocationFields() RecordFields {
	return RecordFields{
		"name": nameField("The allocation's name, unique in Ironic. Without a name, the next apply cannot find an allocation whose create was ended by `kill -9`."),
		"resource_class": {
			Attribute: attribute.RequiredText("The resource class that the node must have. A change replaces the allocation, which picks another node.", stringvalidator.UTF8LengthBetween(1, 80)),
			replaces:  always,
		},
		"traits": {
			Attribute: schema.SetAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(TraitValidators...)},
				MarkdownDescription: "The traits that the node must have. Adding a trait that the allocated node lacks replaces the allocation, which picks another node.",
			},
			spell: values.Unordered(values.Spelt(values.Upper)), replaces: lacksTrait,
		},
		"candidate_nodes": {
			Attribute: schema.ListAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.NoNullValues()},
				MarkdownDescription: "The names or UUIDs of the nodes to pick from. If unset, Ironic may pick any node. An empty list allows no node. " +
					"Removing the allocated node from the list replaces the allocation, which picks another node.",
			},
			spell: values.Unordered(values.Spelt(identity.NameOrUUID)), replaces: isNoCandidate,
		},
		"extra":      extraField(),
		"node_uuid":  {Attribute: attribute.Observed("The UUID of the allocated node.")},
		"state":      {Attribute: attribute.Observed("The allocation's state, which is `active` once Ironic has picked a node.")},
		"last_error": {Attribute: attribute.Observed("Why Ironic found no node.")},
	}
}

// A new allocation means a new node and an undeploy of the old, so criteria that the node still meets replace nothing.

func lacksTrait(c fieldChange) bool {
	before, _ := c.from.([]any)
	wanted, _ := c.to.([]any)
	return c.to == (values.Unknown{}) || slices.ContainsFunc(wanted, func(trait any) bool {
		text, _ := trait.(string)
		return !slices.Contains(before, trait) && !slices.Contains(c.planned.Traits, text) &&
			(c.node() == nil || !slices.Contains(c.node().Node.Traits, text))
	})
}

func isNoCandidate(c fieldChange) bool {
	candidates, _ := c.to.([]any)
	if len(candidates) == 0 {
		return c.to == values.Unknown{}
	}
	return !slices.Contains(candidates, c.prior["node_uuid"]) && (c.planned.Name == "" || !slices.Contains(candidates, any(c.planned.Name))) &&
		(c.node() == nil || !slices.Contains(candidates, any(c.node().Name())))
}

// Create waits until Ironic has chosen a node.
func (r *Allocation) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.create(ctx, req, resp, func(op *operation, want declared.Object) (ironic.Record, error) {
		candidates, isSet := values.Attributes(req.Plan.Raw)["candidate_nodes"].([]any)
		if isSet && len(candidates) == 0 && !r.EmptyAllowsAny {
			return nil, errors.New("candidate_nodes is empty, which allows no node. List some nodes, or set candidate_nodes = null to allow any node")
		}
		return machine.Allocate(op.Ctx, op.client, r.Owner, want)
	})
}

// holder returns the allocated node, or nil if there is none.
func (c recordCall) holder() (*machine.Machine, error) {
	node := ironic.Record(c.attributes).Text("node_uuid")
	if node == "" {
		return nil, nil
	}
	m, err := machine.Load(c.Ctx, c.client, node)
	if errors.Is(err, ironic.ErrNotFound) {
		return nil, nil
	}
	return m, err
}

func (r *Allocation) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	r.read(ctx, req, resp, func(c recordCall) (bool, error) {
		m, err := c.holder()
		return m != nil && (m.Awaits(c.id) || m.Node.AllocationUUID == c.id), err
	})
}

// Update first restores an allocation that Ironic dropped in an undeploy.
func (r *Allocation) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	c := r.begin(ctx, req.State, &resp.Diagnostics)
	defer c.Close()
	identity.Set(ctx, resp.Identity, c.id, c.Diags)
	err := r.withHolder(c, c.timeouts.Update, func(m *machine.Machine) error {
		if m == nil || !m.Awaits(c.id) {
			return nil
		}
		return m.RestoreAllocation(c.Ctx)
	})
	if !c.Failed("was not updated", err) {
		r.Record.Update(ctx, req, resp)
	}
}

// Delete gives the node back.
func (r *Allocation) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	c := r.begin(ctx, req.State, &resp.Diagnostics)
	defer c.Close()
	c.Failed("was not destroyed", r.withHolder(c, c.timeouts.Delete, func(m *machine.Machine) error {
		if m == nil {
			return r.remove(c)
		}
		return m.Deallocate(c.Ctx, c.id)
	}))
}

func (r *Allocation) withHolder(c recordCall, timeout lifecycle.Deadline, use func(*machine.Machine) error) error {
	if err := r.connect(c, timeout, lifecycle.WriteTimeout); err != nil {
		return err
	}
	m, err := c.holder()
	if err != nil {
		return err
	}
	return use(m)
}
