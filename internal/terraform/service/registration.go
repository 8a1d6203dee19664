package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/registration"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/registry"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// toleratedKey holds the hosts that the budget let pass, and that have been missing ever since.
// Waiting again for those would only cost every apply the whole deadline.
const toleratedKey lifecycle.Key[[]string] = "tolerated"

type registrationResource struct{ backend.User }

var (
	_ resource.ResourceWithModifyPlan     = (*registrationResource)(nil)
	_ resource.ResourceWithValidateConfig = (*registrationResource)(nil)
)

// NewRegistration returns ironic_service_registration.
func NewRegistration() resource.Resource { return &registrationResource{} }

func (*registrationResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_service_registration"
}

func (m registrationModel) binary() string { return cmp.Or(values.Keyword(m.Binary), novaCompute) }

func (m registrationModel) begin(ctx context.Context, diags *diag.Diagnostics, deadline string) *lifecycle.Operation {
	subject := map[string]string{novaRegistry: "Registration of " + m.binary(), ironicRegistry: "Registration of " + ironicConductor}
	return registrationDeadlines.begin(ctx, diags, cmp.Or(subject[values.Keyword(m.Registry)], "Registration"), m.Timeouts, deadline)
}

func (m *registrationModel) record(verdict registration.Verdict) {
	m.Registered = types.ListValueMust(types.StringType, values.Elements(verdict.Registered))
	m.Missing = types.ListValueMust(types.StringType, values.Elements(verdict.MissingHosts()))
}

func (r *registrationResource) question(c *lifecycle.Operation, m registrationModel) registry.Question {
	kind := values.Keyword(m.Registry)
	question := registry.Question{Hosts: values.Texts(m.Hosts.Elements()), Goal: cmp.Or(registration.Goal(values.Keyword(m.Until)), goals[kind][0])}
	switch kind {
	case novaRegistry:
		question.Registry = registry.Nova{Session: r.OpenStack, Binary: m.binary()}
	case ironicRegistry:
		question.Registry = registry.Conductors{Connect: r.Ironic}
	case commandRegistry:
		var command struct {
			Address string `tfsdk:"address"`
			Port    int    `tfsdk:"port"`
			Script  string `tfsdk:"script"`
		}
		c.Diags.Append(m.Command.As(c.Ctx, &command, basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true})...)
		host, _ := values.ParseAddress(command.Address)
		question.Registry = registry.Command{SSH: r.SSH, Target: ssh.Target{Host: host, Port: command.Port}, Script: command.Script}
	}
	return question
}

func (r *registrationResource) budget(m registrationModel) rollout.Budget {
	if m.Budget.IsNull() && r.Backend != nil {
		return rollout.Budget(r.MaxFailPercentage)
	}
	return rollout.Budget(m.Budget.ValueFloat64())
}

// await reports whether enough hosts have joined, and then records them.
func (r *registrationResource) await(ctx context.Context, m *registrationModel, deadline string, private lifecycle.Private, diags *diag.Diagnostics) bool {
	c := m.begin(ctx, diags, deadline)
	defer c.Close()
	verdict, err := r.question(c, *m).Await(c.Ctx)
	if errors.As(err, new(*registry.Outage)) {
		return !c.Failed("the registry gave no usable answer", err, "This does not mean that any host is missing. Repair the registry or the connection to it, and apply again.")
	}
	if c.Failed("was not confirmed", err) {
		return false
	}
	if budget, report := r.budget(*m), errors.New(verdict.Report()); budget.Exceeded(len(verdict.Missing), verdict.Total()) {
		return !c.Failed(verdict.Headline(), report,
			fmt.Sprintf("That is more than max_fail_percentage = %g. Repair the service on those hosts or raise timeouts.%s, and apply again.", budget, deadline))
	} else if len(verdict.Missing) > 0 {
		c.Warn(verdict.Headline(), report, fmt.Sprintf("That is within max_fail_percentage = %g.", budget))
	}
	m.record(verdict)
	toleratedKey.Set(ctx, private, verdict.MissingHosts(), diags)
	return true
}

// Create saves nothing if it fails: it has made nothing, so the next apply just waits again.
func (r *registrationResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var m registrationModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...)
	if !resp.Diagnostics.HasError() && r.await(ctx, &m, "create", resp.Private, &resp.Diagnostics) {
		m.ID = types.StringValue(uuid.NewString())
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

// Update keeps the prior state if it fails, so that the next plan has the same change.
func (r *registrationResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var m registrationModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...)
	if resp.Diagnostics.HasError() {
		return
	}
	if !m.Missing.IsUnknown() || r.await(ctx, &m, "update", resp.Private, &resp.Diagnostics) {
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}

// Read never fails, because that would block the plan that repairs the registry, and a destroy.
func (r *registrationResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var m registrationModel
	resp.Diagnostics.Append(req.State.Get(ctx, &m)...)
	if resp.Diagnostics.HasError() {
		return
	}
	c := m.begin(ctx, &resp.Diagnostics, "read")
	defer c.Close()
	if r.SSH == nil {
		c.ReadFailed(backend.ErrUnknownConfig)
		return
	}
	verdict, err := r.question(c, m).Look(c.Ctx)
	if err != nil {
		c.Warn("the registry gave no usable answer", err, "This does not mean that any host is missing. The attributes registered and missing stay as they were.")
		return
	}
	missing := verdict.MissingHosts()
	if len(missing) > 0 {
		c.Warn(verdict.Headline(), errors.New(verdict.Report()))
	}
	tolerated, _ := toleratedKey.Get(ctx, req.Private, c.Diags)
	slices.Sort(missing)
	toleratedKey.Set(ctx, resp.Private, slices.DeleteFunc(tolerated, func(host string) bool {
		_, stillMissing := slices.BinarySearch(missing, host)
		return !stillMissing
	}), c.Diags)
	m.record(verdict)
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (*registrationResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {
}

// ModifyPlan leaves the results unknown exactly when the apply must wait.
func (r *registrationResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.State.Raw.IsNull() || req.Plan.Raw.IsNull() {
		return
	}
	resp.Plan.Raw = values.Spelling{"hosts": values.Unordered(values.Spelt(strings.TrimSpace))}.KeepPrior(req.Plan.Raw, req.State.Raw)
	var prior, m registrationModel
	resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	resp.Diagnostics.Append(resp.Plan.Get(ctx, &m)...)
	if resp.Diagnostics.HasError() {
		return
	}
	tolerated, _ := toleratedKey.Get(ctx, req.Private, &resp.Diagnostics)
	missing := len(prior.Missing.Elements())
	m.ID, m.Registered, m.Missing = prior.ID, prior.Registered, prior.Missing
	if missing > len(tolerated) || r.budget(m).Exceeded(missing, missing+len(prior.Registered.Elements())) ||
		!values.Same(resp.Plan.Raw, req.State.Raw, "id", "registered", "missing", "timeouts", "max_fail_percentage") {
		m.Registered, m.Missing = types.ListUnknown(types.StringType), types.ListUnknown(types.StringType)
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, m)...)
}
