provider "ironic" {
  url         = var.ironic_url
  libvirt_uri = var.libvirt_uri

  # The machines are reached through their hypervisor.
  ssh = {
    user             = "root"
    private_key      = file("id_ed25519")
    known_hosts_file = "known_hosts"
    jump_host        = "127.0.0.1:${var.ssh_port}"
  }
}

resource "ironic_node" "metal" {
  for_each       = local.machines
  name           = each.key
  driver         = "ipmi"
  ports          = [{ address = each.value.mac }]
  driver_secrets = { ipmi_password = var.bmc_password }
  driver_info = {
    ipmi_address      = "127.0.0.1"
    ipmi_port         = each.value.bmc_port
    ipmi_username     = "admin"
    ipmi_cipher_suite = 3
  }

  depends_on = [ironic_cluster_role.bmc]
}

resource "ironic_cluster_role" "web" {
  cluster = "demo"
  name    = "web"
  instances = { for name, machine in local.machines :
    replace(name, "metal", "web") => { node = ironic_node.metal[name].name, address = machine.address }
  }

  # The system runs from memory, and reads its SSH key from the kernel's command line.
  baremetal = {
    instance_info = {
      kernel               = "${var.http_url}/vmlinuz"
      ramdisk              = "${var.http_url}/initrd"
      kernel_append_params = "console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check sshkey=\"${file("id_ed25519.pub")}\""
    }
  }

  setup = <<-SH
    set -e
    mkdir -p /www
    echo "$MEMBER_NAME" >/www/name
    echo "$MEMBER_NAME, Linux $(uname -r) on $(cat /sys/class/net/eth0/address), peers $ROLE_PEERS" >/www/index.html
    pidof httpd || httpd -h /www >/dev/null 2>&1
  SH
  check = "wget -qO- http://127.0.0.1/name"

  timeouts = { member = "8m" }
}

# The first member asks every web server for its name. Nothing that depends on this runs before all have answered.
resource "ironic_service_registration" "web" {
  registry = "command"
  hosts    = keys(ironic_cluster_role.web.members)
  command = {
    address = ironic_cluster_role.web.members["web-1"].address
    script  = join("\n", [for member in ironic_cluster_role.web.members : "wget -qO- http://${member.address}/name || true"])
  }
}

output "registered" {
  value = ironic_service_registration.web.registered
}

output "addresses" {
  value = { for name, member in ironic_cluster_role.web.members : name => member.address }
}
