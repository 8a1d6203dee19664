# terraform query -generate-config-out=fleet.tf
list "ironic_deployment" "compute" {
  provider = ironic
  limit    = 1000

  config {
    resource_class = "compute"
  }
}
