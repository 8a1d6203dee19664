data "ironic_node" "master" {
  name = "master-0"
}

resource "ironic_portgroup" "bond" {
  node_uuid  = data.ironic_node.master.id
  name       = "master-0-bond0"
  mode       = "802.3ad"
  properties = { miimon = 100 }
}

resource "ironic_port" "bonded" {
  for_each       = toset(["52:54:00:aa:00:03", "52:54:00:aa:00:04"])
  node_uuid      = data.ironic_node.master.id
  address        = each.key
  portgroup_uuid = ironic_portgroup.bond.id
}
