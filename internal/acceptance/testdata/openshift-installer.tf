provider "ironic" {
  microversion = "1.56"
  timeout      = 900
}

locals {
  raid = [jsonencode({ hardwareRAIDVolumes = [{ level = "1", rotational = false }], softwareRAIDVolumes = null }), ""]
  bios = [jsonencode([{ name = "LogicalProc", value = "Enabled" }]), ""]
}

resource "ironic_node_v1" "master" {
  count          = 2
  name           = "NAME-${count.index}"
  resource_class = "baremetal"

  inspect   = true
  clean     = true
  available = true

  ports       = [{ address = "MAC:0${count.index}", pxe_enabled = "true" }]
  properties  = { local_gb = "50", cpu_arch = "x86_64", capabilities = "boot_mode:uefi,secure_boot:true" }
  root_device = { name = "/dev/sda" }

  driver = "sim"
  driver_info = {
    redfish_username = "admin"
    redfish_password = "installer-password"
    deploy_kernel    = "http://127.0.0.1/ipa.kernel"
    sim_deploy_fail  = 1 - count.index
  }

  boot_interface       = "fake"
  management_interface = ""
  power_interface      = "sim"
  raid_interface       = ["sim", "no-raid"][count.index]
  vendor_interface     = ""

  raid_config   = local.raid[count.index]
  bios_settings = local.bios[count.index]
}

resource "ironic_deployment" "master" {
  count     = 2
  node_uuid = ironic_node_v1.master[count.index].id

  instance_info = [{ capabilities = "secure_boot:true" }, {}][count.index]
  deploy_steps  = jsonencode([{ interface = "deploy", step = "install_coreos", priority = 80, args = { stream = "stable" } }])
  user_data     = jsonencode({ ignition = { version = "3.2.0" } })
}

data "ironic_introspection" "master" {
  count = 2
  uuid  = ironic_node_v1.master[count.index].id
}

output "interfaces" {
  value = data.ironic_introspection.master[*].interfaces
}
