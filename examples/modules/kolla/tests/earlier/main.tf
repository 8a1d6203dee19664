# A frozen copy of an earlier main.tf. TestKollaKeepsAnEarlierState writes a state with it, so do not update it.
locals {
  # kolla's service groups are children of these five, so each must exist, if only empty.
  role_names = setunion(["control", "network", "compute", "monitoring", "storage"], keys(var.roles))
}

module "list" {
  source = "./machine-list"
  text   = file(var.machines_file)
  format = coalesce(var.machines_format, endswith(lower(var.machines_file), ".csv") ? "csv" : "yaml")
  roles  = local.role_names
}

resource "ironic_node" "machine" {
  for_each     = module.list.machines
  name         = each.key
  driver       = each.value.driver
  driver_info  = merge(var.driver_info, module.list.nodes[each.key].driver_info)
  ports        = module.list.nodes[each.key].ports
  properties   = one([for properties in [module.list.nodes[each.key].properties] : properties if length(properties) > 0])
  max_attempts = var.max_attempts

  # Each value is sensitive, and not the map: Terraform plans an update for a node whose marks differ from those in its state.
  driver_secrets = { for key in nonsensitive(keys(module.list.driver_secrets[each.key])) : key => module.list.driver_secrets[each.key][key] }

  # A dead BMC then counts against its role's budget, and holds up no other machine.
  on_failure = "warn"

  lifecycle {
    # Terraform then lets the role undeploy a machine that has left the list, before it deletes the node.
    create_before_destroy = true
  }
}

resource "ironic_cluster_role" "role" {
  for_each = local.role_names
  cluster  = var.cluster_name
  name     = each.key
  groups   = try(coalesce(var.roles[each.key].groups), [each.key])
  vars     = try(var.roles[each.key].vars, null)

  instances = {
    for name, machine in module.list.machines : name => { node = ironic_node.machine[name].name, address = machine.address, vars = machine.vars }
    if machine.role == each.key
  }

  baremetal = {
    instance_info = var.instance_info
    user_data     = var.user_data
    max_attempts  = var.max_attempts
    on_change     = try(var.roles[each.key].on_change, "ignore")
  }

  serial              = try(var.roles[each.key].serial, null)
  skip                = try(var.roles[each.key].skip, null)
  max_fail_percentage = try(coalesce(var.roles[each.key].max_fail_percentage), var.max_fail_percentage)
}

resource "ironic_service_registration" "nova_compute" {
  count    = var.wait_for_nova_compute == null ? 0 : 1
  registry = "nova"
  until    = var.wait_for_nova_compute.until
  timeouts = { create = var.wait_for_nova_compute.timeout, update = var.wait_for_nova_compute.timeout }

  # A machine that failed has been counted by its role.
  hosts = setunion(
    flatten([for role in ironic_cluster_role.role : role.ready_members if contains(role.groups, "compute")]),
    var.wait_for_nova_compute.extra_hosts,
  )

  max_fail_percentage = try(coalesce(var.wait_for_nova_compute.max_fail_percentage), var.max_fail_percentage)
}
