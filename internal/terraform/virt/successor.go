package virt

import (
	"context"
	"fmt"
	"path"
	"sync"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
)

// successor is the object that is to replace another. Terraform destroys first, so the plan hands this
// to Delete, which checks it. Settings are empty if they are unknown, or name what the same apply makes.
type successor struct {
	// Of is the id of what it replaces, and URI its own hypervisor.
	Of     string            `json:"of,omitempty"`
	URI    string            `json:"uri,omitempty"`
	Volume *blueprint.Volume `json:"volume,omitempty"`
	Domain *blueprint.Domain `json:"domain,omitempty"`
	Pool   *blueprint.Pool   `json:"pool,omitempty"`
	// Needs are the successors of an overlay's base, or of a domain's volumes. Those are destroyed last, and made first.
	Needs []successor `json:"needs,omitempty"`
}

const successorKey lifecycle.Key[successor] = "successor"

// follows stores the successor of an object that may be replaced. usedVolumes are the paths of those that the object rests on.
func (p *planner) follows(next successor, usedVolumes ...string) successor {
	next.URI = p.hostURI
	for _, used := range usedVolumes {
		if need, isReplaced := p.run().replaced.Load(objectKey{"Volume", p.hostURI, used}); isReplaced {
			next.Needs = append(next.Needs, need.(successor))
		}
	}
	p.successor = next
	return next
}

// unlessPending returns a name or a volume's path, or "" if this run is to make or start the object.
func (p *planner) unlessPending(kind, name string) string {
	if _, isPending := p.run().pending.Load(objectKey{kind, p.hostURI, path.Base(name)}); isPending {
		return ""
	}
	return name
}

// warnIfImpossible gives no error, which would block a destroy too.
func (p *planner) warnIfImpossible(next successor) {
	if p.Diags.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(p.Ctx, peekTimeout)
	defer cancel()
	if _, err := p.resource.check(ctx, next, false); err != nil && ctx.Err() == nil {
		p.Warn("its replacement cannot be made", err, "Correct this before you apply. The apply checks again. "+
			"If the replacement still cannot be made, the apply destroys neither this resource nor anything that depends on its data.")
	}
}

// replaceable reports whether a Delete goes on. It has a deadline of its own, because it may read a whole image.
func (o *operation) replaceable(ctx context.Context, private lifecycle.Private) bool {
	next, _ := successorKey.Get(ctx, private, o.Diags)
	limit, _ := o.Timeouts.Delete(ctx, lifecycle.WriteTimeout)
	ctx, cancel := context.WithTimeout(ctx, max(limit, time.Minute))
	defer cancel()
	_, err := o.resource.check(ctx, next, true)
	return !o.Failed("was not destroyed, because its replacement cannot be made", err,
		"If another resource of this configuration provides what is missing, apply that resource first, with -target.")
}

// check returns a volume's size, or zero if that cannot be told.
func (b *base) check(ctx context.Context, next successor, verify bool) (size uint64, err error) {
	for _, need := range next.Needs {
		if size, err = b.check(ctx, need, verify); err != nil {
			return 0, fmt.Errorf("it depends on the replacement of %s: %w", need.Of, err)
		}
	}
	switch volume := next.Volume; {
	case volume == nil:
	case volume.Source != "":
		once, _ := b.run().sources.LoadOrStore(sourceKey{*volume, verify}, sync.OnceValues(func() (uint64, error) {
			return guest.CheckSource(ctx, *volume, verify)
		}))
		size, err = once.(func() (uint64, error))()
	case volume.Base == "":
		err = volume.CheckHolds("its base", size)
	}
	if next.Volume != nil {
		size = max(size, next.Volume.Bytes())
	}
	if err != nil || next.URI == "" {
		return size, err
	}
	on, err := b.hypervisor(next.URI)
	switch {
	case err != nil:
		return size, err
	case next.Volume != nil:
		return size, on.CheckVolume(ctx, *next.Volume, next.Of)
	}
	return size, on.CheckDomain(ctx, *next.Domain, next.Of)
}

// sourceKey has a base's image read once, however many overlays wait for it.
type sourceKey struct {
	blueprint.Volume
	verify bool
}
