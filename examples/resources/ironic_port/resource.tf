data "ironic_node" "master" {
  name = "master-0"
}

resource "ironic_port" "storage" {
  node_uuid             = data.ironic_node.master.id
  address               = "52:54:00:aa:00:02"
  pxe_enabled           = false
  physical_network      = "storage"
  local_link_connection = { switch_id = "0a:1b:2c:3d:4e:5f", port_id = "Gi0/2" }
}
