# A role's members feed a registration, and a later step waits on it.
variable "computes" {
  type    = map(object({ address = string, port = optional(number) }))
  default = { comp-1 = { address = "192.0.2.31" }, comp-2 = { address = "192.0.2.32" } }
}

variable "setup" {
  default = "systemctl enable --now nova-compute"
}

resource "ironic_cluster_role" "compute" {
  cluster   = "demo"
  name      = "compute"
  domain    = "lab.test"
  instances = var.computes
  setup     = var.setup
}

resource "ironic_service_registration" "compute" {
  registry = "nova"
  # A member that the role has given up on is not waited for.
  hosts = [for name in ironic_cluster_role.compute.ready_members : ironic_cluster_role.compute.members[name].fqdn]
}

resource "terraform_data" "smoke_test" {
  depends_on = [ironic_service_registration.compute]

  provisioner "local-exec" {
    command     = "echo \"Ready for instances: $HOSTS\""
    environment = { HOSTS = join(" ", ironic_service_registration.compute.registered) }
  }
}
