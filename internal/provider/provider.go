// Package provider is the provider block, and the list of resources.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/baremetal"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/hardware"
)

// Address is how configurations name this provider.
const Address = "registry.terraform.io/terraformproviderironic/ironic"

type ironicProvider struct{ version string }

// New returns the provider.
func New(version string) provider.Provider { return &ironicProvider{version: version} }

func (p *ironicProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "ironic", p.version
}

func (*ironicProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{baremetal.NewNode, baremetal.NewDeployment}
}

func (*ironicProvider) DataSources(context.Context) []func() datasource.DataSource {
	return hardware.DataSources()
}
