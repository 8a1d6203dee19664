resource "ironic_allocation" "worker" {
  name           = "worker-0"
  resource_class = "compute"
  traits         = ["CUSTOM_NVME"]
}

resource "ironic_deployment" "worker" {
  node_uuid     = ironic_allocation.worker.node_uuid
  instance_info = { image_source = "http://images.example.org/os.qcow2", image_checksum = "http://images.example.org/SHA256SUMS" }
}
