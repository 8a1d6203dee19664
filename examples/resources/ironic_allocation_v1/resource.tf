resource "ironic_allocation_v1" "master" {
  name           = "master-0"
  resource_class = "baremetal"
}
