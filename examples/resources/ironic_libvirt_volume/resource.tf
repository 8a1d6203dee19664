resource "ironic_libvirt_volume" "base" {
  name   = "base.qcow2"
  pool   = "lab"
  source = "images/debian.qcow2"
}

resource "ironic_libvirt_volume" "root" {
  name           = "root.qcow2"
  pool           = "lab"
  base_volume_id = ironic_libvirt_volume.base.id
  size_gib       = 20
}

resource "ironic_libvirt_volume" "data" {
  name     = "data.qcow2"
  pool     = "lab"
  size_gib = 100

  deletion_protection = true
}
