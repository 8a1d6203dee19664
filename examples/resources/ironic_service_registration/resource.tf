# Nova's computes, with the credentials of the provider's `cloud`.
resource "ironic_service_registration" "nova" {
  registry = "nova"
  hosts    = ["comp-1", "comp-2", "infra-1-ironic"]
  until    = "mapped"
  timeouts = { create = "10m" }
}

resource "ironic_service_registration" "conductors" {
  registry = "ironic"
  hosts    = ["infra-1"]
}

# Any other cluster, through a script that runs over SSH.
resource "ironic_service_registration" "kubernetes" {
  registry = "command"
  hosts    = ["worker-1", "worker-2"]
  command = {
    address = "192.0.2.21"
    script  = <<-EOT
      kubectl get nodes --no-headers | awk '$2 == "Ready" { print $1 }'
    EOT
  }
}
