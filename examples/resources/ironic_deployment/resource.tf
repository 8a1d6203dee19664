resource "ironic_node" "worker" {
  name        = "worker-0"
  driver      = "redfish"
  driver_info = { redfish_address = "https://192.0.2.11" }
}

resource "ironic_deployment" "worker" {
  node_uuid = ironic_node.worker.id
  instance_info = {
    image_source   = "https://images.example.org/os.qcow2"
    image_checksum = "https://images.example.org/SHA256SUMS"
  }
  user_data = "#cloud-config\nhostname: worker-0\n"
  network_data = {
    links    = [{ id = "eth0", type = "phy", ethernet_mac_address = "52:54:00:aa:00:02", mtu = 9000 }]
    networks = [{ id = "lan", type = "ipv4_dhcp", link = "eth0" }]
    services = []
  }

  # After three failed deploys, clean the machine and set it aside.
  on_failure = "manageable"
}
