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

  # A name such as /dev/vda can change between boots. A serial number cannot.
  properties = { root_device = { serial = each.value.root_serial } }
  inspect    = true

  depends_on = [ironic_cluster_role.bmc]
}

resource "ironic_cluster_role" "web" {
  cluster = "demo"
  name    = "web"
  instances = { for name, machine in local.machines :
    replace(name, "metal", "web") => { node = ironic_node.metal[name].name, address = machine.address }
  }

  baremetal = {
    instance_info = {
      image_source   = "${var.http_url}/images/one.qcow2"
      image_checksum = "${var.http_url}/images/SHA256SUMS"
    }
    user_data = "#cloud-config\n${yamlencode({ ssh_authorized_keys = [file("id_ed25519.pub")] })}"
  }

  setup = <<-SH
    set -e
    mkdir -p /www
    echo "$MEMBER_NAME" >/www/name
    echo "$(hostname), image $(cat /disk/image) on $(cat /sys/block/vda/serial), MAC $(cat /sys/class/net/eth0/address), peers $ROLE_PEERS" >/www/index.html
    pidof httpd || httpd -h /www >/dev/null 2>&1
  SH
  check = "wget -qO- http://127.0.0.1/name"

  timeouts = { member = "15m" }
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

data "ironic_inventory" "metal" {
  for_each = local.machines
  node     = ironic_node.metal[each.key].id
}

output "inspected_disks" {
  value = { for name, inventory in data.ironic_inventory.metal : name => inventory.disks[*].serial }
}

output "registered" {
  value = ironic_service_registration.web.registered
}

output "addresses" {
  value = { for name, member in ironic_cluster_role.web.members : name => member.address }
}
