locals {
  # A conditional or coalesce() would need both values to have the same type.
  worker_instance_info = [var.worker_instance_info, var.master_instance_info][var.worker_instance_info == null ? 1 : 0]
  worker_deploy_steps  = [var.worker_deploy_steps, var.master_deploy_steps][var.worker_deploy_steps == null ? 1 : 0]
}

resource "ironic_node" "worker" {
  for_each         = var.workers
  name             = each.key
  driver           = each.value.driver
  boot_interface   = each.value.boot_interface
  deploy_interface = each.value.deploy_interface
  driver_info      = each.value.driver_info
  driver_secrets   = lookup(var.worker_driver_secrets, each.key, null)
  properties       = each.value.root_device == null ? null : { root_device = each.value.root_device }
  ports            = [{ address = each.value.mac, pxe_enabled = true }]
  inspect          = each.value.inspect
  max_attempts     = var.max_attempts

  # Ironic may run in that VM. Only the order depends on it, so it can go without a change here.
  depends_on = [ironic_libvirt_domain.bootstrap]
}

resource "ironic_deployment" "worker" {
  for_each      = var.workers
  node_uuid     = ironic_node.worker[each.key].id
  instance_info = local.worker_instance_info
  deploy_steps  = local.worker_deploy_steps
  user_data     = local.ignition[each.key]
  metadata      = local.metadata[each.key]
  network_data  = each.value.network_data
  max_attempts  = var.max_attempts

  lifecycle {
    # The cluster updates its own machines. A change here would reinstall all workers at once, with no drain.
    ignore_changes = [instance_info, deploy_steps, user_data, metadata, network_data]
  }
}
