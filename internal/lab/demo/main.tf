variable "spare_state" {
  default = "available"
}

resource "ironic_node" "master" {
  count          = 3
  name           = "master-${count.index}"
  driver         = "sim"
  resource_class = "control"
  driver_secrets = { ipmi_password = "demo-password" }
  ports          = [{ address = "52:54:00:AA:00:0${count.index}" }]

  # The simulated machines: the last two fail their first deploy.
  extra = { sim_clean_wait = 1, sim_deploy_wait = 2, sim_deploy_fail = min(count.index, 1) }
}

resource "ironic_deployment" "master" {
  count         = 3
  node_uuid     = ironic_node.master[count.index].id
  instance_info = { image_source = "http://images.example.org/os.qcow2" }
  user_data     = jsonencode({ ignition = { version = "3.2.0" } })
}

resource "ironic_node" "spare" {
  name         = "spare"
  driver       = "sim"
  target_state = var.spare_state
  extra        = { sim_clean_wait = 1, sim_deploy_fail = -1 }
}
