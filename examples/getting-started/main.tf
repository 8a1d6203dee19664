terraform {
  required_providers {
    ironic = { source = "terraformproviderironic/ironic" }
  }
}

# IRONIC_ENDPOINT says where Ironic is.
provider "ironic" {}

variable "image" {
  default = "one"
}

variable "broken" {
  default = false
}

resource "ironic_node" "first" {
  name   = "first"
  driver = "sim"
  ports  = [{ address = "52:54:00:ff:00:01" }]

  # Makes the simulated machine fail every deploy.
  extra = { sim_deploy_fail = var.broken ? -1 : 0 }
}

resource "ironic_deployment" "first" {
  node_uuid     = ironic_node.first.id
  instance_info = { image_source = "http://images.example.org/${var.image}.qcow2" }
  user_data     = "#cloud-config\nhostname: first\n"
}

output "state" {
  value = ironic_deployment.first.provision_state
}
