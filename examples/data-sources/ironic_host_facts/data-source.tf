data "ironic_host_facts" "all" {
  hosts = {
    proxy-a = { address = "192.0.2.21" }
    proxy-b = { address = "192.0.2.22", port = 2222 }
  }
  gather_subset = ["!packages"]
}

output "kernels" {
  value = { for name, facts in data.ironic_host_facts.all.facts : name => facts.kernel }
}

output "unreachable" {
  value = data.ironic_host_facts.all.unreachable
}
