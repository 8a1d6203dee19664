package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/catalog"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/keystone"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type catalogResource struct {
	backend.User
	identity.ByUUID
}

var (
	_ resource.ResourceWithModifyPlan     = (*catalogResource)(nil)
	_ resource.ResourceWithValidateConfig = (*catalogResource)(nil)
	_ resource.ResourceWithImportState    = (*catalogResource)(nil)
)

// NewCatalogService returns ironic_catalog_service.
func NewCatalogService() resource.Resource { return &catalogResource{} }

func (*catalogResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_catalog_service"
}

func beginCatalogCall(ctx context.Context, from tfsdk.State, diags *diag.Diagnostics, deadline string) (m catalogModel, _ *lifecycle.Operation) {
	diags.Append(from.Get(ctx, &m)...)
	return m, catalogDeadlines.begin(ctx, diags, "Catalog service "+cmp.Or(trimmed(m.Name), m.ID.ValueString()), m.Timeouts, deadline)
}

// entry returns the hold that a state describes.
func (r *catalogResource) entry(m catalogModel) (*keystone.Entry, error) {
	session, err := r.OpenStack()
	if err != nil {
		return nil, err
	}
	client, err := keystone.New(session)
	return &keystone.Entry{Client: client, ID: m.ID.ValueString(), Claim: marker.Claim{Token: m.ClaimID.ValueString(), Owner: r.Owner.ID()}, Owned: m.toAPI().Endpoints}, err
}

var errNamedTwice = errors.New("another ironic_catalog_service of this apply has the same name: declare all of the service's endpoints in one resource")

func (r *catalogResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m, c := beginCatalogCall(ctx, tfsdk.State(req.Plan), &resp.Diagnostics, "create")
	defer c.Close()
	entry, err := r.entry(catalogModel{})
	if c.Failed("was not created", err) {
		return
	}
	var first bool
	entry.Claim, first = r.Owner.Claim("catalog service", values.Keyword(m.Name))
	if !first {
		c.Failed("was not created", errNamedTwice)
		return
	}
	err = entry.Create(c.Ctx, m.toAPI())
	if entry.ID == "" {
		c.Failed("was not created", err)
		return
	}
	m.ID, m.Status = types.StringValue(entry.ID), lifecycle.NewStatus(entry.Claim.Token, err != nil)
	if c.Failed("is not complete", err, lifecycle.Kept) {
		m.setEndpoints(entry.Owned)
	}
	identity.Set(ctx, resp.Identity, entry.ID, c.Diags)
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (r *catalogResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	m, c := beginCatalogCall(ctx, req.State, &resp.Diagnostics, "read")
	defer c.Close()
	switch err := r.refresh(c.Ctx, &m); {
	case errors.Is(err, keystone.ErrNotFound):
		resp.State.RemoveResource(ctx)
	case !c.ReadFailed(err):
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
	identity.Set(ctx, resp.Identity, m.ID.ValueString(), c.Diags)
}

func (r *catalogResource) refresh(ctx context.Context, m *catalogModel) error {
	entry, err := r.entry(*m)
	importing := m.Incomplete.IsNull()
	if err == nil && importing {
		entry.ID, err = entry.Client.Find(ctx, entry.ID)
	}
	if err != nil {
		return err
	}
	service, endpoints, err := entry.Client.Read(ctx, entry.ID)
	if err != nil {
		return err
	}
	if importing {
		m.ID, m.Status = types.StringValue(entry.ID), lifecycle.NewStatus("", false)
	} else {
		endpoints = catalog.InPlaces(endpoints, entry.Owned)
	}
	m.setSettings(service.Settings)
	m.setEndpoints(endpoints)
	return nil
}

func (r *catalogResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	m, c := beginCatalogCall(ctx, tfsdk.State(req.Plan), &resp.Diagnostics, "update")
	defer c.Close()
	identity.Set(ctx, resp.Identity, m.ID.ValueString(), c.Diags)
	var prior catalogModel
	resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	entry, err := r.entry(prior)
	if _, first := r.Owner.Claim("catalog service", values.Keyword(m.Name)); !first {
		err = errNamedTwice
	}
	if c.Failed("was not updated", err) {
		return
	}
	if c.Failed("was not updated", entry.Update(c.Ctx, m.toAPI())) {
		m = prior
		m.setEndpoints(entry.Owned)
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (r *catalogResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m, c := beginCatalogCall(ctx, req.State, &resp.Diagnostics, "delete")
	defer c.Close()
	intent, _ := lifecycle.IntentKey.Get(ctx, req.Private, c.Diags)

	entry, err := r.entry(m)
	var claim marker.Claim
	if err == nil {
		claim, err = entry.StoredClaim(c.Ctx)
	}
	if errors.Is(err, keystone.ErrNotFound) || c.Failed("was not destroyed", err) {
		return
	}
	service := lifecycle.Object{Status: m.Status, Foreign: claim.Foreign(entry.Claim.Token), Identity: values.Keyword(m.Name), KeepForResume: entry.KeepForResume}
	if !c.MayDestroy(intent, service) {
		return
	}
	foreign, err := entry.Delete(c.Ctx)
	if !errors.Is(err, keystone.ErrNotFound) && !c.Failed("was not destroyed", err) && len(foreign) > 0 {
		var lines []string
		for _, endpoint := range foreign {
			lines = append(lines, fmt.Sprintf("- %s: %s", endpoint.Place(), endpoint.URL))
		}
		c.Warn("stays in the catalog, because it has endpoints of others", errors.New(strings.Join(lines, "\n")),
			"This resource's own endpoints were deleted. To delete the service with the endpoints above, run: openstack service delete "+m.ID.ValueString())
	}
}

func (*catalogResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var intent lifecycle.Intent
	switch prior := values.Attributes(req.State.Raw); {
	case req.Plan.Raw.IsNull():
	case prior == nil:
		var name types.String
		resp.Diagnostics.Append(req.Plan.GetAttribute(ctx, path.Root("name"), &name)...)
		intent = lifecycle.Intent{Resumes: true, Keep: values.Keyword(name)}
	default:
		// An untainted service that is incomplete gets an update, which finishes it.
		resp.Diagnostics.Append(values.PutPlanned(ctx, &resp.Plan, map[string]any{"id": prior["id"], "claim_id": prior["claim_id"], "incomplete": false})...)
	}
	lifecycle.IntentKey.Set(ctx, resp.Private, intent, &resp.Diagnostics)
}
