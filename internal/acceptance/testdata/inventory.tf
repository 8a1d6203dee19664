variable "dead_port" {}

# As kubeinit has them.
resource "ironic_cluster_role" "kubeinit" {
  for_each = { controller = 2, compute = 0 }
  cluster  = "okd"
  name     = each.key
  domain   = "kubeinit.local"
  size     = each.value
  groups   = ["all_nodes"]
  vars     = { os = "coreos" }
}

# As kolla has them: one host in several groups, and here in two roles.
resource "ironic_cluster_role" "infra" {
  cluster     = "kolla"
  name        = "infra"
  groups      = ["control", "network", "monitoring", "storage"]
  environment = { TOKEN = "sensitive, which the inventory must not become" }
  instances = {
    aio = { address = "192.0.2.5", port = 2222, vars = { mode = "0644", switch = "no", awkward = "it's \"$(id)\": {{ 6 * 7 }}\n- é # too" } }
  }
}

resource "ironic_cluster_role" "hypervisor" {
  cluster   = "kolla"
  name      = "hyper-visor"
  groups    = ["compute", "storage"]
  instances = { aio = { vars = { rack = "r1" } } }
}

resource "ironic_cluster_role" "broken" {
  cluster             = "kolla"
  name                = "broken"
  instances           = { down = { address = "127.0.0.1", port = var.dead_port } }
  check               = "true"
  max_fail_percentage = 100
  timeouts            = { script = "1s" }
}

output "inventory" {
  value = provider::ironic::ansible_inventory(concat(
    values(ironic_cluster_role.kubeinit), [ironic_cluster_role.infra, ironic_cluster_role.hypervisor, ironic_cluster_role.broken]
  ))
}
