variable "rescue_password" {
  type      = string
  sensitive = true
}

# terraform apply -invoke=action.ironic_node_rescue.master
action "ironic_node_rescue" "master" {
  config {
    node     = "master-0"
    password = var.rescue_password
  }
}
