data "ironic_drivers" "all" {}

output "has_redfish" {
  value = contains(data.ironic_drivers.all.names, "redfish")
}

output "boot_interfaces" {
  value = { for driver in data.ironic_drivers.all.drivers : driver.name => driver.enabled_interfaces["boot"] }
}
