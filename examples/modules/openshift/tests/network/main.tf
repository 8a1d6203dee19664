terraform {
  required_providers {
    ironic = { source = "terraformproviderironic/ironic" }
  }
}

resource "ironic_libvirt_network" "machines" {
  name = "okd"
  cidr = "192.0.2.0/24"
}
