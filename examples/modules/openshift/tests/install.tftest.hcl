# The lab gives bootstrap_image and bootstrap_pool_path.
variables {
  cluster_name                 = "okd"
  bootstrap_ignition           = "{\"ignition\":{\"version\":\"3.2.0\"},\"for\":\"bootstrap\"}"
  bootstrap_vm                 = { type = "qemu", vcpu = 1, memory_mib = 192, disk_gib = 1 }
  bootstrap_network_interfaces = [{ network = "okd", wait_for_lease = true }]

  masters = {
    okd-master-0 = { driver = "sim", mac = "52:54:01:00:00:00", driver_info = { sim_bmc_login = "right" }, root_device = { name = "/dev/sda" } }
    okd-master-1 = { driver = "sim", mac = "52:54:01:00:00:01", driver_info = { sim_deploy_fail = 2 } }
    okd-master-2 = { driver = "sim", mac = "52:54:01:00:00:02", driver_info = {} }
  }
  master_driver_secrets = { okd-master-0 = { ipmi_password = "right" } }
  master_instance_info  = { image_source = "http://127.0.0.1/one.qcow2" }
  master_ignition       = "{\"ignition\":{\"version\":\"3.2.0\"},\"for\":\"master\"}"
}

run "mistakes_are_refused" {
  command = plan

  variables {
    bootstrap_image              = null
    bootstrap_ignition           = "bootstrap.ign"
    bootstrap_network_interfaces = []
    master_driver_secrets        = { master-9 = {} }
    max_attempts                 = 0
  }

  expect_failures = [var.bootstrap_image, var.bootstrap_ignition, var.bootstrap_network_interfaces, var.master_driver_secrets, var.max_attempts]
}

run "network" {
  module {
    source = "./tests/network"
  }
}

run "masters_survive_a_failed_deploy" {
  assert {
    condition     = [for master in output.masters : master.provision_state] == ["active", "active", "active"]
    error_message = "A master is not active."
  }

  assert {
    condition     = startswith(output.bootstrap.addresses[0], "192.0.2.")
    error_message = "The bootstrap VM has not booted."
  }

  assert {
    condition     = jsondecode(ironic_libvirt_domain.bootstrap[0].ignition)["for"] == "bootstrap" && jsondecode(ironic_deployment.master["okd-master-1"].user_data)["for"] == "master"
    error_message = "A machine has the wrong Ignition config."
  }
}

run "the_bootstrap_goes_and_the_masters_stay" {
  variables {
    bootstrap_enabled    = false
    bootstrap_image      = null
    bootstrap_ignition   = null
    master_instance_info = { image_source = "http://127.0.0.1/two.qcow2" }
    master_ignition      = "{\"ignition\":{\"version\":\"3.4.0\"}}"
  }

  assert {
    condition     = output.bootstrap == null && length(ironic_libvirt_pool.bootstrap) == 0
    error_message = "Something is left of the bootstrap VM."
  }

  assert {
    condition     = output.masters == run.masters_survive_a_failed_deploy.masters
    error_message = "A master has changed."
  }
}
