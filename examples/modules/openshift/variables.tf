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

variable "bootstrap_wait_command" {
  description = "A program and its arguments, which exits 0 once the bootstrap is complete. It runs where Terraform runs, with no shell, after the machines are deployed. Until it has succeeded, bootstrap_enabled = false is refused."
  type        = list(string)
  default     = null

  validation {
    condition     = var.bootstrap_wait_command == null || try(length(var.bootstrap_wait_command) >= 2 && alltrue([for word in var.bootstrap_wait_command : length(word) > 0]), false)
    error_message = "bootstrap_wait_command is a program and at least one argument, each in a string of its own that is not empty: [\"openshift-install\", \"wait-for\", \"bootstrap-complete\"], or [\"sh\", \"wait.sh\"]."
  }
}

variable "bootstrap_image" {
  description = "The bootstrap VM's qcow2 image: a file or a URL. It may be compressed with xz, gzip, bzip2 or zstd."
  type        = string
  default     = null

  validation {
    condition     = !var.bootstrap_enabled || var.bootstrap_image != null
    error_message = "The bootstrap VM needs bootstrap_image."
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
  description = "The bootstrap VM's NICs, as in ironic_libvirt_domain. Their bridges or networks must exist."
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
    error_message = "The bootstrap VM needs a NIC on the masters' network, such as [{ bridge = \"baremetal\" }]."
  }
}

variable "masters" {
  description = "The masters by node name. mac is that of the NIC that boots from the network. The README explains the other settings."
  type = map(object({
    mac              = string
    driver           = optional(string, "ipmi")
    driver_info      = map(string)
    boot_interface   = optional(string)
    deploy_interface = optional(string)
    root_device      = optional(map(string))
    inspect          = optional(bool, false)
    hostname         = optional(string)
    network_keyfiles = optional(map(string), {})
    network_data     = optional(string)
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

  validation {
    condition     = length(distinct(compact(values(var.masters)[*].hostname))) == length(compact(values(var.masters)[*].hostname))
    error_message = "Two masters have the same hostname."
  }

  validation {
    condition     = alltrue([for machine in var.masters : machine.hostname == null || can(regex(local.hostname_pattern, machine.hostname)) && can(regex("^.{1,63}$", machine.hostname))])
    error_message = "A hostname takes up to 63 lower-case letters, digits, inner hyphens and dots. The hostnames in masters are: ${join(", ", compact(values(var.masters)[*].hostname))}."
  }

  validation {
    condition     = alltrue(flatten([for machine in var.masters : [for name, text in machine.network_keyfiles : can(regex(local.keyfile_name_pattern, name)) && can(regex("(?m)^\\s*\\[connection\\]", text))]]))
    error_message = "network_keyfiles maps a name, such as bond0, to the text of a NetworkManager keyfile with its [connection] section. The name takes letters, digits, dots, hyphens and underscores. Read a file with file()."
  }

  validation {
    condition     = alltrue([for machine in var.masters : machine.network_data == null || can(concat(jsondecode(machine.network_data).links))])
    error_message = "network_data must be the JSON text of OpenStack's network_data.json, with its list of links. Use file() or jsonencode()."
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

  validation {
    condition     = alltrue([for machine in var.masters : machine.hostname == null && length(machine.network_keyfiles) == 0]) || try(startswith(jsondecode(var.master_ignition).ignition.version, "3."), true)
    error_message = "hostname and network_keyfiles need version 3 of Ignition's format, and master_ignition has another version."
  }
}

variable "workers" {
  description = "The workers by node name, with the same settings as masters."
  type = map(object({
    mac              = string
    driver           = optional(string, "ipmi")
    driver_info      = map(string)
    boot_interface   = optional(string)
    deploy_interface = optional(string)
    root_device      = optional(map(string))
    inspect          = optional(bool, false)
    hostname         = optional(string)
    network_keyfiles = optional(map(string), {})
    network_data     = optional(string)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = length(setintersection(keys(var.workers), keys(var.masters))) == 0
    error_message = "These names are in both masters and workers: ${join(", ", setintersection(keys(var.workers), keys(var.masters)))}."
  }

  validation {
    condition     = length(setsubtract([for worker in var.workers : replace(lower(worker.mac), "/[^0-9a-f]/", "")], [for master in var.masters : replace(lower(master.mac), "/[^0-9a-f]/", "")])) == length(var.workers)
    error_message = "A worker has the same mac as a master or another worker."
  }

  validation {
    condition     = length(setsubtract(compact(values(var.workers)[*].hostname), compact(values(var.masters)[*].hostname))) == length(compact(values(var.workers)[*].hostname))
    error_message = "A worker has the same hostname as a master or another worker."
  }

  validation {
    condition     = alltrue([for machine in var.workers : machine.hostname == null || can(regex(local.hostname_pattern, machine.hostname)) && can(regex("^.{1,63}$", machine.hostname))])
    error_message = "A hostname takes up to 63 lower-case letters, digits, inner hyphens and dots. The hostnames in workers are: ${join(", ", compact(values(var.workers)[*].hostname))}."
  }

  validation {
    condition     = alltrue(flatten([for machine in var.workers : [for name, text in machine.network_keyfiles : can(regex(local.keyfile_name_pattern, name)) && can(regex("(?m)^\\s*\\[connection\\]", text))]]))
    error_message = "network_keyfiles maps a name, such as bond0, to the text of a NetworkManager keyfile with its [connection] section. The name takes letters, digits, dots, hyphens and underscores. Read a file with file()."
  }

  validation {
    condition     = alltrue([for machine in var.workers : machine.network_data == null || can(concat(jsondecode(machine.network_data).links))])
    error_message = "network_data must be the JSON text of OpenStack's network_data.json, with its list of links. Use file() or jsonencode()."
  }
}

variable "worker_driver_secrets" {
  description = "Each worker's secret driver_info, as in master_driver_secrets."
  type        = map(map(string))
  sensitive   = true
  default     = {}
  nullable    = false

  validation {
    condition     = length(setsubtract(keys(var.worker_driver_secrets), keys(var.workers))) == 0
    error_message = "worker_driver_secrets has a key that is not in workers."
  }
}

variable "worker_instance_info" {
  description = "What the workers install. By default master_instance_info."
  type        = any
  default     = null
}

variable "worker_deploy_steps" {
  description = "The workers' extra deploy steps. By default master_deploy_steps. Give [] for none."
  type        = any
  default     = null
}

variable "worker_ignition" {
  description = "The text of worker.ign."
  type        = string
  sensitive   = true
  default     = null

  validation {
    condition     = length(var.workers) == 0 || can(jsondecode(var.worker_ignition).ignition.version)
    error_message = "The workers need worker_ignition: the JSON text of an Ignition config, with no byte-order mark. Read a file with file(), and convert Butane first."
  }

  validation {
    condition     = alltrue([for machine in var.workers : machine.hostname == null && length(machine.network_keyfiles) == 0]) || try(startswith(jsondecode(var.worker_ignition).ignition.version, "3."), true)
    error_message = "hostname and network_keyfiles need version 3 of Ignition's format, and worker_ignition has another version."
  }
}

variable "max_attempts" {
  description = "How often one apply tries a machine's deploy, and each step before it."
  type        = number
  default     = 3
  nullable    = false

  validation {
    condition     = contains(range(1, 101), var.max_attempts)
    error_message = "max_attempts is a whole number from 1 to 100."
  }
}
