locals {
  bootstrap_name  = "${var.cluster_name}-bootstrap"
  bootstrap_count = var.bootstrap_enabled ? 1 : 0
}

resource "ironic_libvirt_pool" "bootstrap" {
  count = local.bootstrap_count
  name  = local.bootstrap_name
  path  = coalesce(var.bootstrap_pool_path, "/var/lib/libvirt/${local.bootstrap_name}")
}

resource "ironic_libvirt_volume" "base" {
  count           = local.bootstrap_count
  name            = "base.qcow2"
  pool            = ironic_libvirt_pool.bootstrap[0].name
  source          = var.bootstrap_image
  source_checksum = var.bootstrap_image_checksum
}

resource "ironic_libvirt_volume" "bootstrap" {
  count          = local.bootstrap_count
  name           = "bootstrap.qcow2"
  pool           = ironic_libvirt_pool.bootstrap[0].name
  base_volume_id = ironic_libvirt_volume.base[0].id
  size_gib       = var.bootstrap_vm.disk_gib
}

resource "ironic_libvirt_domain" "bootstrap" {
  count              = local.bootstrap_count
  name               = local.bootstrap_name
  type               = var.bootstrap_vm.type
  vcpu               = var.bootstrap_vm.vcpu
  memory_mib         = var.bootstrap_vm.memory_mib
  disks              = [{ volume_id = ironic_libvirt_volume.bootstrap[0].id }]
  network_interfaces = var.bootstrap_network_interfaces
  ignition           = var.bootstrap_ignition
}
