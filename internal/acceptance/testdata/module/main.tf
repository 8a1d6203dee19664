terraform {
  required_providers {
    ironic = { source = "terraformproviderironic/ironic" }
  }
}

variable "name" {
  type = string
}

resource "ironic_node" "n" {
  name   = var.name
  driver = "sim"
}
