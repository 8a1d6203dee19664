# Each case has work that never ends by itself.
variable "case" {}
variable "pool" { default = "" }
variable "image" { default = "" }
variable "port" { default = 22 }

provider "ironic" {
  ssh = var.case == "hosts" ? { user = "root", private_key = file("key"), known_hosts_file = "known_hosts" } : null
}

locals {
  image = { image_source = "http://127.0.0.1/os.qcow2", image_checksum = "sum" }
}

resource "ironic_node" "n" {
  count       = contains(["nodes", "deployments", "role", "role-ending"], var.case) ? 10 : 0
  name        = "n${count.index}"
  driver      = "sim"
  driver_info = { sim_clean_wait = var.case == "nodes" ? -1 : 0, sim_deploy_wait = var.case == "role-ending" ? 0 : -1 }
}

resource "ironic_deployment" "d" {
  count         = var.case == "deployments" ? 10 : 0
  node_uuid     = ironic_node.n[count.index].id
  instance_info = local.image
}

resource "ironic_cluster_role" "metal" {
  count     = startswith(var.case, "role") ? 1 : 0
  cluster   = "bench"
  name      = "metal"
  size      = 10
  baremetal = { candidate_nodes = ironic_node.n[*].id, instance_info = local.image }
}

resource "ironic_cluster_role" "hosts" {
  count     = var.case == "hosts" ? 1 : 0
  cluster   = "bench"
  name      = "hosts"
  instances = { for name in ["a", "b", "c"] : name => { address = "127.0.0.1", port = var.port } }
  setup     = "touch ${abspath(path.root)}/begun; sleep 600"
}

resource "ironic_libvirt_pool" "p" {
  count = var.case == "upload" ? 1 : 0
  name  = "p"
  path  = var.pool
}

resource "ironic_libvirt_volume" "v" {
  count  = var.case == "upload" ? 1 : 0
  name   = "v"
  pool   = ironic_libvirt_pool.p[0].name
  source = var.image
}

resource "ironic_libvirt_network" "n" {
  count = var.case == "domain" ? 1 : 0
  name  = "n"
  mode  = "isolated"
  cidr  = "192.0.2.0/24"
}

resource "ironic_libvirt_domain" "d" {
  count              = var.case == "domain" ? 1 : 0
  name               = "d"
  type               = "qemu"
  memory_mib         = 32
  network_interfaces = [{ network = ironic_libvirt_network.n[0].name, wait_for_lease = true }]
}
