resource "ironic_catalog_service" "ironic" {
  name = "ironic"
  type = "baremetal"
  endpoints = [
    { interface = "public", region = "RegionOne", url = "https://ironic.example.org" },
    { interface = "internal", region = "RegionOne", url = "http://192.0.2.5:6385" },
  ]
}
