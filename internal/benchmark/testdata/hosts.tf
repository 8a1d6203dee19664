variable "size" {
  type = number
}

# A role with no scripts reaches none of its hosts.
resource "ironic_cluster_role" "all" {
  cluster = "bench"
  name    = "all"
  size    = var.size
}
