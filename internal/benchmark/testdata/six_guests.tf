variable "image" {}
variable "key" {}

resource "ironic_libvirt_network" "bench" {
  name = "bench"
  mode = "isolated"
  cidr = "192.0.2.0/24"
}

resource "ironic_libvirt_volume" "base" {
  name   = "base.qcow2"
  pool   = "bench"
  source = var.image
}

resource "ironic_libvirt_volume" "disk" {
  count          = 6
  name           = "guest${count.index + 1}.qcow2"
  pool           = "bench"
  base_volume_id = ironic_libvirt_volume.base.id
}

resource "ironic_libvirt_domain" "guest" {
  count              = 6
  name               = "guest${count.index + 1}"
  type               = "qemu"
  memory_mib         = 192
  disks              = [{ volume_id = ironic_libvirt_volume.disk[count.index].id }]
  network_interfaces = [{ network = ironic_libvirt_network.bench.name, address = "192.0.2.1${count.index + 1}", wait_for_lease = true }]
  cloud_init         = { user_data = "#cloud-config\nssh_authorized_keys: [${var.key}]\n" }
}
