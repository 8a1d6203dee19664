output "masters" {
  description = "Each master's node UUID, instance UUID and provision state, by name."
  value = {
    for name, deployment in ironic_deployment.master : name => {
      node_uuid       = deployment.node_uuid
      instance_uuid   = deployment.instance_uuid
      provision_state = deployment.provision_state
    }
  }
}

output "workers" {
  description = "Each worker's node UUID, instance UUID and provision state, by name."
  value = {
    for name, deployment in ironic_deployment.worker : name => {
      node_uuid       = deployment.node_uuid
      instance_uuid   = deployment.instance_uuid
      provision_state = deployment.provision_state
    }
  }
}

output "bootstrap" {
  description = "The bootstrap VM's name, UUID and addresses. Null once it is removed."
  value       = one([for vm in ironic_libvirt_domain.bootstrap : { name = vm.name, id = vm.id, addresses = vm.addresses }])
}
