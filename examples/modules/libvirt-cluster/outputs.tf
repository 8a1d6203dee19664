output "inventory" {
  description = "Ansible's YAML inventory: the group <role>_nodes for each role, all within all_nodes."
  value       = provider::ironic::ansible_inventory(values(ironic_cluster_role.role))
}

output "members" {
  description = "Each role's members by name, with fqdn, address, image, status and last_error."
  value       = { for name, role in ironic_cluster_role.role : name => role.members }
}

output "degraded_members" {
  description = "The names of all failed and unreachable members."
  value       = flatten([for role in ironic_cluster_role.role : role.degraded_members])
}

output "network" {
  description = "The network's name, and its gateway. On the NAT network the gateway is the hypervisor, which is also the DNS server."
  value       = { name = ironic_libvirt_network.cluster.name, gateway = var.bridge == null ? ironic_libvirt_network.cluster.gateway : var.bridge.gateway }
}
