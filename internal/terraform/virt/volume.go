package virt

import (
	"context"
	"errors"
	"fmt"
	"path"

	tfpath "github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type volumeResource struct{ base }

const volumeKey lifecycle.Key[plan.VolumeSnapshot] = "volume"

func findVolume(s shared, stated blueprint.Volume, into **guest.Volume) finder {
	return func(ctx context.Context, on guest.Hypervisor) (claim marker.Claim, err error) {
		if s.unread() {
			*into, err = on.FindVolume(ctx, s.ID.ValueString())
		} else {
			*into, err = on.VolumeAt(ctx, stated.Pool, stated.Name, s.ID.ValueString())
		}
		if err != nil {
			return claim, err
		}
		return (*into).Marker.Claim, nil
	}
}

func recordVolume(op *operation, volume *guest.Volume, stated blueprint.Volume, private lifecycle.Private) record {
	// A create's own claim is not in its status yet.
	foreign := volume.Marker.Foreign(op.token())
	volumeKey.Set(op.Ctx, private, plan.VolumeSnapshot{HostURI: op.on.Host.URI(), Path: volume.Path, Bytes: volume.Bytes, Base: volume.Base, Foreign: foreign}, op.Diags)
	live, readable := blueprint.Volume{Name: volume.Name, Pool: volume.Pool, Format: volume.Format, Base: volume.Base}, []string{"name", "pool"}
	// Later drift in these must not plan an erase: a blockpull, for one, drops the base and keeps the data.
	if op.unread() {
		readable = append(readable, "base_volume_id")
	}
	if stated.Format == "" {
		readable = append(readable, "format")
	}
	return record{volume.Path, volume.Marker.Claim, declared.Object{"size_bytes": volume.Bytes}, drift(stated, live, readable...)}
}

// noteSize has the next plan grow a volume that is smaller than its state says.
func noteSize(op *operation, volume *guest.Volume, stated blueprint.Volume, state *tfsdk.State) {
	if volume.Bytes < stated.Bytes() && !volume.Marker.Foreign(op.token()) {
		op.Diags.Append(state.SetAttribute(op.Ctx, tfpath.Root("size_gib"), blueprint.GiB(volume.Bytes>>20<<20))...)
	}
}

func (r *volumeResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	op, spec := r.begin(ctx, req.Plan, &resp.Diagnostics), decode[blueprint.Volume](req.Plan.Raw)
	defer op.Close()
	if op.Failed("cannot be created", op.connect(op.Timeouts.Create, lifecycle.WriteTimeout)) {
		return
	}
	volume, err := op.on.CreateVolume(op.Ctx, spec)
	if volume == nil {
		op.Failed("cannot be created", err)
		return
	}
	failed := op.Failed("was only partly created", err, "The volume is marked as unfinished, and the next apply creates it again from the start.")
	op.save(recordVolume(op, volume, spec, resp.Private), req.Plan.Raw, failed, &resp.State, resp.Identity)
}

func (r *volumeResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	op, stated := r.begin(ctx, req.State, &resp.Diagnostics), decode[blueprint.Volume](req.State.Raw)
	defer op.Close()
	var volume *guest.Volume
	err := op.refresh(findVolume(op.shared, stated, &volume))
	if err == nil && op.unread() && volume.Marker.Partial {
		err = guest.ErrHalfUploaded
	}
	if unseen, ok := errors.AsType[*guest.UnseenError](err); ok && !op.unread() {
		// An error would block the very apply that starts the pool.
		op.read(nil, resp)
		op.Warnf(" cannot be seen", "It stays in the state, but %s.\n\nThe apply looks for the volume again. "+
			"Only if the pool is then readable, and does not have the volume, does the apply create a new volume, without the old data.", unseen)
		seen, _ := volumeKey.Get(ctx, req.Private, op.Diags)
		seen.Unseen = true
		volumeKey.Set(ctx, resp.Private, seen, op.Diags)
	} else if op.read(err, resp) {
		op.store(recordVolume(op, volume, stated, resp.Private), &resp.State, resp.Identity)
		noteSize(op, volume, stated, &resp.State)
	}
}

func (r *volumeResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	op, spec := r.beginUpdate(ctx, req, resp), decode[blueprint.Volume](req.Plan.Raw)
	defer op.Close()
	seen, _ := volumeKey.Get(ctx, req.Private, op.Diags)
	var volume *guest.Volume
	_, err := op.load(op.Timeouts.Update, lifecycle.WriteTimeout, findVolume(op.shared, spec, &volume))
	if errors.Is(err, libvirt.ErrNotFound) && seen.Unseen {
		volume, err = op.on.CreateVolume(op.Ctx, spec)
		if op.Failed("is gone, and cannot be created again", err) {
			return
		}
		op.Status = lifecycle.NewStatus(volume.Marker.Token, false)
	}
	if op.Failed("cannot be read", err, "Nothing was changed.") {
		return
	}
	failed := op.Failed("was not updated", volume.Update(op.Ctx, op.token(), spec))
	from := outcome(req, failed)
	op.save(recordVolume(op, volume, decode[blueprint.Volume](from), resp.Private), from, failed, &resp.State, resp.Identity)
}

func (r *volumeResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	op := r.begin(ctx, req.State, &resp.Diagnostics)
	defer op.Close()
	intent, _ := lifecycle.IntentKey.Get(ctx, req.Private, op.Diags)
	var volume *guest.Volume
	claim, err := op.load(op.Timeouts.Delete, lifecycle.WriteTimeout, findVolume(op.shared, decode[blueprint.Volume](req.State.Raw), &volume))
	if unseen, ok := errors.AsType[*guest.UnseenError](err); ok && unseen.NoPool {
		op.Warn("was left as it is", fmt.Errorf("%w. The volume was not deleted: it only leaves the state. If %s is still in %s, delete the file by hand",
			err, path.Base(op.ID.ValueString()), path.Dir(op.ID.ValueString())))
		return
	}
	notes := intent.TaintNote()
	// What a failed create has left never held a guest's data, unless another file has taken its place.
	if op.Incomplete.ValueBool() && claim.Token == op.token() {
		intent.Destroy.Harm, notes = impact.Deletes, nil
	}
	switch {
	case !op.mayDestroy(req.Private, claim, err, nil):
	case isProtected(values.Attributes(req.State.Raw)):
		permit.RefuseProtected(op.Diags, op.Subject)
	case op.replaceable(ctx, req.Private):
		op.Failed("was not destroyed", volume.Remove(op.Ctx, intent.Destroy), notes...)
	}
}
