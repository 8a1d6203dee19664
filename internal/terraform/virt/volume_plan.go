package virt

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func (r *volumeResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	p := r.plan(ctx, req, resp)
	defer p.end()
	seen, wasSeen := volumeKey.Get(ctx, req.Private, p.Diags)
	switch {
	case p.destroys():
		p.erase(seen, "It is destroyed.")
	case p.creates():
		p.create(wasSeen)
		if wasSeen {
			p.permit, _ = permitKey.Get(ctx, req.Private, p.Diags)
			p.run().replaced.Store(objectKey{r.kind, seen.HostURI, seen.Path}, p.volumeSuccessor(seen))
		}
	default:
		p.planVolumeUpdate(seen)
	}
}

// erase gives the one warning that pipelines look for. No other may use its words.
func (p *planner) erase(seen volumeSnapshot, reason string) {
	p.permit.Erase = !seen.Foreign
	if p.permit.Erase && !p.Diags.HasError() {
		p.warn(": this plan erases disks", "%s\n\nAll data in %s at %s is lost. If a domain or an overlay still uses it by then, the apply fails and leaves it.",
			reason, p.prior.ID.ValueString(), p.prior.HostURI.ValueString())
	}
}

func (p *planner) planVolumeUpdate(seen volumeSnapshot) {
	spec, stated := decode[blueprint.Volume](p.respell(volumeSpelling())), decode[blueprint.Volume](p.req.State.Raw)
	candidates := []string{"name", "pool", "source", "base_volume_id", "format"}
	if stated.Checksum != "" {
		candidates = append(candidates, "source_checksum")
	}
	if stated.Checksum != "" && stated.Checksum == spec.Checksum {
		candidates = slices.DeleteFunc(candidates, func(name string) bool { return name == "source" })
	}
	if p.prior.Imported() {
		// Where its content once came from is recorded, and not compared.
		stated.Source, stated.Checksum, stated.Base = spec.Source, spec.Checksum, spec.Base
	}
	remade := append(p.remade(spec.Remade(stated), candidates...), p.relocates(findVolume(p.prior, stated, new(*guest.Volume)))...)
	if p.replace(remade) {
		p.erase(seen, "It is replaced. "+p.because(remade))
		p.warnIfImpossible(p.volumeSuccessor(seen))
		return
	}
	// For -replace, which Terraform does not tell a provider of.
	p.permit.Erase = !seen.Foreign

	switch asked := spec.Bytes(); {
	case asked == 0 || asked >= seen.Bytes:
	case asked < stated.Bytes() || stated.Bytes() == 0:
		p.invalid("size_gib", fmt.Errorf("the volume has %g GiB, and a disk cannot shrink to %g without losing data. "+
			"To start again with a smaller one, give it a new name", blueprint.GiB(seen.Bytes), spec.SizeGiB))
	default:
		p.warn(" is larger than size_gib", "It has been grown to %g GiB by other means, and stays so.", blueprint.GiB(seen.Bytes))
	}
	p.keep("format")
	readOnly := declared.Object{"size_bytes": values.Unknown{}}
	if seen.Unseen {
		readOnly["claim_id"] = values.Unknown{}
	}
	p.update(volumeSpelling(), seen.Unseen, readOnly)
}

func volumeSpelling() values.Spelling {
	all := spelling[blueprint.Volume]()
	all["source"] = values.Spelt(func(source string) string {
		return download.CanonicalSource(blueprint.Volume{Source: source}.Clean().Source)
	})
	return all
}

func (p *planner) volumeSuccessor(seen volumeSnapshot) successor {
	spec := decode[blueprint.Volume](p.req.Config.Raw)
	spec.Pool, spec.Base = p.unlessPlanned("Pool", spec.Pool, spec.Pool), p.unlessPlanned("Volume", path.Base(spec.Base), spec.Base)
	next := successor{Of: seen.Path, Volume: &spec}
	if p.config["base_volume_id"] == nil || spec.Base != "" {
		return p.follows(next)
	}
	return p.follows(next, seen.Base)
}
