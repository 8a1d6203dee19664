variable "bmc_password" {
  type      = string
  sensitive = true
}

resource "ironic_node" "master" {
  name           = "master-0"
  driver         = "ipmi"
  resource_class = "control"
  driver_info    = { ipmi_address = "192.0.2.10", ipmi_username = "admin" }
  driver_secrets = { ipmi_password = var.bmc_password }
  properties     = { root_device = { name = "/dev/sda" } }
  traits         = ["CUSTOM_NVME"]
  ports          = [{ address = "52:54:00:aa:00:01", pxe_enabled = true }]
  raid           = { logical_disks = [{ raid_level = "1", size_gb = "MAX" }] }
  bios_settings  = { LogicalProc = "Enabled" }
  inspect        = true
  timeouts       = { create = "2h" }
}
