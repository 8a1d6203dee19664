package baremetal

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// Lists returns the list resources, which `terraform query` reads.
func Lists() []func() list.ListResource {
	return []func() list.ListResource{
		func() list.ListResource { return &Node{} },
		func() list.ListResource { return &deploymentResource{} },
	}
}

// ListResourceConfigSchema has the filters of the data source ironic_nodes.
func (*Node) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists the nodes that match all the filters, so that `terraform query` can [import them](../guides/resuming.md#a-whole-fleet) as `ironic_node` resources.", Attributes: hardware.ListFilters()}
}

func (*deploymentResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists the instances on the nodes that match all the filters, so that `terraform query` can [import them](../guides/resuming.md#a-whole-fleet) as `ironic_deployment` resources.", Attributes: hardware.ListFilters()}
}

// List answers terraform query.
func (r *Node) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	everyNode := func(provision.State) bool { return true }
	stream.Results = listNodes(ctx, r.Backend, req, everyNode, (*nodeModel).refresh)
}

func (r *deploymentResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	stream.Results = listNodes(ctx, r.Backend, req, provision.State.Deployed, func(d *deploymentModel, op *operation, m *machine.Machine) error {
		err := d.importFrom(op.Ctx, m)
		d.observe(op, d.instance(m, r.Owner))
		return err
	})
}

// listNodes takes imports, which fills in a model as an import does.
func listNodes[M any](ctx context.Context, from *backend.Backend, req list.ListRequest,
	wanted func(provision.State) bool, imports func(*M, *operation, *machine.Machine) error,
) iter.Seq[list.ListResult] {
	var diags diag.Diagnostics
	op := newOperation(ctx, &diags, "Ironic's nodes", nil)
	defer op.Close()
	var nodes []*ironic.Node
	err := op.connect(from, lifecycle.Default, hardware.ListTimeout)
	if err == nil {
		nodes, err = hardware.SelectNodes(op.Ctx, op.client, values.Attributes(req.Config.Raw))
	}
	if op.Failed("cannot be listed", err) {
		return list.ListResultsStreamDiagnostics(diags)
	}
	nodes = slices.DeleteFunc(nodes, func(node *ironic.Node) bool { return !wanted(node.ProvisionState) })
	nodes = slices.DeleteFunc(nodes, func(node *ironic.Node) bool {
		// An error would end the whole list.
		_, err := marker.Read(node.Extra)
		if err != nil {
			diags.AddWarning("Node "+cmp.Or(node.Name, node.UUID)+" is left out of the list", err.Error())
		}
		return err != nil
	})
	if len(nodes) == 0 && len(diags) > 0 {
		return list.ListResultsStreamDiagnostics(diags)
	}
	return func(yield func(list.ListResult) bool) {
		for i, node := range nodes {
			result := req.NewListResult(ctx)
			if i == 0 {
				result.Diagnostics.Append(diags...)
			}
			result.DisplayName = cmp.Or(node.Name, node.UUID)
			identity.Set(ctx, result.Identity, node.UUID, &result.Diagnostics)
			if req.IncludeResource {
				describe(ctx, op.client, node, &result, imports)
			}
			if int64(i) == req.Limit-1 && i+1 < len(nodes) {
				result.Diagnostics.AddWarning("The list is cut short", fmt.Sprintf("%d nodes match. Raise `limit` in the list block to get them all.", len(nodes)))
				yield(result)
				return
			}
			if !yield(result) {
				return
			}
		}
	}
}

func describe[M any](ctx context.Context, client *ironic.Client, node *ironic.Node, result *list.ListResult, imports func(*M, *operation, *machine.Machine) error) {
	op := newOperation(ctx, &result.Diagnostics, "Node "+result.DisplayName, nil)
	op.Limit(lifecycle.Default, lifecycle.ReadTimeout)
	defer op.Close()
	var model M
	op.Diags.Append(result.Resource.SetAttribute(ctx, path.Root("id"), node.UUID)...)
	op.Diags.Append(result.Resource.Get(ctx, &model)...)
	m, err := machine.Of(client, node)
	if !op.Failed("cannot be read", err) && !op.Failed("cannot be read", imports(&model, op, m)) {
		op.Diags.Append(result.Resource.Set(ctx, &model)...)
	}
}
