# terraform apply -invoke=action.ironic_node_power.master
action "ironic_node_power" "master" {
  config {
    node   = "master-0"
    target = "rebooting"
  }
}
