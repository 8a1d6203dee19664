package virt

import (
	"context"
	"path"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func (r *volumeResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	p := r.plan(ctx, req, resp)
	defer p.end()
	seen, wasSeen := volumeKey.Get(ctx, req.Private, p.Diags)
	previous, _ := lifecycle.IntentKey.Get(ctx, req.Private, p.Diags)
	p.intent.Protected = isProtected(p.state) && !seen.Foreign
	destroy := plan.Volume{Edit: plan.Edit{Subject: p.Subject}}.Destroy(seen)
	switch {
	case p.destroys() && p.intent.Protected, p.creates() && wasSeen && previous.Protected:
		permit.RefuseProtected(p.Diags, r.kind+" "+path.Base(seen.Path))
	case p.destroys():
		p.report(destroy)
		p.intent.Destroy = destroy.Impact
	case p.creates():
		p.create(wasSeen)
		// This is the second half of a replacement. Terraform drops its warnings, and for -replace also those of the first half.
		if wasSeen {
			p.intent.Destroy = destroy.Impact
			p.run().replaced.Store(objectKey{r.kind, seen.HostURI, seen.Path}, p.volumeSuccessor(seen))
		}
		p.put(permit.Planned(p.intent.Destroy).Attributes())
	default:
		p.planVolumeUpdate(seen)
	}
}

// isProtected passes over what a failed create has left, which holds no data.
func isProtected(state declared.Object) bool {
	return state["deletion_protection"] == true && state["incomplete"] != true
}

func (p *planner) planVolumeUpdate(seen plan.VolumeSnapshot) {
	volume := plan.Volume{Prior: decode[blueprint.Volume](p.req.State.Raw), Want: decode[blueprint.Volume](p.respell(volumeSpelling()))}
	volume.Edit = p.edit(findVolume(p.prior, volume.Prior, new(*guest.Volume)))
	change := volume.Plan(seen)
	switch {
	case change.Impact.Harm.Erases() && p.intent.Protected:
		permit.RefuseProtected(p.Diags, p.Subject)
	case p.report(change):
		p.warnIfImpossible(p.volumeSuccessor(seen))
	default:
		p.keep("format")
		readOnly := permit.Planned(change.Impact).Attributes()
		readOnly["size_bytes"] = values.Unknown{}
		if seen.Unseen {
			readOnly["claim_id"] = values.Unknown{}
		}
		p.update(volumeSpelling(), seen.Unseen, readOnly)
	}
}

func volumeSpelling() values.Spelling {
	all := spelling[blueprint.Volume]()
	all["source"] = values.Spelt(func(source string) string {
		return download.CanonicalSource(blueprint.Volume{Source: source}.Clean().Source)
	})
	return all
}

func (p *planner) volumeSuccessor(seen plan.VolumeSnapshot) successor {
	spec := decode[blueprint.Volume](p.req.Config.Raw)
	spec.Pool, spec.Base = p.unlessPending("Pool", spec.Pool), p.unlessPending("Volume", spec.Base)
	next := successor{Of: seen.Path, Volume: &spec}
	if p.config["base_volume_id"] == nil || spec.Base != "" {
		return p.follows(next)
	}
	return p.follows(next, seen.Base)
}
