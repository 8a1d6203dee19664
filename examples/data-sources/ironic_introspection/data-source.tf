variable "node_uuid" {
  type = string
}

data "ironic_introspection" "master" {
  uuid = var.node_uuid
}

output "addresses" {
  value = compact(data.ironic_introspection.master.interfaces[*].ip)
}
