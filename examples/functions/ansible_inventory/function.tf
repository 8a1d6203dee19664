resource "ironic_cluster_role" "controller" {
  cluster = "demo"
  name    = "controller"
  domain  = "lab.test"
  groups  = ["control", "network"]
  instances = {
    controller-01 = { address = "192.0.2.21", vars = { os = "ubuntu" } }
  }
}

# terraform output -raw inventory > inventory.yaml
output "inventory" {
  value = provider::ironic::ansible_inventory([ironic_cluster_role.controller])
}
