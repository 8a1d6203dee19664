resource "ironic_libvirt_network" "lab" {
  name         = "lab"
  mode         = "nat"
  cidr         = "192.0.2.0/24"
  domain       = "lab.test"
  dhcp_range   = { start = "192.0.2.100", end = "192.0.2.199" }
  reservations = [{ mac = "52:54:00:aa:00:01", address = "192.0.2.11", hostname = "master-0" }]
  dns_entries  = [{ address = "192.0.2.5", hostnames = ["api.lab.test"] }]
}
