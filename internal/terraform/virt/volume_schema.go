package virt

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/float64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func (*volumeResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const (
		leastGiB, mostGiB = 0.001, 1 << 20
		erases            = " A change replaces the volume."
	)
	resp.Schema = newSchema(ctx, "A disk in a storage pool: an uploaded image, an overlay of another volume, or a blank disk. "+
		"**Destroying or [replacing](../guides/libvirt.md#what-a-change-does) a volume erases its data.** Both are refused while a domain or an overlay uses the volume.", permit.AddAttributes(map[string]schema.Attribute{
		"pool": attribute.RequiredText("The name of the storage pool."+erases, values.Parses(blueprint.ParseName)...),
		"source": attribute.Text("The image to upload: a file on the computer that runs Terraform, or an http or https URL. "+
			"A change replaces the volume, unless `source_checksum` is set and stays the same. New content under the same name is not noticed. "+
			"An image whose name ends in `.xz`, `.gz`, `.bz2` or `.zst` is [decompressed during the upload](../guides/libvirt.md#compressed-images), unless it is a tar archive. "+
			"The image's format is never converted.",
			append(values.Check(download.CheckImageSource), stringvalidator.ConflictsWith(path.MatchRoot("base_volume_id")))...),
		"source_checksum": attribute.Text("The SHA-256 or SHA-512 checksum of `source` in hex, with or without the prefix `sha256:` or `sha512:`. "+
			"The provider verifies the checksum during the upload, before any decompression. Changing the checksum replaces the volume. "+
			"Adding or removing the checksum does not.",
			append(values.Parses(blueprint.ParseChecksum), stringvalidator.AlsoRequires(path.MatchRoot("source")))...),
		"base_volume_id": attribute.Text("The `id` of a base volume, which makes this volume an overlay of that base. The overlay never writes to its base."+erases,
			values.Parses(blueprint.ParseVolumeID)...),
		"format": chosen("The volume's format: `qcow2` or `raw`. By default the format of `source`, or else `qcow2`."+erases, values.OneOf(blueprint.QCOW2, blueprint.Raw)...),
		"size_gib": schema.Float64Attribute{
			Optional: true, Validators: []validator.Float64{float64validator.Between(leastGiB, mostGiB)},
			MarkdownDescription: "The size that a guest sees, in GiB. By default the size of the source or the base. " +
				"The volume grows in place, even while a guest runs on it, and cannot shrink.",
		},
		"id":         attribute.Observed("The volume's path on the hypervisor."),
		"size_bytes": schema.Int64Attribute{Computed: true, MarkdownDescription: "The size that a guest sees, in bytes."},

		"deletion_protection": permit.Protection(),
	}))
}

// ValidateConfig checks what spans attributes.
func (*volumeResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config, spec := values.Attributes(req.Config.Raw), decode[blueprint.Volume](req.Config.Raw)
	if config["source"] == nil && config["base_volume_id"] == nil && config["size_gib"] == nil {
		resp.Diagnostics.AddAttributeError(path.Root("size_gib"), "Missing size_gib", "A volume needs source, base_volume_id or size_gib.")
	}
	if config["base_volume_id"] != nil && spec.Format == blueprint.Raw {
		resp.Diagnostics.AddAttributeError(path.Root("format"), "Invalid format", "An overlay is always qcow2: leave format out.")
	}
	if blueprint.SeedOwner(spec.Name) != "" {
		resp.Diagnostics.AddAttributeError(path.Root("name"), "Invalid name", "Names of this form are reserved for the volumes that carry a domain's user data. "+
			"Choose another name.")
	}
}
