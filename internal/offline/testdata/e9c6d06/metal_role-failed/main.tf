resource "ironic_cluster_role" "r" {
  cluster = "m16"
  name    = "web"
  size    = 2
  serial  = 1
  baremetal = {
    resource_class = "m16"
    instance_info  = { image_source = "http://127.0.0.1/one.qcow2", image_checksum = "sum-one" }
    max_attempts   = 1
    user_data      = "#cloud-config\n"
  }
}
