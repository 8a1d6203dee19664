package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/catalog"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/keystone"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

const mostEndpoints = 300

var catalogDeadlines = deadlines{
	"create": {Default: writeTimeout, Of: "How long a create keeps retrying while Keystone fails"},
	"update": {Default: writeTimeout, Of: "How long an update keeps retrying while Keystone fails"},
	"delete": {Default: writeTimeout, Of: "How long a destroy keeps retrying while Keystone fails"},
	"read":   {Default: lifecycle.ReadTimeout, Of: "How long a refresh keeps retrying while Keystone fails"},
}

type catalogModel struct {
	lifecycle.Status
	ID          types.String    `tfsdk:"id"`
	Name        types.String    `tfsdk:"name"`
	Type        types.String    `tfsdk:"type"`
	Description types.String    `tfsdk:"description"`
	Enabled     types.Bool      `tfsdk:"enabled"`
	Endpoints   []endpointModel `tfsdk:"endpoints"`
	Timeouts    types.Object    `tfsdk:"timeouts"`
}

type endpointModel struct {
	Interface types.String `tfsdk:"interface"`
	Region    types.String `tfsdk:"region"`
	URL       types.String `tfsdk:"url"`
	Enabled   types.Bool   `tfsdk:"enabled"`
}

func (*catalogResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	// Keystone's templates, such as %(project_id)s, are no valid URLs.
	url := append(values.Matching(`^[A-Za-z][A-Za-z0-9+.-]+://[^\s/]\S*$`, `a URL such as "https://ironic.example.org:6385"`), stringvalidator.UTF8LengthAtMost(225))
	resp.Schema = schema.Schema{
		Version:             1,
		MarkdownDescription: "A service in Keystone's catalog, with its endpoints. Every change is made in place. See [Services](../guides/services.md#the-catalog).",
		Attributes: lifecycle.AddAttributes(map[string]schema.Attribute{
			"name":        attribute.RequiredText("The service's name. No other service may have the same name.", values.Matching(`^.{1,255}$`, "1 to 255 characters on one line")...),
			"type":        attribute.RequiredText("The service type by which clients look the service up, such as `baremetal`. The provider sends the type in lower case.", values.Matching(`^\S{1,255}$`, "1 to 255 characters and no spaces")...),
			"description": attribute.Text("A description of the service.", stringvalidator.UTF8LengthAtMost(4096)),
			"enabled":     attribute.Flag("`false` hides the service from clients."),
			"endpoints": schema.SetNestedAttribute{
				Optional: true, Validators: []validator.Set{setvalidator.NoNullValues(), setvalidator.SizeAtMost(mostEndpoints)},
				MarkdownDescription: "The service's endpoints, at most one for each interface and region. " +
					"The provider leaves alone endpoints that someone else adds for other interfaces or regions.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"interface": attribute.RequiredText("The endpoint's interface: `public`, `internal` or `admin`.", values.OneOf(openstack.Interfaces...)...),
					"region":    attribute.Text("The id of the endpoint's region. The region must exist already."),
					"url":       attribute.RequiredText("The endpoint's URL. The URL is stored as given, and may contain a template such as `%(project_id)s`.", url...),
					"enabled":   attribute.Flag("`false` hides the endpoint from clients."),
				}},
			},
			"timeouts": attribute.Durations(catalogDeadlines),
			"id":       attribute.Observed("Keystone's id of the service."),
		}),
	}
}

func (*catalogResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var endpoints []endpointModel
	if req.Config.GetAttribute(ctx, path.Root("endpoints"), &endpoints).HasError() {
		return // some are not known yet, and the apply validates again
	}
	var seen []catalog.Endpoint
	for _, given := range endpoints {
		if !values.Known(ctx, given.Interface, given.Region) {
			continue
		}
		endpoint := given.toAPI()
		if slices.ContainsFunc(seen, endpoint.SamePlace) {
			values.Reject(&resp.Diagnostics, path.Root("endpoints"), fmt.Errorf("two are %s, and clients could not choose between them: keep only one endpoint for each interface and region", endpoint.Place()))
		}
		seen = append(seen, endpoint)
	}
}

func trimmed(text types.String) string { return strings.TrimSpace(text.ValueString()) }

func isOn(flag types.Bool) bool { return flag.IsNull() || flag.ValueBool() }

func (m endpointModel) toAPI() catalog.Endpoint {
	return catalog.Endpoint{Interface: values.Keyword(m.Interface), Region: trimmed(m.Region), URL: trimmed(m.URL), Enabled: isOn(m.Enabled)}
}

func (m catalogModel) toAPI() keystone.Want {
	want := keystone.Want{Settings: keystone.Settings{
		Name: trimmed(m.Name), Type: values.Keyword(m.Type), Description: m.Description.ValueString(), Enabled: isOn(m.Enabled),
	}}
	for _, endpoint := range m.Endpoints {
		want.Endpoints = append(want.Endpoints, endpoint.toAPI())
	}
	return want
}

// respell keeps the user's spelling of a value that has not changed.
func respell(spelt *types.String, meant, live string) {
	if meant != live {
		*spelt = values.Text(live)
	}
}

func reflag(flag *types.Bool, live bool) {
	if isOn(*flag) != live {
		*flag = types.BoolValue(live)
	}
}

func (m *catalogModel) setSettings(live keystone.Settings) {
	meant := m.toAPI()
	respell(&m.Name, meant.Name, live.Name)
	respell(&m.Type, meant.Type, values.Lower(live.Type))
	respell(&m.Description, meant.Description, live.Description)
	reflag(&m.Enabled, live.Enabled)
}

func (m *catalogModel) setEndpoints(live []catalog.Endpoint) {
	prior := m.Endpoints
	// An empty set and a null one both stay what they are.
	m.Endpoints = prior[:0:0]
	for _, endpoint := range live {
		shown := endpointModel{Interface: types.StringValue(endpoint.Interface), Region: values.Text(endpoint.Region)}
		for _, known := range prior {
			if meant := known.toAPI(); meant.SameURL(endpoint) || meant.SamePlace(endpoint) && shown.URL.IsNull() {
				shown = known
			}
		}
		respell(&shown.URL, trimmed(shown.URL), endpoint.URL)
		reflag(&shown.Enabled, endpoint.Enabled)
		if !slices.Contains(m.Endpoints, shown) {
			m.Endpoints = append(m.Endpoints, shown)
		}
	}
}
