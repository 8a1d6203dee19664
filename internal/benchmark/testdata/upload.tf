variable "image" {}

resource "ironic_libvirt_volume" "image" {
  name   = "image"
  pool   = "bench"
  source = var.image
}
