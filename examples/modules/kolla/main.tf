locals {
  # kolla's service groups are children of these five, so each must exist, if only empty.
  role_names = setunion(["control", "network", "compute", "monitoring", "storage"], keys(var.roles))
  groups     = { for role in local.role_names : role => try(coalesce(var.roles[role].groups), [role]) }

  named_like_groups = setintersection(keys(module.list.machines), flatten([["all", "ungrouped", "degraded"], tolist(local.role_names), [for groups in local.groups : tolist(groups)]]))

  # A dead machine keeps its node, and leaves its role.
  members = {
    for role in local.role_names : role => {
      for name, machine in module.list.machines : name => machine if machine.role == role && !contains(var.dead, name)
    }
  }

  # The first value that is set holds: the machine's own, the list's, and then the role's.
  hardware = {
    for name, machine in module.list.machines : name => {
      inspect = coalesce(try(var.machine_settings[name].inspect, null), var.inspect)
      raid    = try(coalesce(try(var.machine_settings[name].raid, null), try(var.roles[machine.role].raid, null)), null)
      root_device = try(coalesce(
        try(var.machine_settings[name].root_device, null),
        can(module.list.nodes[name].properties.root_device) ? null : try(var.roles[machine.role].root_device, null),
      ), null)
    }
  }

  properties = {
    for name, node in module.list.nodes : name => merge(
      node.properties,
      { for key, hint in { root_device = local.hardware[name].root_device } : key => hint if hint != null },
    )
  }

  # Inspection reboots a machine, and building RAID erases it. Neither may come before an adoption.
  inspects = { for name, hardware in local.hardware : name => hardware.inspect && !contains(var.adopt, name) }
  raid     = { for name, hardware in local.hardware : name => hardware.raid if hardware.raid != null && !contains(var.adopt, name) }
}

module "list" {
  source = "./machine-list"
  text   = file(var.machines_file)
  format = coalesce(var.machines_format, endswith(lower(var.machines_file), ".csv") ? "csv" : "yaml")
  roles  = local.role_names
}

# An imported node has target_state = "available", which would erase a machine that Ironic does not have as deployed.
data "ironic_node" "imported" {
  for_each = var.adopt_imported
  name     = each.key

  lifecycle {
    postcondition {
      condition     = self.provision_state == "active"
      error_message = "${each.key} is in adopt_imported, but Ironic has it in \"${self.provision_state}\", not in \"active\". ${contains(["enroll", "manageable", "available"], self.provision_state) ? "If the machine runs a system that must stay, move its name to adopt." : "Bring the node back to \"active\" first. Do not move its name to adopt, which erases a node in a failed state."} If its role has adopted it already, take its name out of adopt_imported."
    }
  }
}

resource "ironic_node" "machine" {
  for_each     = module.list.machines
  name         = each.key
  driver       = each.value.driver
  driver_info  = merge(var.driver_info, module.list.nodes[each.key].driver_info)
  ports        = module.list.nodes[each.key].ports
  properties   = one([for properties in [local.properties[each.key]] : properties if length(properties) > 0])
  max_attempts = var.max_attempts

  inspect           = local.inspects[each.key] ? true : null
  inspect_interface = local.hardware[each.key].inspect ? var.inspect_interface : null
  raid              = try(local.raid[each.key], null)
  raid_interface    = local.hardware[each.key].raid != null ? var.raid_interface : null

  # The default target, "available", would erase the machine.
  target_state = contains(var.adopt, each.key) ? "manageable" : null

  # A role abandons a node that is in maintenance, and sends nothing to its BMC.
  maintenance = contains(var.dead, each.key) ? true : null

  # Each value is sensitive, and not the map: Terraform plans an update for a node whose marks differ from those in its state.
  driver_secrets = { for key in nonsensitive(keys(module.list.driver_secrets[each.key])) : key => module.list.driver_secrets[each.key][key] }

  # A dead BMC then counts against its role's budget, and holds up no other machine.
  on_failure = "warn"

  depends_on = [data.ironic_node.imported]

  lifecycle {
    # Terraform then lets the role undeploy a machine that has left the list, before it deletes the node.
    create_before_destroy = true
  }
}

resource "ironic_cluster_role" "role" {
  for_each = local.role_names
  cluster  = var.cluster_name
  name     = each.key
  groups   = local.groups[each.key]
  vars     = try(var.roles[each.key].vars, null)

  instances = {
    for name, machine in local.members[each.key] : name => {
      node         = ironic_node.machine[name].name
      address      = machine.address
      vars         = machine.vars
      network_data = lookup(local.network_data, name, null)
      adopt        = contains(var.adopt, name) || contains(var.adopt_imported, name) ? true : null
    }
  }

  baremetal = {
    instance_info = var.instance_info
    user_data     = var.user_data
    max_attempts  = var.max_attempts
    on_change     = try(var.roles[each.key].on_change, "ignore")

    on_undeploy_failure = anytrue([for name in var.dead : try(module.list.machines[name].role, null) == each.key]) ? "abandon" : null
  }

  ssh   = var.wait_for_ssh == null ? null : { user = var.wait_for_ssh.user, port = var.wait_for_ssh.port, jump_host = var.wait_for_ssh.jump_host }
  check = try(var.wait_for_ssh.check, null)

  before_join    = try(local.kolla_scripts[each.key].install, null)
  setup          = try(local.kolla_scripts[each.key].update, null)
  run_on         = contains(local.kolla_roles, each.key) ? { before_join = "local", setup = "local" } : null
  environment_wo = try({ KOLLA_FLEET_INVENTORY = local.kolla_inventory[each.key] }, null)

  timeouts = contains(local.kolla_roles, each.key) ? local.kolla_timeouts : var.timeouts

  serial              = try(var.roles[each.key].serial, null)
  skip                = try(var.roles[each.key].skip, null)
  max_fail_percentage = try(coalesce(var.roles[each.key].max_fail_percentage), var.max_fail_percentage)

  lifecycle {
    precondition {
      condition     = length(local.network_problems[each.key]) == 0
      error_message = "The network of the role ${each.key} cannot be configured:\n\n${join("\n", local.network_problems[each.key])}"
    }
  }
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
