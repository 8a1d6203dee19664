resource "ironic_libvirt_pool" "p" {
  name = "m5"
  path = "/srv/lab/pool"
}

resource "ironic_libvirt_volume" "base" {
  name     = "base"
  pool     = ironic_libvirt_pool.p.name
  size_gib = 1
}

resource "ironic_libvirt_volume" "disk" {
  name           = "disk"
  pool           = ironic_libvirt_pool.p.name
  base_volume_id = ironic_libvirt_volume.base.id
}

resource "ironic_libvirt_network" "n" {
  name = "m5"
  cidr = "192.0.2.0/24"
}

resource "ironic_libvirt_domain" "d" {
  name               = "m5"
  type               = "qemu"
  memory_mib         = 192
  network_interfaces = [{ address = "192.0.2.10", network = ironic_libvirt_network.n.name }]
  kernel             = "/missing"
  shutdown_timeout   = 0
  disks              = [{ volume_id = ironic_libvirt_volume.disk.id }]
  cloud_init         = { user_data = "#cloud-config\n" }
}
