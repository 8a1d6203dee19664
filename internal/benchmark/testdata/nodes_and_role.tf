resource "ironic_node" "m" {
  count          = 30
  name           = "m-${count.index}"
  driver         = "sim"
  resource_class = "rack"
  driver_info    = { sim_clean_wait = 3, sim_deploy_wait = 7 }
  ports          = [{ address = format("52:54:00:00:00:%02x", count.index) }]
}

resource "ironic_cluster_role" "all" {
  cluster = "bench"
  name    = "all"
  size    = length(ironic_node.m)
  baremetal = {
    candidate_nodes = ironic_node.m[*].id
    instance_info   = { image_source = "http://127.0.0.1/os.qcow2" }
  }
}
