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
  description = "Where the machines find Ironic's iPXE scripts, the agent and the images."
  type        = string
}

variable "ipmi_programs" {
  description = "The hypervisor's directory with ipmi_sim and ipmitool."
  type        = string
}

variable "disk_dir" {
  description = "The hypervisor's directory for the machines' disks."
  type        = string
}

variable "domain_type" {
  description = "qemu for emulation, or kvm."
  type        = string
}

variable "machine_count" {
  description = "From 1 to 9. Under emulation, each machine takes a core for some minutes."
  type        = number
  default     = 2
}

variable "bmc_password" {
  type      = string
  sensitive = true
}
