# Every hypervisor has a pool, a network and the images under the same names, because a role has one name for each.
locals {
  pool_path = coalesce(var.pool_path, "/var/lib/libvirt/${var.cluster_name}")

  volumes = merge(
    { for name, image in var.images : "base-${name}.qcow2" => image },
    { "base.qcow2" = { source = var.image, checksum = var.image_checksum } },
  )
  volume_names = [for name in keys(local.volumes) : name if name != "base.qcow2" || local.has_image]

  # An image's URL may be sensitive, and for_each refuses whatever derives from a sensitive value.
  has_image = nonsensitive(sensitive(var.image != null))
}

# The hypervisor of the provider's libvirt_uri.

resource "ironic_libvirt_pool" "cluster" {
  name = var.cluster_name
  path = local.pool_path
}

# Without image, this volume is blank and no member uses it. A count would change its address in existing states.
resource "ironic_libvirt_volume" "base" {
  name            = "base.qcow2"
  pool            = ironic_libvirt_pool.cluster.name
  source          = var.image
  source_checksum = var.image_checksum
  size_gib        = local.has_image ? null : 0.001
}

resource "ironic_libvirt_volume" "image" {
  for_each        = var.images
  name            = "base-${each.key}.qcow2"
  pool            = ironic_libvirt_pool.cluster.name
  source          = each.value.source
  source_checksum = each.value.checksum
}

resource "ironic_libvirt_network" "cluster" {
  name   = var.cluster_name
  mode   = var.bridge == null ? null : "bridge"
  bridge = try(var.bridge.name, null)
  cidr   = var.bridge == null ? var.cidr : null
  domain = var.bridge == null ? "${var.cluster_name}.${var.domain}" : null
}

# The other hypervisors.

resource "ironic_libvirt_pool" "other" {
  for_each = var.hypervisors
  uri      = each.value.uri
  name     = var.cluster_name
  path     = coalesce(each.value.pool_path, local.pool_path)
}

resource "ironic_libvirt_volume" "other" {
  for_each = merge([
    for hypervisor in keys(var.hypervisors) : { for name in local.volume_names : "${hypervisor}/${name}" => { hypervisor = hypervisor, name = name } }
  ]...)
  uri             = var.hypervisors[each.value.hypervisor].uri
  name            = each.value.name
  pool            = ironic_libvirt_pool.other[each.value.hypervisor].name
  source          = local.volumes[each.value.name].source
  source_checksum = local.volumes[each.value.name].checksum
}

resource "ironic_libvirt_network" "other" {
  for_each = var.hypervisors
  uri      = each.value.uri
  name     = var.cluster_name
  mode     = "bridge"
  bridge   = coalesce(each.value.bridge, var.bridge.name)
}
