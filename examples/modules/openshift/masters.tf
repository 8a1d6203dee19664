resource "ironic_node" "master" {
  for_each         = var.masters
  name             = each.key
  driver           = each.value.driver
  boot_interface   = each.value.boot_interface
  deploy_interface = each.value.deploy_interface
  driver_info      = each.value.driver_info
  driver_secrets   = lookup(var.master_driver_secrets, each.key, null)
  properties       = each.value.root_device == null ? null : { root_device = each.value.root_device }
  ports            = [{ address = each.value.mac, pxe_enabled = true }]
  inspect          = each.value.inspect
  max_attempts     = var.max_attempts

  # Ironic may run in that VM. Only the order depends on it, so it can go without a change here.
  depends_on = [ironic_libvirt_domain.bootstrap]
}

resource "ironic_deployment" "master" {
  for_each      = var.masters
  node_uuid     = ironic_node.master[each.key].id
  instance_info = var.master_instance_info
  deploy_steps  = var.master_deploy_steps
  user_data     = local.ignition[each.key]
  metadata      = local.metadata[each.key]
  network_data  = each.value.network_data
  max_attempts  = var.max_attempts

  lifecycle {
    # The cluster updates its own machines. A change here would reinstall all masters at once, and etcd with them.
    ignore_changes = [instance_info, deploy_steps, user_data, metadata, network_data]
  }
}
