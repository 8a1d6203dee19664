data "ironic_nodes" "failed" {
  resource_class  = "compute"
  provision_state = "deploy failed"
}

output "failures" {
  value = { for node in data.ironic_nodes.failed.nodes : node.id => node.last_error }
}
