locals {
  bootstrap_name  = "${var.cluster_name}-bootstrap"
  bootstrap_count = var.bootstrap_enabled ? 1 : 0
}

resource "ironic_libvirt_pool" "bootstrap" {
  count = local.bootstrap_count
  name  = local.bootstrap_name
  path  = coalesce(var.bootstrap_pool_path, "/var/lib/libvirt/${local.bootstrap_name}")
}

resource "ironic_libvirt_volume" "base" {
  count           = local.bootstrap_count
  name            = "base.qcow2"
  pool            = ironic_libvirt_pool.bootstrap[0].name
  source          = var.bootstrap_image
  source_checksum = var.bootstrap_image_checksum
}

resource "ironic_libvirt_volume" "bootstrap" {
  count          = local.bootstrap_count
  name           = "bootstrap.qcow2"
  pool           = ironic_libvirt_pool.bootstrap[0].name
  base_volume_id = ironic_libvirt_volume.base[0].id
  size_gib       = var.bootstrap_vm.disk_gib
}

resource "ironic_libvirt_domain" "bootstrap" {
  count              = local.bootstrap_count
  name               = local.bootstrap_name
  type               = var.bootstrap_vm.type
  vcpu               = var.bootstrap_vm.vcpu
  memory_mib         = var.bootstrap_vm.memory_mib
  disks              = [{ volume_id = ironic_libvirt_volume.bootstrap[0].id }]
  network_interfaces = var.bootstrap_network_interfaces
  ignition           = var.bootstrap_ignition
}

# Terraform would destroy the VM before it ran a wait in the same apply. So the wait runs in an earlier apply, and this resource records its success.
# A destroy-time provisioner would also keep a failed install from being destroyed.
resource "terraform_data" "bootstrap_complete" {
  count = var.bootstrap_wait_command == null ? 0 : 1
  input = var.bootstrap_enabled

  provisioner "local-exec" {
    # Terraform appends the command to the interpreter's arguments, so no shell reads either.
    interpreter = slice(var.bootstrap_wait_command, 0, length(var.bootstrap_wait_command) - 1)
    command     = reverse(var.bootstrap_wait_command)[0]
  }

  depends_on = [ironic_deployment.master, ironic_deployment.worker]

  lifecycle {
    # A wait that has succeeded keeps its input, true. One that is new, or that has failed, takes today's.
    ignore_changes = [input]

    postcondition {
      condition     = self.input
      error_message = "bootstrap_wait_command has not succeeded, so the bootstrap VM stays. Apply with bootstrap_enabled = true first, which runs the command. If the VM is gone already, or should go with no wait, remove bootstrap_wait_command."
    }
  }
}
