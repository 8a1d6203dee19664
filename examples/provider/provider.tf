terraform {
  required_providers {
    ironic = { source = "terraformproviderironic/ironic" }
  }
}

variable "ironic_password" {
  type      = string
  sensitive = true
}

provider "ironic" {
  url             = "https://ironic.example.org:6385"
  ironic_username = "admin"
  ironic_password = var.ironic_password
  timeout         = 900
  owner_id        = "prod"
}
