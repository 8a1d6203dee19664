package virt

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type poolResource struct{ base }

type poolSnapshot struct {
	Path string `json:"path"`
}

const poolKey lifecycle.Key[poolSnapshot] = "pool"

func (*poolResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = newSchema(ctx, "A libvirt storage pool: a directory of volumes on a hypervisor. Destroying the pool deletes no volume. "+
		"The directory is removed only if it is empty, and was created with the pool.", map[string]schema.Attribute{
		"path": attribute.RequiredText("The directory on the hypervisor, which is created if it is missing. A change replaces the pool, and does not move any volume.",
			values.Parses(blueprint.ParsePath)...),
		"autostart": onByDefault("Start the pool when the hypervisor boots. On by default."),
		"active":    schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the pool is running. An apply starts a pool that is stopped."},
	})
}

func findPool(s shared, into **guest.Pool) finder {
	return func(ctx context.Context, on guest.Hypervisor) (claim marker.Claim, err error) {
		if *into, err = on.Pool(ctx, s.ident()); err != nil {
			return claim, err
		}
		return (*into).Marker.Claim, nil
	}
}

func recordPool(op *operation, pool *guest.Pool, stated blueprint.Pool, private lifecycle.Private) record {
	poolKey.Set(op.Ctx, private, poolSnapshot{pool.Path}, op.Diags)
	live := blueprint.Pool{Name: pool.Name, Path: pool.Path, Autostart: pool.Autostart}
	return record{pool.UUID, pool.Marker.Claim, declared.Object{"active": pool.Active, "autostart": pool.Autostart}, drift(stated, live, "name", "path")}
}

func (r *poolResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	p := r.plan(ctx, req, resp)
	defer p.end()
	_, wasSeen := poolKey.Get(ctx, req.Private, p.Diags)
	spec, stated := decode[blueprint.Pool](req.Plan.Raw), decode[blueprint.Pool](req.State.Raw)
	switch {
	case p.destroys():
	case p.creates():
		p.create(wasSeen)
		if wasSeen {
			p.successor.Pool = &spec
		}
	case p.replace(p.edit(findPool(p.prior, new(*guest.Pool))).Replaces(declared.Keys(drift(stated, spec, "name", "path")), "name", "path")):
		if spec.Path != stated.Path && !p.Diags.HasError() {
			p.Warnf(" gets another directory", "No volume is moved to the new directory. The apply will fail if %s still holds a volume that the provider manages.", stated.Path)
		}
	default:
		p.update(spelling[blueprint.Pool](), p.state["active"] != true, declared.Object{"active": true})
	}
}

func (r *poolResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	op, spec := r.begin(ctx, req.Plan, &resp.Diagnostics), decode[blueprint.Pool](req.Plan.Raw)
	defer op.Close()
	if op.Failed("cannot be created", op.connect(op.Timeouts.Create, lifecycle.WriteTimeout)) {
		return
	}
	pool, err := op.on.CreatePool(op.Ctx, spec)
	if pool == nil {
		op.Failed("cannot be created", err)
		return
	}
	op.save(recordPool(op, pool, spec, resp.Private), req.Plan.Raw, op.Failed("is not ready", err, lifecycle.Kept), &resp.State, resp.Identity)
}

func (r *poolResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	op := r.begin(ctx, req.State, &resp.Diagnostics)
	defer op.Close()
	var pool *guest.Pool
	if op.read(op.refresh(findPool(op.shared, &pool)), resp) {
		op.store(recordPool(op, pool, decode[blueprint.Pool](req.State.Raw), resp.Private), &resp.State, resp.Identity)
	}
}

func (r *poolResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	op := r.beginUpdate(ctx, req, resp)
	defer op.Close()
	var pool *guest.Pool
	if _, err := op.load(op.Timeouts.Update, lifecycle.WriteTimeout, findPool(op.shared, &pool)); op.Failed("cannot be read", err, "Nothing was changed.") {
		return
	}
	failed := op.Failed("was not updated", pool.Update(op.Ctx, op.token(), decode[blueprint.Pool](req.Plan.Raw)))
	from := outcome(req, failed)
	op.save(recordPool(op, pool, decode[blueprint.Pool](from), resp.Private), from, failed, &resp.State, resp.Identity)
}

func (r *poolResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	op := r.begin(ctx, req.State, &resp.Diagnostics)
	defer op.Close()
	next, _ := successorKey.Get(ctx, req.Private, op.Diags)
	var pool *guest.Pool
	claim, err := op.load(op.Timeouts.Delete, lifecycle.WriteTimeout, findPool(op.shared, &pool))
	if op.mayDestroy(req.Private, claim, err, pool.KeepForResume) {
		op.Failed("was not destroyed", pool.Remove(op.Ctx, next.Pool != nil && next.Pool.Path != pool.Path))
	}
}
