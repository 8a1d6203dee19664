resource "ironic_node" "n" {
  resource_class = "m7"
  extra          = { sim_deploy_wait = 2 }
  max_attempts   = 1
  ports          = [{ address = "52:54:00:00:07:01" }]
  traits         = ["CUSTOM_A"]
  properties     = { root_device = { serial = "s1" } }
  driver_secrets = { ipmi_password = "test-password" }
  name           = "m7"
  driver         = "sim"
}

resource "ironic_allocation" "a" {
  name            = "m7"
  candidate_nodes = [ironic_node.n.id]
  resource_class  = "m7"
}

resource "ironic_deployment" "d" {
  node_uuid     = ironic_allocation.a.node_uuid
  max_attempts  = 1
  user_data     = "#cloud-config\r\nhostname: one\r\n"
  metadata      = { role = "web" }
  instance_info = { image_source = "http://127.0.0.1/one.qcow2", image_checksum = "sum-one" }
}
