package virt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// peekTimeout bounds the little that a plan reads.
const peekTimeout = 25 * time.Second

// run tells an object what is planned for those that it rests on. Terraform plans those first, and passes on none of it.
type run struct {
	// By objectKey: the successors of what is replaced, what is to be made or started, and each *plannedNetwork.
	replaced, pending, networks sync.Map
	// sources holds the checks of images, by sourceKey.
	sources sync.Map
}

// runs has one for each configured provider.
var runs sync.Map

func (b *base) run() *run {
	found, _ := runs.LoadOrStore(b.Backend, &run{})
	return found.(*run)
}

func (p *planner) run() *run { return p.resource.run() }

type objectKey struct{ kind, uri, name string }

// planner is one call of ModifyPlan. Plans rest on the snapshot of the last
// refresh, so that the plan that apply makes again comes out the same.
type planner struct {
	*operation
	req  resource.ModifyPlanRequest
	resp *resource.ModifyPlanResponse
	// prior is zero in the plan of a create.
	prior         shared
	config, state declared.Object
	// intent and successor reach Update and Delete.
	intent    lifecycle.Intent
	successor successor
	// hostURI is where the object is to be, or "" if that is not known yet.
	hostURI string
}

func (b *base) plan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) *planner {
	p := &planner{req: req, resp: resp, config: values.Attributes(req.Config.Raw), state: values.Attributes(req.State.Raw)}
	if p.destroys() {
		p.operation = b.begin(ctx, req.State, &resp.Diagnostics)
	} else {
		p.operation = b.begin(ctx, req.Plan, &resp.Diagnostics)
	}
	if !p.creates() {
		p.prior = readShared(ctx, req.State, p.Diags)
		p.Subject, p.hostURI = b.kind+" "+p.prior.label(), p.prior.HostURI.ValueString()
	}
	return p
}

func (p *planner) destroys() bool { return p.req.Plan.Raw.IsNull() }

func (p *planner) creates() bool { return p.req.State.Raw.IsNull() }

// end must be deferred.
func (p *planner) end() {
	lifecycle.IntentKey.Set(p.Ctx, p.resp.Private, p.intent, p.Diags)
	successorKey.Set(p.Ctx, p.resp.Private, p.successor, p.Diags)
}

func (p *planner) put(attributes declared.Object) {
	p.Diags.Append(values.PutPlanned(p.Ctx, &p.resp.Plan, attributes)...)
}

func (p *planner) invalid(attribute string, err error) {
	if err != nil {
		p.Diags.AddAttributeError(path.Root(attribute), p.Subject+": invalid "+attribute, err.Error()+".")
	}
}

// create plans one. replaces is whether the private data has a snapshot: only an object that is not tainted hands it on.
func (p *planner) create(replaces bool) {
	p.intent.Resumes = !replaces
	switch on, err := p.resource.hypervisor(p.URI.ValueString()); {
	case p.URI.IsUnknown() || errors.Is(err, backend.ErrUnknownConfig):
	case !p.Failed("has no hypervisor", err):
		p.hostURI = on.Host.URI()
		p.put(declared.Object{"host_uri": p.hostURI})
		if !p.Name.IsUnknown() {
			p.intent.Keep = keepName(on, p.label())
			p.run().pending.Store(objectKey{p.resource.kind, p.hostURI, p.label()}, true)
		}
	}
}

// edit returns what the planners take beside the settings.
func (p *planner) edit(find finder) plan.Edit {
	unknown := slices.DeleteFunc(declared.Keys(p.config), func(name string) bool { return !isUnknown(p.config[name]) })
	return plan.Edit{Subject: p.Subject, Unknown: unknown, Imported: p.prior.Imported(), Relocated: p.relocates(find)}
}

// relocates reports whether a change to uri may lead to a hypervisor that lacks the object.
func (p *planner) relocates(find finder) bool {
	if !p.URI.IsUnknown() && strings.TrimSpace(p.URI.ValueString()) == strings.TrimSpace(p.prior.URI.ValueString()) {
		return false
	}
	on, err := p.resource.hypervisor(p.URI.ValueString())
	if p.URI.IsUnknown() || errors.Is(err, backend.ErrUnknownConfig) {
		p.hostURI = ""
		return !p.prior.Imported()
	}
	if p.Failed("has no hypervisor", err) || on.Host.URI() == p.hostURI {
		return false
	}
	ctx, cancel := context.WithTimeout(p.Ctx, peekTimeout)
	defer cancel()
	p.hostURI = on.Host.URI()
	there, err := p.prior.isThere(ctx, on, find)
	return !p.Failed("cannot be looked for at its new uri", err) && !there
}

// report gives a change's warnings and errors, and reports whether the plan ends there.
func (p *planner) report(change plan.Change) bool {
	for attribute, err := range change.Invalid {
		p.invalid(attribute, err)
	}
	ends := p.replace(change.Replace)
	if !p.Diags.HasError() {
		permit.Warn(p.Diags, change.Warnings...)
	}
	return ends
}

// replace reports whether the plan ends here, because of attributes that cannot change in place.
func (p *planner) replace(attributes []string) bool {
	if len(attributes) > 0 && p.prior.Imported() {
		for _, name := range attributes {
			was := cmp.Or(p.state[name], any(p.prior.HostURI.ValueString()))
			p.invalid(name, fmt.Errorf("the imported object has the %s %q, and the first apply after an import replaces nothing. "+
				"Change the configuration to match the object, or undo the import with terraform state rm", name, was))
		}
		return true
	}
	for _, name := range attributes {
		p.resp.RequiresReplace.Append(path.Root(name))
	}
	return len(attributes) > 0 || p.Diags.HasError()
}

// keep plans no change for the named attributes, where they are not configured.
func (p *planner) keep(names ...string) {
	for _, name := range names {
		if p.config[name] == nil {
			p.put(declared.Object{name: p.state[name]})
		}
	}
}

// respell keeps the prior value of each attribute that is only spelt another way, and returns the plan.
func (p *planner) respell(spelling values.Spelling) tftypes.Value {
	p.resp.Plan.Raw = spelling.KeepPrior(p.resp.Plan.Raw, p.req.State.Raw)
	return p.resp.Plan.Raw
}

// update ends the plan of an object that stays. It is an update if anything differs, or the object is unsettled.
func (p *planner) update(spelling values.Spelling, unsettled bool, readOnly declared.Object) {
	ignored := append(declared.Keys(readOnly), "id", "incomplete", "claim_id")
	p.put(declared.Object{"host_uri": p.hostURI})
	if p.hostURI == "" {
		p.put(declared.Object{"host_uri": values.Unknown{}})
	}
	p.respell(spelling)
	if !unsettled && !p.prior.Imported() && !p.prior.Incomplete.ValueBool() && values.Same(p.resp.Plan.Raw, p.req.State.Raw, ignored...) {
		p.resp.Plan.Raw = values.Unchanged(p.resp.Plan.Raw, p.req.State.Raw)
		return
	}
	if unsettled {
		p.run().pending.Store(objectKey{p.resource.kind, p.hostURI, p.label()}, true)
	}
	status := p.prior.Planned()
	for name, value := range map[string]any{"id": p.prior.ID, "incomplete": status.Incomplete, "claim_id": status.ClaimID} {
		p.Diags.Append(p.resp.Plan.SetAttribute(p.Ctx, path.Root(name), value)...)
	}
	p.put(readOnly)
}
