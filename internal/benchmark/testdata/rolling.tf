variable "size" {
  type = number
}

variable "serial" {
  default = "100%"
}

variable "reboot_trigger" {
  default = null
}

variable "bios" {
  default = null
}

resource "ironic_cluster_role" "all" {
  cluster        = "bench"
  name           = "all"
  size           = var.size
  serial         = [var.serial]
  reboot_trigger = var.reboot_trigger
  baremetal = {
    resource_class = "rack"
    instance_info  = { image_source = "http://127.0.0.1/os.qcow2" }
    firmware       = var.bios == null ? null : { bios = { version = var.bios, url = "http://127.0.0.1/${var.bios}.bin" } }
  }
}
