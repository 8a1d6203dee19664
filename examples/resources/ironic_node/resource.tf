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
  traits         = ["CUSTOM_NVME"]
  ports          = [{ address = "52:54:00:aa:00:01", pxe_enabled = true }]
  raid           = { logical_disks = [{ raid_level = "1", size_gb = "MAX", is_root_volume = true }] }
  bios_settings  = { LogicalProc = "Enabled" }
  inspect        = true
  timeouts       = { create = "2h" }
}

# Without RAID, pin the root disk by its serial number or WWN, so that a reinstall never takes a data disk.
resource "ironic_node" "storage" {
  name           = "storage-0"
  driver         = "ipmi"
  driver_info    = { ipmi_address = "192.0.2.20", ipmi_username = "admin" }
  driver_secrets = { ipmi_password = var.bmc_password }
  properties     = { root_device = { serial = "S4EWNX0N801234" } }
  ports          = [{ address = "52:54:00:aa:00:02" }]
}
