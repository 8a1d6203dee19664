variable "ports" {
  type = list(number)
}

provider "ironic" {
  ssh = { user = "root", private_key = file("key"), known_hosts_file = "known_hosts" }
}

data "ironic_host_facts" "all" {
  hosts               = { for i, port in var.ports : "h${i}" => { address = "127.0.0.1", port = port } }
  max_fail_percentage = 0
  # Ansible's setup gathers no packages either.
  gather_subset = ["!packages"]
}
