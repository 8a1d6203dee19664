data "ironic_node" "master" {
  name = "master-0"
}

output "macs" {
  value = data.ironic_node.master.ports[*].address
}
