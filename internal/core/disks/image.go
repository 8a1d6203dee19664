package disks

import (
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// ChecksumKeys are the keys of instance_info that Ironic rewrites when it converts an image to raw.
var ChecksumKeys = []string{"image_checksum", "image_os_hash_algo", "image_os_hash_value", "image_disk_format"}

// ImageKeys are the keys of instance_info that a deploy works out from the image, or takes
// from Glance or an OCI registry. Left in place, they would win over those of the next image.
var ImageKeys = []string{
	"image_url", "image_type", "image_disk_format", "image_os_hash_algo", "image_os_hash_value",
	"image_container_format", "image_tags", "image_properties",
	"image_size", "image_filename", "image_media_type", "image_compression_type", "image_container_blob_digest",
	"image_container_manifest_digest", "image_request_authorization_secret", "oci_image_manifest_url",
}

// Derived returns the keys of a deployed node's instance_info that Ironic has filled in, and no user.
func Derived(instanceInfo declared.Object) []string {
	checksum, hasChecksum := instanceInfo["image_checksum"]
	switch {
	case fromCatalog(instanceInfo), hasChecksum && checksum == nil:
		return append([]string{"image_checksum"}, ImageKeys...)
	case !hasChecksum:
		// Then the hash is how the user gave the checksum.
		return slices.DeleteFunc(slices.Clone(ImageKeys), func(key string) bool { return strings.HasPrefix(key, "image_os_hash_") })
	}
	return ImageKeys
}

// Converted reports whether instance_info describes Ironic's raw copy of the image, and no longer the
// image at image_source. A rebuild then fails its checksum, once that copy has left Ironic's cache.
func Converted(instanceInfo declared.Object) bool {
	checksum, hasChecksum := instanceInfo["image_checksum"]
	return hasChecksum && checksum == nil && instanceInfo["image_os_hash_value"] != nil && !fromCatalog(instanceInfo)
}

// fromCatalog is true for Glance and OCI registries, which tell Ironic the checksum at every deploy.
func fromCatalog(instanceInfo declared.Object) bool {
	return instanceInfo["image_properties"] != nil || instanceInfo["oci_image_manifest_url"] != nil
}
