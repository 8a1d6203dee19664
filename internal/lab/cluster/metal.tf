# The stand-ins for metal: guests with no disk that boot from the network, and a BMC for each.
# With real machines, this file is a list of their MACs and BMCs.

locals {
  machines = { for i in range(1, 4) : "metal-${i}" => {
    mac      = "52:54:00:aa:00:0${i}"
    address  = cidrhost(var.cidr, 10 + i)
    bmc_port = 6230 + i
  } }
}

resource "ironic_libvirt_network" "provisioning" {
  name      = "provisioning"
  mode      = "isolated"
  cidr      = var.cidr
  boot_file = "${var.http_url}/boot.ipxe"
}

# Without `running`, the power is Ironic's to switch.
resource "ironic_libvirt_domain" "metal" {
  for_each           = local.machines
  name               = each.key
  type               = "qemu"
  machine            = "pc"
  memory_mib         = 256
  boot_order         = ["network"]
  network_interfaces = [{ network = ironic_libvirt_network.provisioning.name, mac = each.value.mac, address = each.value.address }]
}

# A role of one host that exists already: the hypervisor runs the BMCs.
resource "ironic_cluster_role" "bmc" {
  cluster   = "demo"
  name      = "bmc"
  instances = { hypervisor = { address = "127.0.0.1", port = var.ssh_port } }

  setup    = file("${path.module}/bmc-start.sh")
  teardown = file("${path.module}/bmc-stop.sh")
  environment = {
    BMCS     = join(" ", [for name, machine in local.machines : "${ironic_libvirt_domain.metal[name].name}:${machine.bmc_port}"])
    PASSWORD = var.bmc_password
    PROGRAMS = var.ipmi_programs
    # Its BMC refuses to power it on during its first deploy.
    FLAKY = "metal-2"
  }
}
