# The lab gives these in terraform.tfvars.json.

variable "ironic_url" {
  type = string
}

variable "libvirt_uri" {
  type = string
}

variable "ssh_port" {
  description = "The hypervisor's SSH port."
  type        = number
}

variable "cidr" {
  description = "The machines' subnet."
  type        = string
}

variable "http_url" {
  description = "Where the machines find Ironic's iPXE scripts, the kernel and the ramdisk."
  type        = string
}

variable "ipmi_programs" {
  description = "The hypervisor's directory with ipmi_sim and ipmitool."
  type        = string
}

variable "bmc_password" {
  type      = string
  sensitive = true
}
