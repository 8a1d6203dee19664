terraform {
  required_providers {
    ironic = { source = "terraformproviderironic/ironic" }
  }
}

provider "ironic" {
  url = "https://ironic.example.org:6385"
}

variable "bmc_password" {
  sensitive = true
}

resource "ironic_node" "first" {
  name           = "first"
  driver         = "ipmi"
  driver_info    = { ipmi_address = "192.0.2.10", ipmi_username = "admin" }
  driver_secrets = { ipmi_password = var.bmc_password }
  ports          = [{ address = "52:54:00:aa:00:01" }] # the card that boots from the network
}

resource "ironic_deployment" "first" {
  node_uuid = ironic_node.first.id
  user_data = "#cloud-config\nhostname: first\n"
  instance_info = {
    image_source   = "http://images.example.org/os.qcow2"
    image_checksum = "http://images.example.org/SHA256SUMS"
  }
}
