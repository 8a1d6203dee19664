# terraform apply -invoke=action.ironic_node_unrescue.master
action "ironic_node_unrescue" "master" {
  config {
    node = "master-0"
  }
}
