output "inventory" {
  description = "Ansible's YAML inventory, with kolla's five host groups. Machines that failed are also in the group degraded."
  value       = provider::ironic::ansible_inventory(values(ironic_cluster_role.role))
}

output "members" {
  description = "Each role's members by name, with address, machine_id, status and last_error."
  value       = { for name, role in ironic_cluster_role.role : name => role.members }
}

output "degraded_members" {
  description = "The names of all machines that failed."
  value       = flatten([for role in ironic_cluster_role.role : role.degraded_members])
}

output "nova_compute" {
  description = "The hosts that are registered, and those that are missing. Null without the wait."
  value       = one([for wait in ironic_service_registration.nova_compute : { registered = wait.registered, missing = wait.missing }])
}
