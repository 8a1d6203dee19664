package baremetal

import (
	"context"
	"fmt"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func (*deploymentResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const document = " Takes an object or JSON text."
	size := values.Check(func(text string) error {
		if len(text) > download.MaxMiB<<20 {
			return fmt.Errorf("it is larger than the limit of %d MiB", download.MaxMiB)
		}
		return nil
	})[0]
	url, writeOnly := path.MatchRoot("user_data_url"), path.MatchRoot("user_data_wo")

	resp.Schema = schema.Schema{
		Version: 1,
		MarkdownDescription: "Installs an operating system on a node, and retries a deploy that fails. " +
			"**A change to `instance_info`, the user data, `network_data`, `metadata` or `deploy_steps` reinstalls the machine. " +
			"A destroy undeploys the node, which erases its disks.** See [States and recovery](../guides/recovery.md#ironic_deployment).",
		Attributes: permit.AddAttributes(lifecycle.AddAttributes(map[string]schema.Attribute{
			"node_uuid": schema.StringAttribute{
				Required: true, Validators: values.Parses(values.ParseUUID),
				MarkdownDescription: "The UUID of the node to deploy. The node must be `available` or quarantined. A change undeploys the old node, which erases its disks.",
			},
			"instance_info": attribute.Object("The image to install and its settings, such as `image_source` and `image_checksum`."+freeForm, wellFormedURLs, values.NoMasks),
			"network_data":  attribute.Object("The config drive's network data, in the format of OpenStack's `network_data.json`."+document, declared.NoNetplan),
			"metadata":      attribute.Object("The config drive's metadata." + document),
			"vifs":          attribute.VIFs(),
			"deploy_steps": schema.DynamicAttribute{
				Optional: true, Validators: values.ParsesDocument(shape.ParseSteps),
				MarkdownDescription: "Extra deploy steps, as a list or as JSON text. Each step has `interface`, `step`, `priority` and optional `args`. " +
					"The steps run again at every rebuild, so the plan [warns \"erases disks\"](../guides/disks.md#deploy-steps-that-erase) for a RAID step, an erase step, or a step that the provider does not know.",
			},
			"user_data": schema.StringAttribute{
				Optional: true, Sensitive: true, Validators: []validator.String{size, stringvalidator.ConflictsWith(writeOnly)},
				MarkdownDescription: "The config drive's user data, such as a cloud-init or Ignition config. The value is stored in the Terraform state. " +
					"Changing only the line endings does not reinstall the machine.",
			},
			"user_data_wo": schema.StringAttribute{
				Optional: true, Sensitive: true, WriteOnly: true, Validators: []validator.String{size, stringvalidator.ConflictsWith(url)},
				MarkdownDescription: "Like `user_data`, but write-only: the value is never stored in the Terraform state. " +
					"A new value takes effect when you change `user_data_wo_version`.",
			},
			"user_data_wo_version": schema.Int64Attribute{
				CustomType: values.WholeNumber, Optional: true, Validators: []validator.Int64{int64validator.AlsoRequires(writeOnly)},
				MarkdownDescription: "Change this number to reinstall the machine with the current `user_data_wo`.",
			},
			"user_data_url": attribute.Text(fmt.Sprintf("A URL from which the provider downloads the user data, before it touches the node. "+
				"The URL takes precedence over `user_data`. A new URL reinstalls the machine, but new content at the same URL does not. "+
				"The provider verifies TLS, and accepts at most %d MiB.", download.MaxMiB),
				values.BlankOr(values.Parses(download.ParseURL))...),
			"user_data_url_ca_cert": attribute.Text("The CA certificate to trust for `user_data_url`, as PEM or as base64-encoded PEM.",
				values.BlankOr(values.Parses(download.ParseCA))...),
			"user_data_url_headers": schema.MapAttribute{
				Optional: true, Sensitive: true, ElementType: types.StringType,
				MarkdownDescription: "HTTP headers to send with the request for `user_data_url`. A change does not reinstall the machine.",
			},

			"name": attribute.Text("Ignored. It is accepted so that configurations for the earlier provider stay valid."),
			"adopt": attribute.OffByDefault("[Take over a machine that is already running](../guides/recovery.md#adopting-a-running-machine): the create neither cleans nor deploys the node. " +
				"Set `target_state = \"manageable\"` on the machine's `ironic_node`, or that resource erases the machine first. Later changes reinstall the machine as usual."),
			"max_attempts": maxAttempts("How many times one apply tries a deploy, an undeploy or a clean. Each of these has its own count."),
			"retry_via": attribute.Choice("How a failed deploy is retried. `redeploy` (the default) deploys again at once. "+
				"`clean` undeploys and cleans the node between attempts, which erases its disks. A machine that has been active is never cleaned for a retry.", "redeploy", "clean"),
			"on_failure": attribute.Choice("What happens when the last deploy attempt has failed. `keep` (the default) leaves the node in `deploy failed`. "+
				"`manageable` cleans the node, which erases its disks, and [quarantines](../guides/recovery.md#quarantine) the node in `manageable`. "+
				"A machine that has been active is never cleaned or quarantined for a failure.", "keep", "manageable"),
			"on_change": attribute.Choice("How a change reinstalls the machine. "+
				"`rebuild` (the default) overwrites the root disk without cleaning, and the plan says whether [the other disks are known to be kept](../guides/disks.md#what-the-plan-of-a-rebuild-says). "+
				"`replace` first undeploys and cleans the node, which erases its disks.", "rebuild", "replace"),
			"deletion_protection": permit.Protection(),

			"id":              attribute.Observed("The node's UUID."),
			"provision_state": attribute.Observed("The node's provision state."),
			"last_error":      attribute.Observed("The last error that Ironic has recorded for the node."),
			"instance_uuid": attribute.Observed("The node's `instance_uuid`. For an allocated node, this is the allocation's UUID. " +
				"Otherwise the provider sets a UUID of its own, to reserve the node."),
			"timeouts": attribute.Timeouts(ctx),
		})),
	}
}

var (
	imageKeys = []string{"image_source", "kernel", "ramdisk", "boot_iso"}
	webLike   = regexp.MustCompile(`(?i)^\s*(https?[:/]|[\w-]+(\.[\w-]+)+(:\d+)?/|:?//)`)
)

// wellFormedURLs leaves other sources, such as a Glance name or file://, to Ironic.
func wellFormedURLs(instanceInfo declared.Object) error {
	for _, key := range imageKeys {
		if source, _ := instanceInfo[key].(string); webLike.MatchString(source) {
			if _, err := download.ParseURL(source); err != nil {
				return fmt.Errorf("%s is malformed: it takes a whole URL, such as \"http://images.example.org/os.qcow2\", or a Glance image", key)
			}
		}
	}
	return nil
}

// ValidateConfig checks what spans attributes.
func (*deploymentResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := values.Decode[deploymentModel](ctx, req.Config.Schema, req.Config.Raw, &resp.Diagnostics)
	values.Reject(&resp.Diagnostics, path.Root("vifs"), attribute.CheckVIFs(attribute.ReadVIFs(config.VIFs), map[string]bool{}))
	if config.Adopt.ValueBool() && values.Keyword(config.OnChange) == "replace" {
		resp.Diagnostics.AddAttributeError(path.Root("adopt"), "Invalid adopt",
			"With on_change = \"replace\", a change would wipe the machine, and then adopt it empty. "+
				"Use on_change = \"rebuild\", or set adopt = false after the machine has been adopted.")
	}
}
