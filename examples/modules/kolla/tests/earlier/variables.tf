# A frozen copy of an earlier variables.tf. TestKollaKeepsAnEarlierState writes a state with it, so do not update it.
variable "cluster_name" {
  description = "Tells this fleet's roles from others in the same Ironic."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$", var.cluster_name))
    error_message = "cluster_name takes up to 63 lower-case letters, digits and inner hyphens."
  }
}

variable "machines_file" {
  description = "The path of the list of machines, in UTF-8: .csv, .yaml or .yml, or any name with machines_format."
  type        = string

  validation {
    condition     = var.machines_format != null || can(regex("(?i)\\.(csv|ya?ml)$", var.machines_file))
    error_message = "machines_file must end in .csv, .yaml or .yml. Save a spreadsheet as \"CSV UTF-8\". For Bifrost's or TripleO's file, set machines_format."
  }
}

variable "machines_format" {
  description = "csv, yaml, bifrost or instackenv. By default csv or yaml, as machines_file ends."
  type        = string
  default     = null

  validation {
    condition     = contains(["csv", "yaml", "bifrost", "instackenv"], coalesce(var.machines_format, "csv"))
    error_message = "machines_format is csv, yaml, bifrost or instackenv."
  }
}

variable "driver_info" {
  description = "driver_info of every node, such as deploy_kernel. A machine's own wins."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "instance_info" {
  description = "What the machines install, as in ironic_deployment: image_source, image_checksum and so on."
  type        = any
  nullable    = false
}

variable "user_data" {
  description = "The config drive's user data, such as a cloud-config that lets Ansible in."
  type        = string
  sensitive   = true
  default     = null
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

variable "max_fail_percentage" {
  description = "The failure budget of each role that sets none, and of the wait. By default the provider's, or else 0."
  type        = number
  default     = null

  validation {
    condition     = coalesce(var.max_fail_percentage, 0) >= 0 && coalesce(var.max_fail_percentage, 0) <= 100
    error_message = "max_fail_percentage is from 0 to 100."
  }
}

variable "roles" {
  description = "Settings of control, network, compute, monitoring and storage, and further roles. A role is in the Ansible group of its name, unless it has groups. on_change is that of ironic_cluster_role's baremetal."
  type = map(object({
    groups              = optional(set(string))
    max_fail_percentage = optional(number)
    on_change           = optional(string, "ignore")
    serial              = optional(list(string))
    skip                = optional(set(string))
    vars                = optional(map(string))
  }))
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for name in keys(var.roles) : can(regex("^[a-z][a-z0-9-]*$", name))])
    error_message = "A role's name takes lower-case letters, digits and hyphens."
  }

  validation {
    condition     = alltrue([for role in var.roles : coalesce(role.max_fail_percentage, 0) >= 0 && coalesce(role.max_fail_percentage, 0) <= 100])
    error_message = "A role's max_fail_percentage is from 0 to 100."
  }
}

variable "wait_for_nova_compute" {
  description = "Waits for nova-compute on the ready members of the group compute, and on extra_hosts. {} takes the defaults, and null does not wait."
  type = object({
    until               = optional(string, "up")
    timeout             = optional(string, "10m")
    max_fail_percentage = optional(number)
    extra_hosts         = optional(set(string), [])
  })
  default = null
}
