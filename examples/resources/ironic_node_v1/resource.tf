variable "bmc_password" {
  type      = string
  sensitive = true
}

resource "ironic_node_v1" "master" {
  name        = "master-0"
  driver      = "ipmi"
  driver_info = { ipmi_address = "192.0.2.10", ipmi_username = "admin", ipmi_password = var.bmc_password }
  root_device = { wwn = "0x5000c500a1b2c3d4" }
  ports       = [{ address = "52:54:00:aa:00:01", pxe_enabled = "true" }]
  inspect     = true
  available   = true
}
