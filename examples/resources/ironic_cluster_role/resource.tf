# Twenty machines from a pool. Two may fail.
resource "ironic_cluster_role" "compute" {
  cluster = "demo"
  name    = "compute"
  domain  = "lab.test"
  size    = 20

  baremetal = {
    resource_class = "compute"
    instance_info = {
      image_source   = "http://images.example.org/os.qcow2"
      image_checksum = "http://images.example.org/SHA256SUMS"
    }
  }

  serial              = ["1", "30%"]
  max_fail_percentage = 10
}

# Three guests, of which a majority stays up through any change.
resource "ironic_cluster_role" "store" {
  cluster = "demo"
  name    = "store"
  size    = 3
  quorum  = true

  libvirt = {
    pool        = "lab"
    base_volume = "store.qcow2"
    network     = "lab"
    memory_mib  = 2048
  }

  setup       = <<-SH
    set -e
    printf 'peers=%s\nlevel=%s\n' "$ROLE_PEERS" "$LOG_LEVEL" >/etc/store.conf
    systemctl restart store
  SH
  check       = "systemctl is-active store"
  environment = { LOG_LEVEL = "info" }
}

# Hosts that exist already.
resource "ironic_cluster_role" "proxy" {
  cluster = "demo"
  name    = "proxy"
  instances = {
    proxy-a = { address = "192.0.2.21" }
    proxy-b = { address = "192.0.2.22", port = 2222, vars = { rack = "r2" } }
  }

  setup    = "systemctl enable --now haproxy"
  teardown = "systemctl disable --now haproxy"
}
