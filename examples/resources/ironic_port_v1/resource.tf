data "ironic_node" "master" {
  name = "master-0"
}

resource "ironic_port_v1" "master" {
  node_uuid   = data.ironic_node.master.id
  address     = "52:54:00:aa:00:01"
  pxe_enabled = true
}
