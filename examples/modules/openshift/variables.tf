variable "cluster_name" {
  description = "Names the bootstrap VM and its pool, as <cluster_name>-bootstrap."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9]([a-z0-9-]{0,50}[a-z0-9])?$", var.cluster_name))
    error_message = "cluster_name takes up to 52 lower-case letters, digits and inner hyphens."
  }
}

variable "bootstrap_enabled" {
  description = "false removes the bootstrap VM, its volumes and its pool."
  type        = bool
  default     = true
  nullable    = false
}

variable "bootstrap_image" {
  description = "The bootstrap VM's uncompressed qcow2 image: a file or a URL."
  type        = string
  default     = null

  validation {
    condition     = !var.bootstrap_enabled || var.bootstrap_image != null
    error_message = "The bootstrap VM needs bootstrap_image."
  }

  validation {
    condition     = !can(regex("(?i)\\.(gz|xz|zst)(\\?|$)", var.bootstrap_image))
    error_message = "bootstrap_image is uploaded as it is: unpack it first."
  }
}

variable "bootstrap_image_checksum" {
  description = "The SHA-256 or SHA-512 of bootstrap_image."
  type        = string
  default     = null
}

variable "bootstrap_ignition" {
  description = "The text of bootstrap.ign."
  type        = string
  sensitive   = true
  default     = null

  validation {
    condition     = !var.bootstrap_enabled || can(jsondecode(var.bootstrap_ignition).ignition.version)
    error_message = "bootstrap_ignition must be the JSON text of an Ignition config, with no byte-order mark. Read a file with file(), and convert Butane first."
  }
}

variable "bootstrap_pool_path" {
  description = "The directory of the bootstrap VM's volumes. By default /var/lib/libvirt/<cluster_name>-bootstrap."
  type        = string
  default     = null
}

variable "bootstrap_vm" {
  description = "The bootstrap VM's size and type, as in ironic_libvirt_domain."
  type = object({
    vcpu       = optional(number, 4)
    memory_mib = optional(number, 16384)
    disk_gib   = optional(number, 100)
    type       = optional(string)
  })
  default  = {}
  nullable = false
}

variable "bootstrap_network_interfaces" {
  description = "The bootstrap VM's cards, as in ironic_libvirt_domain. Their bridges or networks must exist."
  type = list(object({
    bridge         = optional(string)
    network        = optional(string)
    mac            = optional(string)
    address        = optional(string)
    wait_for_lease = optional(bool)
  }))
  default  = []
  nullable = false

  validation {
    condition     = !var.bootstrap_enabled || length(var.bootstrap_network_interfaces) > 0
    error_message = "The bootstrap VM needs a card on the masters' network, such as [{ bridge = \"baremetal\" }]."
  }
}

variable "masters" {
  description = "The masters by node name. mac is that of the card that boots from the network."
  type = map(object({
    mac         = string
    driver      = optional(string, "ipmi")
    driver_info = map(string)
    root_device = optional(map(string))
    inspect     = optional(bool, false)
  }))
  nullable = false

  validation {
    condition     = length(var.masters) > 0
    error_message = "A cluster needs at least one master."
  }

  validation {
    condition     = length(distinct([for master in var.masters : replace(lower(master.mac), "/[^0-9a-f]/", "")])) == length(var.masters)
    error_message = "Two masters have the same mac."
  }
}

variable "master_driver_secrets" {
  description = "Each master's secret driver_info, such as { master-0 = { ipmi_password = \"...\" } }."
  type        = map(map(string))
  sensitive   = true
  default     = {}
  nullable    = false

  validation {
    condition     = length(setsubtract(keys(var.master_driver_secrets), keys(var.masters))) == 0
    error_message = "master_driver_secrets has a key that is not in masters."
  }
}

variable "master_instance_info" {
  description = "What the masters install, as in ironic_deployment: image_source, image_checksum and so on."
  type        = any
  nullable    = false
}

variable "master_deploy_steps" {
  description = "Extra deploy steps, as in ironic_deployment."
  type        = any
  default     = null
}

variable "master_ignition" {
  description = "The text of master.ign."
  type        = string
  sensitive   = true

  validation {
    condition     = can(jsondecode(var.master_ignition).ignition.version)
    error_message = "master_ignition must be the JSON text of an Ignition config, with no byte-order mark. Read a file with file(), and convert Butane first."
  }
}

variable "max_attempts" {
  description = "How often one apply tries a master's deploy, and each step before it."
  type        = number
  default     = 3
  nullable    = false

  validation {
    condition     = contains(range(1, 101), var.max_attempts)
    error_message = "max_attempts is a whole number from 1 to 100."
  }
}
