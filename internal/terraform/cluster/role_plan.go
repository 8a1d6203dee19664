package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

const (
	// membersKey is the members as the last refresh or apply saw them. Plans rest on it alone.
	membersKey lifecycle.Key[role.Members] = "members"
	// tasksKey bounds an Update.
	tasksKey lifecycle.Key[role.Tasks] = "tasks"
	// placesKey tells the Delete of an unfinished role where the Create that follows will look for members.
	placesKey lifecycle.Key[[]string] = "places"
	// predecessorKey tells the plan of a replacement, which gets no state, what it replaces.
	predecessorKey lifecycle.Key[role.Predecessor] = "predecessor"
)

func (r *roleResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	members, wasSeen := membersKey.Get(ctx, req.Private, diags)
	previous, _ := lifecycle.IntentKey.Get(ctx, req.Private, diags)
	old, replaces := predecessorKey.Get(ctx, req.Private, diags)
	var intent lifecycle.Intent
	var planned declared.Object
	switch {
	case req.Plan.Raw.IsNull():
		s := decode(ctx, req.State, r.Backend, diags)
		// The deposed copy of an unfinished create must be able to go. Its Delete sees whether it still has any member.
		if s.model.DeletionProtection.ValueBool() && !s.model.Incomplete.ValueBool() {
			permit.RefuseProtected(diags, s.subject())
			return
		}
		s.planRemoval(members, diags)
		if s.model.Imported() {
			s.warn(diags, " only leaves the state", "No apply has followed the role's import, so its members are not known. This destroy leaves their machines as they are. "+
				"To remove the members too, apply first, and then destroy.")
		}
	case req.State.Raw.IsNull() && replaces && previous.Protected:
		id, _, _ := strings.Cut(old.Identity, " ")
		permit.RefuseProtected(diags, "Role "+id)
	case req.State.Raw.IsNull():
		// Only a role that is not tainted hands its private data to the plan of its replacement.
		s := decode(ctx, req.Plan, r.Backend, diags)
		s.warnOfManyInstances(diags)
		intent.Resumes = !wasSeen
		if !strings.Contains(s.ID(), role.Unknown) && !s.model.BareMetal.IsUnknown() && !s.model.Libvirt.IsUnknown() {
			intent.Keep = s.identity()
		}
		if !s.opaque {
			placesKey.Set(ctx, resp.Private, append([]string{}, s.Places()...), diags)
		}
		if err := s.CanReplace(old, members, intent.Keep == "" || intent.Keep == old.Identity, s.opaque); replaces && err != nil {
			diags.AddError(s.subject()+" cannot replace the role that exists", "Nothing was changed: "+err.Error()+".")
		}
		planned = r.planCreate(ctx, s, req.Config.Raw.IsFullyKnown(), !wasSeen, diags)
		planned["outputs"] = s.plannedOutputs(nil)
		if old.Erases {
			planned["may_erase_disks"], planned["may_lose_data"] = unknown, unknown
		}
	default:
		before := decode(ctx, req.State, r.Backend, diags)
		before.warnOfManyInstances(diags)
		intent.Protected = before.model.DeletionProtection.ValueBool()
		planned = r.planUpdate(ctx, before, before.Enlist(members), req, resp)
	}
	lifecycle.IntentKey.Set(ctx, resp.Private, intent, diags)
	if planned != nil {
		diags.Append(values.PutPlanned(ctx, &resp.Plan, planned)...)
	}
}

// identity is what a create must share with an unfinished one, to carry on with it.
func (s settings) identity() string { return s.ID() + " " + s.Source.Attribute() }

// leftBehind fails if a create that looks in these places would miss a member's machine. Nil places were not known.
func (s settings) leftBehind(members role.Members, places []string) error {
	missed := among(members, func(m *role.Member) bool { return m.Machine.Held() && !slices.Contains(places, s.Place(m)) })
	if len(missed) == 0 || places == nil || !s.Source.Installs() || slices.Contains(places, role.Unknown) {
		return nil
	}
	return fmt.Errorf("the machines of %s would drop out of the Terraform state, because the new settings have no member on %s. Run terraform untaint on the role. "+
		"The next plan then shows what becomes of those machines", role.Names(missed), s.Place(missed[0]))
}

// emptied returns the role with no members, and the members that are to go.
func (s settings) emptied(members role.Members) (settings, role.Members) {
	members = maps.Clone(members)
	maps.DeleteFunc(members, func(name string, _ *role.Member) bool { return s.Policy.Skip[name] })
	s.Wanted, s.Policy.Limit, s.Policy.Skip, s.Policy.Maintenance = nil, nil, nil, nil
	return s, members
}

func (s settings) planRemoval(members role.Members, diags *diag.Diagnostics) {
	emptied, leaving := s.emptied(members)
	emptied.forecast(leaving).announce(diags)
	if skipped := among(members, func(m *role.Member) bool { return s.Policy.Skip[m.Name] && m.Machine.Held() }); len(skipped) > 0 {
		s.warn(diags, " leaves skipped members behind", "These members are in skip, so they keep their machines, and Terraform no longer tracks them: %s. "+
			"To remove them too, first apply without skip.", role.Names(skipped))
	}
}

// planBlindly is the plan of a role whose members cannot be told yet. Any of those that exist may be erased.
func (s settings) planBlindly(diags *diag.Diagnostics, existing role.Members, hasMachines bool) declared.Object {
	planned := declared.Object{"members": unknown, "ready_members": unknown, "degraded_members": unknown, "rollout": unknown}
	var anything impact.Impact
	if hasMachines {
		anything = impact.Impact{Harm: impact.Erasing | impact.Installs, HoldsData: true}
		var lines strings.Builder
		for _, m := range among(existing, func(m *role.Member) bool { return m.Machine.Name() != "" }) {
			fmt.Fprintf(&lines, "\n- %s on %s: it may be installed again, replaced or removed", m.Key, m.Machine.Name())
		}
		s.warn(diags, ": this plan reinstalls members or nodes of the pool, and erases disks, depending on values known only after apply",
			"It cannot be told yet which members are installed, replaced or removed, so this plan assumes the worst. "+
				"To see the exact plan, first apply the resources that the role depends on, with -target.\n%s", &lines)
	}
	maps.Copy(planned, permit.Planned(anything).Attributes())
	return planned
}

// planCreate looks for what an unfinished create has left.
//
// Create gets no private data, so `rollout` and the permit.Flags carry its permit: Terraform stops an apply in which a known value has changed.
func (r *roleResource) planCreate(ctx context.Context, s settings, known, mayResume bool, diags *diag.Diagnostics) declared.Object {
	if s.opaque {
		return s.planBlindly(diags, nil, s.Source.Installs())
	}
	var found role.Members
	if mayResume && s.Source.Installs() && r.Backend != nil {
		ctx, cancel := context.WithTimeout(ctx, planTimeout)
		defer cancel()
		var err error
		found, err = role.New(s.Spec, r.world(nil), nil, marker.Claim{}).Discover(ctx, false)
		if isExistsError(err) {
			s.warn(diags, " may belong to another Terraform state", "The create will fail, unless this plan destroys the existing role first: %s.", err)
		}
		r.warnOfPrevious(ctx, s, diags)
	}
	r.readNewSettings(ctx, s, nil, diags)
	f := s.forecast(found)
	s.checkNames(f.members, rollout.Policy{}, diags)
	f.checkKeptDisks(diags)
	f.announce(diags)
	r.announceHolders(ctx, f, diags)
	planned := s.foreseen(s.Enlist(nil), s.Decide(s.Enlist(nil)))
	planned["rollout"] = f.lines()
	f.flag(planned)
	if len(found) > 0 {
		s.warn(diags, " carries on with an unfinished create", "%d of its members are ready. The apply leaves those members alone, unless the plan lists them in rollout. "+resumesInPlace,
			len(among(found, func(m *role.Member) bool { return m.Status == rollout.Ready })))
		if !known {
			return s.planBlindly(diags, found, true)
		}
	}
	return planned
}

// planTimeout bounds what a plan reads only to say more.
const planTimeout = 10 * time.Second

const resumesInPlace = `Terraform prints "Destroying..." for the tainted role, but that step only keeps its machines for the create that follows.`

func (r *roleResource) readNewSettings(ctx context.Context, s settings, members role.Members, diags *diag.Diagnostics) {
	if r.Backend == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, planTimeout+time.Duration(len(members))*time.Second)
	defer cancel()
	if err := role.New(s.Spec, r.world(nil), members, marker.Claim{}).ReadNewSettings(ctx); err != nil {
		diags.AddError(s.subject()+" needs a newer Ironic", err.Error()+".")
	}
}

// announceHolders says who has the nodes that members are to take.
func (r *roleResource) announceHolders(ctx context.Context, f forecast, diags *diag.Diagnostics) {
	if r.Backend == nil || len(f.tasks) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	for _, notice := range role.New(f.Spec, r.world(nil), f.members, marker.Claim{}).Notices(ctx, f.tasks) {
		f.warn(diags, ": "+notice.Summary, "%s", declared.Redact(notice.Detail, f.secrets()))
	}
}

// planUpdate returns nil if the plan is whole as it is.
func (r *roleResource) planUpdate(ctx context.Context, before settings, members role.Members, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) declared.Object {
	diags := &resp.Diagnostics
	s := decode(ctx, req.Plan, r.Backend, diags)
	known, prior := req.Config.Raw.IsFullyKnown(), values.Attributes(req.State.Raw)
	erases := len(among(members, func(m *role.Member) bool { return m.Machine.Name() != "" && !before.Policy.Skip[m.Name] })) > 0
	predecessorKey.Set(ctx, resp.Private, role.Predecessor{Identity: before.identity(), Skip: before.Policy.Skip, Erases: erases}, diags)
	resp.RequiresReplace = s.replacedPaths(before)
	if len(resp.RequiresReplace) > 0 {
		s.refuseWrongPreviousID(before, diags)
		if before.model.DeletionProtection.ValueBool() {
			permit.RefuseProtected(diags, before.subject())
			return nil
		}
		before.planRemoval(members, diags)
		planned := r.planCreate(ctx, s, known, false, diags) // Terraform drops the warnings of the plan that follows this one
		planned["outputs"] = s.plannedOutputs(nil)
		return planned
	}
	members = s.renamed(before, members)
	s.announceRename(before, members, diags)
	planned := declared.Object{"id": shown(s.ID()), "incomplete": false, "claim_id": prior["claim_id"], "outputs": s.plannedOutputs(before.model.outputs())}
	if outputs := before.model.outputs(); outputs != nil && s.Scripts.Bootstrap != before.Scripts.Bootstrap && s.Scripts.Bootstrap != "" && s.Scripts.Bootstrap != role.Unknown {
		s.warn(diags, ": the change of bootstrap runs nothing", "bootstrap runs only once, and has already started the cluster. The role keeps its outputs %q. "+
			"To start a new cluster, replace the role, which erases every machine that the role has installed.", slices.Sorted(maps.Keys(outputs)))
	}
	if before.model.Imported() {
		s.warn(diags, " is new to this resource", "This apply only records the members that it finds for the imported role. "+
			"The next plan shows the work that those members still need.")
		maps.Copy(planned, s.planBlindly(diags, nil, false))
		planned["claim_id"], planned["rollout"] = unknown, []any{}
		return planned
	}
	if s.opaque {
		maps.Copy(planned, s.planBlindly(diags, members, before.Source.Installs()))
		return planned
	}

	r.readNewSettings(ctx, s, members, diags)
	f := s.forecast(members)
	s.checkNames(f.members, before.Policy, diags)
	f.checkKeptDisks(diags)
	f.announce(diags)
	r.announceHolders(ctx, f, diags)
	tasksKey.Set(ctx, resp.Private, f.tasks, diags)
	observed := s.observed(f.members)
	// A killed apply may have run bootstrap, and stored no outputs.
	unfinished := prior["incomplete"] == true || planned["outputs"] == unknown && f.members.Bootstrapped()
	if len(f.tasks) > 0 {
		observed = s.foreseen(f.members, f.tasks)
		if known {
			f.keepReady(observed)
		}
	} else if !unfinished && sameMembers(observed["members"], prior["members"]) && values.Same(req.Plan.Raw, req.State.Raw, computed...) {
		resp.Plan.Raw = values.Unchanged(req.Plan.Raw, req.State.Raw)
		return nil
	}
	maps.Copy(planned, observed)
	f.flag(planned)
	planned["rollout"] = f.lines()
	if !known {
		// Once all is known there may be less to do.
		planned["rollout"] = unknown
		if len(f.batches) > 0 {
			s.warn(diags, ": its rollout depends on values known only after apply", "The apply runs at most these batches:\n\n%s", joinLines(f.lines()))
		}
	} else if len(f.batches) > 0 && declared.Equal(planned["rollout"], prior["rollout"]) {
		s.warn(diags, ": its rollout has the same batches as the last one", "Terraform does not show rollout in this plan, because its value has not changed. "+
			"The apply runs these batches:\n\n%s", joinLines(f.lines()))
	}
	return planned
}

func joinLines(lines []any) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&text, line)
	}
	return strings.TrimSpace(text.String())
}

// replacedPaths takes what is not known yet for a change.
func (s settings) replacedPaths(before settings) (paths path.Paths) {
	now, was := s.model, before.model
	for name, changed := range map[string]bool{
		"cluster":   s.Cluster != before.Cluster && !s.succeeds(before),
		"name":      s.Name != before.Name && !s.succeeds(before),
		"baremetal": !was.Imported() && now.BareMetal.IsNull() != was.BareMetal.IsNull(),
		"libvirt":   !was.Imported() && now.Libvirt.IsNull() != was.Libvirt.IsNull(),
	} {
		if changed {
			paths.Append(path.Root(name))
		}
	}
	return paths
}
