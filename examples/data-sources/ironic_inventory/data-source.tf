data "ironic_inventory" "master" {
  node = "master-0" # or the id of an ironic_node with inspect = true, to read it after the inspection
}

output "addresses" {
  value = compact(data.ironic_inventory.master.interfaces[*].ipv4_address)
}

output "ssd_serials" {
  value = [for disk in data.ironic_inventory.master.disks : disk.serial if disk.rotational == false]
}

# Whatever has no attribute of its own is in `inventory` or `plugin_data`.
output "cpu_flags" {
  value = try(data.ironic_inventory.master.inventory.cpu.flags, [])
}
