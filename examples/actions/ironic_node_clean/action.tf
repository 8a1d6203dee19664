# terraform apply -invoke=action.ironic_node_clean.master
action "ironic_node_clean" "master" {
  config {
    node  = "master-0"
    steps = [{ interface = "deploy", step = "erase_devices_metadata" }]
  }
}
