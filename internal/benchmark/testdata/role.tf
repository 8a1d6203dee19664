variable "size" {}

resource "ironic_cluster_role" "all" {
  cluster = "bench"
  name    = "all"
  size    = var.size
  baremetal = {
    resource_class = "rack"
    instance_info  = { image_source = "http://127.0.0.1/os.qcow2" }
  }
}
