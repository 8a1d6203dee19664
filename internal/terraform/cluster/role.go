package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type roleResource struct{ backend.User }

var _ interface {
	resource.ResourceWithModifyPlan
	resource.ResourceWithValidateConfig
	resource.ResourceWithImportState
	resource.ResourceWithIdentity
} = (*roleResource)(nil)

// NewRole returns ironic_cluster_role.
func NewRole() resource.Resource { return &roleResource{} }

func (*roleResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_cluster_role"
	resp.ResourceBehavior.MutableIdentity = true // by previous_id
}

func (*roleResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"id": identityschema.StringAttribute{RequiredForImport: true, Description: "The role's id: `<cluster>/<name>`."},
	}}
}

// ImportState reads nothing: only the configuration says where the members are.
func (*roleResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	id, diags := req.ID, &resp.Diagnostics
	if id == "" {
		diags.Append(req.Identity.GetAttribute(ctx, path.Root("id"), &id)...)
	}
	id, err := parseID(id)
	if err != nil {
		diags.AddError("Invalid import ID", err.Error()+".")
		return
	}
	cluster, name, _ := strings.Cut(id, "/")
	diags.Append(values.Put(ctx, &resp.State, declared.Object{
		"cluster": cluster, "name": name, "id": id, "members": declared.Object{}, "ready_members": []any{}, "degraded_members": []any{},
	})...)
}

func (r *roleResource) world(redact func(string) string) role.World {
	return role.World{Owner: r.Owner, Ironic: r.Ironic, Libvirt: r.Libvirt, SSH: r.SSH, Redact: redact}
}

// operation is a call on a role.
type operation struct {
	*lifecycle.Operation
	*role.Role
	settings settings
	// unready is why the role's server cannot be used, if it cannot.
	unready error
}

// begin starts the clock once Ironic is up: the wait for that has its own.
func (r *roleResource) begin(ctx context.Context, s settings, members role.Members, timeout time.Duration, diags *diag.Diagnostics) *operation {
	c := lifecycle.Begin(ctx, diags, "Role "+s.ID(), s.secrets()...)
	op := &operation{Operation: c, settings: s}
	if members == nil {
		members = role.Members{}
	}
	op.Role = role.New(s.Spec, r.world(c.Redact), members, marker.Claim{Owner: r.Owner.ID()})
	op.Outputs = s.model.outputs()
	if r.SSH == nil {
		op.unready = backend.ErrUnknownConfig
	} else if len(members)+len(s.Wanted) > 0 {
		op.unready = op.Connect(op.Ctx)
	}
	op.Limit(lifecycle.Default, timeout)
	return op
}

// claim fails if this run has made one on the role already.
func (o *operation) claim(token string, unfinished bool) error {
	claim, first := o.Owner.Claim("role", o.ID())
	if !first {
		return errors.New("another ironic_cluster_role of this configuration has the same cluster and name. Give each role its own name")
	}
	claim.Token, claim.Unfinished = cmp.Or(token, claim.Token), unfinished
	o.Claim = claim
	return nil
}

// configured is the plan's settings with the write-only values, which only the configuration has.
func (r *roleResource) configured(ctx context.Context, plan tfsdk.Plan, config tfsdk.Config, diags *diag.Diagnostics) settings {
	s := decode(ctx, plan, r.Backend, diags)
	var environment types.Map
	diags.Append(config.GetAttribute(ctx, path.Root("environment_wo"), &environment)...)
	s.Scripts.EnvironmentWO = textMap(environment)
	return s
}

func isExistsError(err error) bool { return errors.As(err, new(*role.ExistsError)) }

func (r *roleResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	s := r.configured(ctx, req.Plan, req.Config, &resp.Diagnostics)
	op := r.begin(ctx, s, nil, s.timeout("create"), &resp.Diagnostics)
	defer op.Close()
	err := op.unready
	var found role.Members
	err = cmp.Or(err, op.claim("", true))
	if err == nil {
		found, err = op.Discover(op.Ctx, false)
	}
	if op.Failed("was not created", err) {
		return
	}
	f := s.forecast(found)
	op.Members = f.members
	if op.Scripts.Bootstrap != "" {
		op.Outputs = r.TakeOutputs(s.identity())
	}
	planned := values.Attributes(req.Plan.Raw)["rollout"]
	f.inheritAsPlanned(planned)
	if !declared.Equal(f.lines(), planned) {
		var deferred []string
		f.tasks, deferred = s.Milder(f.members, f.tasks)
		if len(deferred) > 0 {
			op.Warn("has members that the plan did not see", fmt.Errorf("the create has found other members than the plan showed, and has put off some work. "+
				"Plan again: the next plan shows the work on %s", strings.Join(deferred, ", ")))
		}
	}
	err = op.TakeOver(op.Ctx)
	if err == nil {
		err = op.Run(op.Ctx, f.tasks.Within(s.model.ForCreate().Harm))
	}
	if err != nil && len(among(op.Members, func(m *role.Member) bool { return m.Machine.Held() })) == 0 {
		op.report(err)
		return
	}
	op.report(err, lifecycle.Kept)
	if err == nil {
		op.finish(op.FinishCreate)
	}
	if err == nil && len(found) > 0 {
		op.Warnf(" has resumed its create, and has finished it", "The role is complete. You can ignore the plan's warnings that call it unfinished.")
	}
	op.save(req.Plan.Raw, err, err != nil, &resp.State, resp.Private, resp.Identity)
}

// finish marks the machines as no other create's to take. It outlasts an interrupt for a moment, which would leave only some marked.
func (o *operation) finish(write func(context.Context, marker.Claim) error) {
	claim := o.Claim
	claim.Unfinished = false
	ctx, cancel := wait.CleanupContext(o.Ctx, lifecycle.WriteTimeout)
	defer cancel()
	if err := write(ctx, claim); err != nil {
		o.Warn("has a machine that is not marked as finished", err, "You need not do anything: the next change of the role writes the marker.")
	}
}

func (r *roleResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	s := r.configured(ctx, req.Plan, req.Config, diags)
	members, _ := membersKey.Get(ctx, req.Private, diags)
	before := decode(ctx, req.State, r.Backend, diags)
	members = s.renamed(before, before.Enlist(members))
	tasks, _ := tasksKey.Get(ctx, req.Private, diags)
	identity.Set(ctx, resp.Identity, before.ID(), diags)
	op := r.begin(ctx, s, s.Enlist(members), s.timeout("update"), diags)
	defer op.Close()
	op.Renamed = s.succeeds(before)
	err := op.unready
	token := s.model.ClaimID.ValueString() // the plan keeps it, and has none after an import
	err = cmp.Or(err, op.claim(token, false))
	if err == nil && token == "" {
		err = op.Import(op.Ctx)
	}
	if diags.HasError() || op.Failed("was not changed", err) {
		return
	}
	s.Settle(op.Members)
	if token != "" && len(tasks) > 0 {
		if !before.model.Incomplete.ValueBool() && tasks.AnyLeaves() {
			op.MarkOthers(op.Ctx, op.Members)
		}
		err = op.Recover(op.Ctx, tasks)
		if err == nil {
			err = op.Run(op.Ctx, tasks)
		}
		op.report(err)
	} else if unread := op.RecoverOutputs(op.Ctx, nil); unread != nil {
		op.Warn("has no outputs", unread)
	}
	if op.Ctx.Err() == nil {
		op.finish(op.WriteClaim)
	}
	op.save(req.Plan.Raw, err, false, &resp.State, resp.Private, resp.Identity)
}

// report turns a rollout's end into diagnostics.
func (o *operation) report(err error, notes ...string) {
	for summary, lines := range o.Notes {
		o.Warn(summary, errors.New(strings.Join(slices.Sorted(slices.Values(lines)), "\n\n")))
	}
	degraded := among(o.Members, func(m *role.Member) bool { return m.Status.Degraded() && !o.Policy.Ignores(m.Name) })
	if err == nil {
		if len(degraded) > 0 {
			o.Warn(fmt.Sprintf("%d of %d members are not ready", len(degraded), len(o.Members)), errors.New(troubles(degraded)),
				fmt.Sprintf("That is within max_fail_percentage = %g. The next apply retries these members.", o.Policy.Budget))
		}
		return
	}
	if halt, isHalt := errors.AsType[*rollout.Halt](err); isHalt {
		notes = append([]string{advice(halt)}, notes...)
	} else if errors.Is(err, role.ErrNotRemoved) {
		notes = append([]string{"Fix the cause, and run the same command again. To continue without removing these members, list them in skip, and apply that change first."}, notes...)
	}
	if drained := slices.DeleteFunc(slices.Clone(degraded), func(m *role.Member) bool { return !m.Drained || o.Scripts.Undrain == "" }); len(drained) > 0 {
		verb := " stays"
		if len(drained) > 1 {
			verb = " stay"
		}
		notes = append([]string{role.Names(drained) + verb + " drained until check and undrain succeed in a later apply."}, notes...)
	}
	if len(degraded) > 0 {
		notes = append([]string{troubles(degraded)}, notes...)
	}
	o.Failed("the rollout has stopped", errors.New(strings.TrimSuffix(err.Error(), ".")+"."), notes...)
}

// save stores the members as they are. Each knows what it has had, so the new settings hide no work from the next plan.
func (o *operation) save(plan tftypes.Value, err error, incomplete bool, state *tfsdk.State, private lifecycle.Private, id *tfsdk.ResourceIdentity) {
	planned, observed := values.Attributes(plan), o.settings.observed(o.Members)
	if err == nil {
		observed["members"] = asPlanned(planned["members"], observed["members"])
	}
	observed["incomplete"], observed["claim_id"] = incomplete, o.Claim.Token
	if planned["outputs"] == unknown {
		observed["outputs"] = shownOutputs(o.Outputs)
	}
	state.Raw = plan
	o.Diags.Append(values.Put(o.Ctx, state, observed)...)
	membersKey.Set(o.Ctx, private, o.Members, o.Diags)
	identity.Set(o.Ctx, id, o.ID(), o.Diags)
}

func (r *roleResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	s := decode(ctx, req.State, r.Backend, diags)
	identity.Set(ctx, resp.Identity, s.ID(), diags)
	members, _ := membersKey.Get(ctx, req.Private, diags)
	if s.model.Imported() || diags.HasError() {
		return
	}
	op := r.begin(ctx, s, s.Enlist(members), 2*s.timeout("read"), diags)
	defer op.Close()
	err := op.unready
	op.Claim.Token = s.model.ClaimID.ValueString()
	if err == nil {
		err = op.Refresh(op.Ctx, s.timeout("read"))
	}
	if op.ReadFailed(err) {
		return
	}
	if s.model.Incomplete.ValueBool() {
		s.warn(diags, " is not finished, and the next apply resumes its create", "%s %s", lifecycle.Kept, resumesInPlace)
	}
	members = s.Enlist(op.Members)
	diags.Append(values.Put(ctx, &resp.State, s.observed(members))...)
	membersKey.Set(ctx, resp.Private, members, diags)
}

func (r *roleResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	whole := decode(ctx, req.State, r.Backend, diags)
	intent, _ := lifecycle.IntentKey.Get(ctx, req.Private, diags)
	members, _ := membersKey.Get(ctx, req.Private, diags)
	s, leaving := whole.emptied(members)
	if intent.Resumes {
		s = whole
	}
	op := r.begin(ctx, s, leaving, s.timeout("delete"), diags)
	defer op.Close()
	err := op.unready
	status := s.model.Status
	op.Claim.Token = status.ClaimID.ValueString()
	keep := func(ctx context.Context) error {
		places, _ := placesKey.Get(ctx, req.Private, diags)
		if err := op.KeepForResume(ctx); err != nil {
			return err
		}
		r.HandOnOutputs(s.identity(), op.Outputs)
		return s.leftBehind(op.Members, places)
	}
	switch {
	case diags.HasError(), op.Failed("was not destroyed", err):
	case !op.MayDestroy(intent, lifecycle.Object{Status: status, Identity: s.identity(), KeepForResume: keep}):
	case s.model.DeletionProtection.ValueBool() && (!status.Incomplete.ValueBool() || op.HoldsAny(op.Ctx, s.timeout("read"))):
		permit.RefuseProtected(diags, s.subject())
	case intent.Resumes:
		op.Failed("was not destroyed", errors.New("the plan did not show what becomes of the role's members, so they were not touched"), intent.TaintNote()...)
	default:
		if !status.Incomplete.ValueBool() {
			op.MarkOthers(op.Ctx, members) // those in skip stay behind, and so may any other
		}
		f := s.forecast(leaving)
		op.Members = f.members
		err = op.Run(op.Ctx, f.tasks)
		op.report(err)
		if err != nil {
			for name, m := range members {
				if whole.Policy.Skip[name] {
					op.Members[name] = m
				}
			}
			op.save(req.State.Raw, err, status.Incomplete.ValueBool(), &resp.State, resp.Private, resp.Identity)
		}
	}
}
