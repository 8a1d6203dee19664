resource "ironic_libvirt_pool" "lab" {
  name = "lab"
  path = "/var/lib/libvirt/lab"
}
