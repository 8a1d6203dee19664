resource "ironic_libvirt_pool" "p" {
  name = "m1"
  path = "/srv/lab/pool"
}

resource "ironic_libvirt_volume" "disk" {
  name            = "disk"
  pool            = ironic_libvirt_pool.p.name
  source          = "http://127.0.0.1:34793/os.img"
  source_checksum = "968ca62d4f653fd95b8779d1d85fcfcb879ab52900c193a8fcec3f9554bec537"
}
