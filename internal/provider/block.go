package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func text(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
}

func (*ironicProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Enrolls, deploys and recovers bare-metal machines with OpenStack Ironic, and runs virtual machines on libvirt. " +
			"The provider connects to a server only when a resource needs that server.",
		Attributes: map[string]schema.Attribute{
			"url": text("Ironic's URL, with or without `/v1`. By default `IRONIC_ENDPOINT`, or else the endpoint in the cloud's settings or in Keystone's catalog.", values.Parses(ironic.Endpoint)...),
			"auth_strategy": text("How to [authenticate](guides/authentication.md) to Ironic: `noauth`, `http_basic` or `keystone`. "+
				"By default `IRONIC_AUTH_STRATEGY`, or else the strategy that fits the credentials that you have set.",
				values.OneOf(strategies...)...),
			"ironic_username": text("The user for `http_basic`. By default `IRONIC_HTTP_BASIC_USERNAME`."),
			"ironic_password": schema.StringAttribute{
				Optional: true, Sensitive: true, MarkdownDescription: "The password for `http_basic`. By default `IRONIC_HTTP_BASIC_PASSWORD`.",
			},
			"cloud":  text("The name of an entry in `clouds.yaml`. By default `OS_CLOUD`. Without either, the provider uses the `OS_*` variables of an openrc file."),
			"region": text("The region in which to look up endpoints in Keystone's catalog. By default the cloud's region, or else the only region that has the service."),
			"interface": text("The interface to look up in Keystone's catalog: `public`, `internal` or `admin`. By default the cloud's interface, or else `public`.",
				values.OneOf(openstack.Interfaces...)...),
			"microversion": text("The Ironic API version to use, 1.52 or later. "+
				"By default `IRONIC_MICROVERSION`, or else the newest version that both Ironic and the provider support.",
				values.Parses(ironic.ParseVersion)...),
			"timeout": schema.Int64Attribute{
				CustomType: values.WholeNumber, Optional: true, Validators: []validator.Int64{int64validator.Between(0, 86400)},
				MarkdownDescription: "How many seconds to wait for Keystone, Ironic's API and a conductor to come up. " +
					"If unset, the provider waits 10 seconds for Keystone and the API, and does not wait for a conductor.",
			},
			"ca_file":   text("A PEM file with the CA certificates to trust for Ironic and Keystone, instead of the system's. By default the cloud's `cacert`."),
			"cert_file": text("A PEM file with a client certificate. By default the cloud's `cert`."),
			"key_file":  text("A PEM file with the client certificate's private key. Not needed if `cert_file` holds the key too."),
			"insecure": schema.BoolAttribute{Optional: true, MarkdownDescription: "Do not verify the servers' TLS certificates. " +
				"By default the provider follows the cloud's `verify` setting."},
			"inspector":          text("The URL of a separate ironic-inspector, for `ironic_introspection`. By default `IRONIC_INSPECTOR_ENDPOINT`."),
			"inspector_username": text("The inspector's user. By default `INSPECTOR_HTTP_BASIC_USERNAME`."),
			"inspector_password": schema.StringAttribute{
				Optional: true, Sensitive: true, MarkdownDescription: "The inspector's password. By default `INSPECTOR_HTTP_BASIC_PASSWORD`.",
			},
			"libvirt_uri": text("The [URI](guides/libvirt-connections.md#uris) of the hypervisor for libvirt resources that set no `uri`, such as `qemu:///system` or `qemu+ssh://root@hv1/system`. "+
				"By default `LIBVIRT_DEFAULT_URI`.", values.BlankOr(values.Parses(libvirt.ParseURI))...),
			"ssh": sshAttribute(),
			"max_fail_percentage": schema.Float64Attribute{
				Optional: true, Validators: values.Percentage,
				MarkdownDescription: "The default `max_fail_percentage` for roles and registrations. 0 by default.",
			},
			"progress_file": text("A file to which each apply [appends a line for every step](guides/roles.md#watching-a-rollout) on a node or a role's member. " +
				"Use `/dev/tty` to see the lines in the terminal. By default `IRONIC_PROGRESS_FILE`."),
			"owner_id": text("A name for this workspace, which the provider stores in its [markers](guides/resuming.md#what-a-create-takes-over). " +
				"A create resumes only unfinished work that has the same `owner_id`. " +
				"If two workspaces may use the same nodes or node names, give each workspace a different value."),
		},
	}
}

func (p *ironicProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var block model
	resp.Diagnostics.Append(req.Config.Get(ctx, &block)...)
	if resp.Diagnostics.HasError() {
		return
	}
	config, err := block.ironicConfig()
	config.UserAgent = "terraform-provider-ironic/" + p.version
	switch {
	case !req.Config.Raw.IsFullyKnown():
		err = backend.ErrUnknownConfig // and never the endpoint from the environment
	case err != nil:
		resp.Diagnostics.AddError("Invalid provider configuration", err.Error())
		return
	}

	p.progress.SetPath(strings.TrimSpace(orEnv(block.ProgressFile, "IRONIC_PROGRESS_FILE")))
	connector := ironic.NewConnector(config)
	logins, known := ssh.NewPool(block.sshConfig(ctx, &resp.Diagnostics)), req.Config.Raw.IsFullyKnown()
	shared := &backend.Backend{
		MaxFailPercentage: block.MaxFailPercentage.ValueFloat64(),

		Inspector: block.inspectorConfig(config),
		Owner:     machine.NewOwner(block.OwnerID.ValueString()),
		Libvirt:   block.hypervisors(logins, known),
		OpenStack: block.session(config.UserAgent, known),
		Ironic: func(ctx context.Context) (*ironic.Client, error) {
			if err != nil {
				return nil, err
			}
			return connector.Client(ctx)
		},
	}
	if known {
		shared.SSH = logins
	}
	p.backend.Store(shared)
	resp.ResourceData, resp.DataSourceData, resp.ListResourceData, resp.ActionData = shared, shared, shared, shared
}
