locals {
  role_names = ["etcd", "controller", "compute", "service"]

  role_volumes = { for name, role in var.roles : name => ironic_libvirt_volume.image[role.image].name if role.image != null }

  # A role with settings for single members lists them all, under the names that size would give them.
  instances = {
    for name, role in var.roles : name => {
      for member in formatlist("%s-%02d", name, range(1, role.size + 1)) : member => {
        uri             = try(var.hypervisors[role.members[member].hypervisor].uri, null)
        address         = try(role.members[member].address, null)
        extra_addresses = try(role.members[member].extra_addresses, null)
      }
    } if length(role.members) > 0
  }

  network_interfaces = var.bridge == null && length(var.extra_bridges) == 0 ? null : concat(
    [{
      network     = ironic_libvirt_network.cluster.name
      bridge      = null
      cidr        = var.bridge == null ? null : var.cidr
      gateway     = try(var.bridge.gateway, null)
      nameservers = try(var.bridge.nameservers, null)
    }],
    [for bridge in var.extra_bridges : { network = null, bridge = bridge.name, cidr = bridge.cidr, gateway = null, nameservers = null }],
  )
}

# A role that is left out still exists, so that the inventory always has its group.
resource "ironic_cluster_role" "role" {
  for_each  = toset(local.role_names)
  cluster   = var.cluster_name
  name      = each.key
  domain    = var.domain
  groups    = ["all_nodes"]
  size      = contains(keys(local.instances), each.key) ? null : try(var.roles[each.key].size, 0)
  instances = lookup(local.instances, each.key, null)
  vars      = var.ssh_user == null ? try(var.roles[each.key].vars, null) : merge({ ansible_user = var.ssh_user }, try(var.roles[each.key].vars, null))
  ssh       = var.ssh_user == null ? null : { user = var.ssh_user }

  libvirt = {
    pool                = ironic_libvirt_pool.cluster.name
    base_volume         = lookup(local.role_volumes, each.key, ironic_libvirt_volume.base.name)
    network             = local.network_interfaces == null ? ironic_libvirt_network.cluster.name : null
    network_interfaces  = local.network_interfaces
    qemu_agent          = var.cidr == null ? true : null
    type                = var.guest_type
    ssh_authorized_keys = var.ssh_authorized_keys
    vcpu                = try(var.roles[each.key].vcpu, null)
    memory_mib          = try(var.roles[each.key].memory_mib, null)
    disk_gib            = try(var.roles[each.key].disk_gib, null)
    user_data           = try(var.roles[each.key].user_data, null)
  }

  setup           = try(var.roles[each.key].setup, null)
  check           = try(var.roles[each.key].check, null)
  drain           = try(var.roles[each.key].drain, null)
  teardown        = try(var.roles[each.key].teardown, null)
  evict           = try(var.roles[each.key].evict, null)
  member_triggers = try(var.roles[each.key].member_triggers, null)

  # The for turns a null list into a plain null, as in a state from before serial. Terraform would plan an update from one to the other.
  serial              = try([for batch in var.roles[each.key].serial : batch], null)
  limit               = try(var.roles[each.key].limit, null)
  skip                = try(var.roles[each.key].skip, null)
  max_fail_percentage = try(var.roles[each.key].max_fail_percentage, null)
  # With a quorum, a role of one or two could never change.
  quorum = try(coalesce(var.roles[each.key].quorum, each.key == "etcd" && var.roles[each.key].size >= 3), false)

  depends_on = [ironic_libvirt_volume.other, ironic_libvirt_network.other]
}
