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
