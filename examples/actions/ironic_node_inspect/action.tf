# terraform apply -invoke=action.ironic_node_inspect.master
action "ironic_node_inspect" "master" {
  config {
    node = "master-0"
  }
}
