# terraform apply -invoke=action.ironic_node_rebuild.master
action "ironic_node_rebuild" "master" {
  config {
    node = "master-0"
  }
}
