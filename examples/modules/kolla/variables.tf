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
  description = "Settings of control, network, compute, monitoring and storage, and further roles. A role is in the Ansible group of its name, unless it has groups. on_change is that of ironic_cluster_role's baremetal. raid and root_device are as in machine_settings."
  type = map(object({
    groups              = optional(set(string))
    max_fail_percentage = optional(number)
    on_change           = optional(string, "ignore")
    raid                = optional(string)
    root_device         = optional(map(string))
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

  validation {
    condition     = alltrue([for settings in var.roles : settings.raid == null || can(concat(jsondecode(settings.raid).logical_disks))])
    error_message = "raid must be JSON text with a list of logical_disks, as jsonencode({ logical_disks = [...] }) gives. Correct it for: ${join(", ", [for name, settings in var.roles : name if settings.raid != null && !can(concat(jsondecode(settings.raid).logical_disks))])}."
  }

  validation {
    condition     = alltrue([for settings in var.roles : length(settings.root_device) > 0 && length(setsubtract(keys(settings.root_device), local.root_device_hints)) == 0 if settings.root_device != null])
    error_message = "root_device takes one or more of Ironic's hints: ${join(", ", local.root_device_hints)}."
  }

  validation {
    condition     = !can(var.instance_info.root_device) || alltrue([for settings in var.roles : settings.root_device == null])
    error_message = "instance_info has a root_device, so Ironic would ignore the root_device in roles. Remove one of the two."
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

variable "machine_settings" {
  description = "Settings of single machines, by name. They win over the list's and the role's."
  type = map(object({
    # The NICs that carry var.network. By default a bond takes all MACs that the list gives, and a plain link takes the first.
    macs = optional(list(string))
    # The machine's addresses in further subnets of var.network.
    extra_addresses = optional(list(string), [])
    # Ironic's root device hints, such as { serial = "S4EWNX0N801234" }.
    root_device = optional(map(string))
    # Ironic's target RAID configuration: jsonencode({ logical_disks = [...] }).
    raid    = optional(string)
    inspect = optional(bool)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = length(setsubtract(keys(var.machine_settings), keys(module.list.machines))) == 0
    error_message = "machine_settings names machines that are not in the list: ${join(", ", setsubtract(keys(var.machine_settings), keys(module.list.machines)))}. Names are in lower case."
  }

  validation {
    condition     = var.network != null || alltrue([for settings in var.machine_settings : settings.macs == null && length(settings.extra_addresses) == 0])
    error_message = "macs and extra_addresses in machine_settings have no effect without network. Set network, or remove them."
  }

  validation {
    condition     = alltrue([for settings in var.machine_settings : settings.raid == null || can(concat(jsondecode(settings.raid).logical_disks))])
    error_message = "raid must be JSON text with a list of logical_disks, as jsonencode({ logical_disks = [...] }) gives. Correct it for: ${join(", ", [for name, settings in var.machine_settings : name if settings.raid != null && !can(concat(jsondecode(settings.raid).logical_disks))])}."
  }

  validation {
    condition     = alltrue([for settings in var.machine_settings : length(settings.root_device) > 0 && length(setsubtract(keys(settings.root_device), local.root_device_hints)) == 0 if settings.root_device != null])
    error_message = "root_device takes one or more of Ironic's hints: ${join(", ", local.root_device_hints)}."
  }

  validation {
    condition     = !can(var.instance_info.root_device) || alltrue([for settings in var.machine_settings : settings.root_device == null])
    error_message = "instance_info has a root_device, so Ironic would ignore the root_device in machine_settings. Remove one of the two."
  }
}

variable "inspect" {
  description = "Inspects each new machine before it is installed."
  type        = bool
  default     = false
  nullable    = false
}

variable "inspect_interface" {
  description = "Ironic's inspect interface for the machines that are inspected, such as agent. By default Ironic chooses."
  type        = string
  default     = null
}

variable "raid_interface" {
  description = "Ironic's RAID interface for the machines that have raid, such as agent or redfish. By default Ironic chooses."
  type        = string
  default     = null
}

variable "network" {
  description = "The static IPv4 network of the installed machines. With null, the config drive has no network data."
  type = object({
    # {} is an LACP bond. With null, each machine uses one NIC.
    bond = optional(object({
      mode             = optional(string, "802.3ad")
      miimon           = optional(number, 100)
      xmit_hash_policy = optional(string)
    }))
    mtu = optional(number)
    dns = optional(list(string), [])
    # A subnet without vlan is untagged. A subnet without cidr is a VLAN on which no machine has an address.
    subnets = map(object({
      vlan    = optional(number)
      cidr    = optional(string)
      gateway = optional(string)
      mtu     = optional(number)
    }))
  })
  default = null

  validation {
    condition     = contains(["802.3ad", "active-backup", "balance-alb", "balance-rr", "balance-tlb", "balance-xor", "broadcast"], try(var.network.bond.mode, "802.3ad"))
    error_message = "network.bond.mode is 802.3ad, active-backup, balance-alb, balance-rr, balance-tlb, balance-xor or broadcast."
  }

  validation {
    condition     = contains(["layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4"], try(coalesce(var.network.bond.xmit_hash_policy), "layer2"))
    error_message = "network.bond.xmit_hash_policy is layer2, layer2+3, layer3+4, encap2+3 or encap3+4."
  }

  validation {
    condition     = can(regex("^[0-9]+$", try(var.network.bond.miimon, 0)))
    error_message = "network.bond.miimon is a whole number of milliseconds."
  }

  validation {
    condition     = alltrue([for address in try(var.network.dns, []) : can(cidrhost("${address}/32", 0))])
    error_message = "network.dns takes IP addresses, not names."
  }

  validation {
    condition     = alltrue([for subnet in try(var.network.subnets, {}) : subnet.cidr == null ? subnet.vlan != null : can(cidrnetmask(subnet.cidr))])
    error_message = "Each of network.subnets needs an IPv4 cidr, such as 192.0.2.0/24. Only a subnet with a vlan can do without."
  }

  validation {
    condition     = alltrue([for subnet in try(var.network.subnets, {}) : subnet.vlan >= 1 && subnet.vlan <= 4094 && floor(subnet.vlan) == subnet.vlan if subnet.vlan != null])
    error_message = "A vlan in network.subnets is a whole number from 1 to 4094. Leave it out for an untagged subnet."
  }

  validation {
    condition = alltrue([
      for subnet in try(var.network.subnets, {}) : try(cidrsubnet("${subnet.gateway}/${split("/", subnet.cidr)[1]}", 0, 0) == cidrsubnet(subnet.cidr, 0, 0), false)
      if subnet.gateway != null
    ])
    error_message = "A gateway in network.subnets must be an address in its subnet's cidr."
  }

  validation {
    condition = alltrue([
      for mtu in compact(concat([try(var.network.mtu, null)], [for subnet in try(var.network.subnets, {}) : subnet.mtu])) :
      can(regex("^[0-9]+$", mtu)) && tonumber(mtu) >= 576 && tonumber(mtu) <= try(coalesce(var.network.mtu), 1500)
    ])
    error_message = "An mtu is a whole number of 576 or more. A subnet's mtu cannot exceed network.mtu, which is 1500 if unset."
  }

  validation {
    condition     = alltrue([for subnet in try(var.network.subnets, {}) : subnet.vlan != null if subnet.mtu != null])
    error_message = "An untagged subnet has the mtu of its link. Set network.mtu instead of the subnet's mtu."
  }
}

variable "adopt" {
  description = "Running machines that Ironic does not know yet. Their roles take them over with no clean and no install."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.adopt, keys(module.list.machines))) == 0
    error_message = "adopt names machines that are not in the list: ${join(", ", setsubtract(var.adopt, keys(module.list.machines)))}. Names are in lower case."
  }
}

variable "adopt_imported" {
  description = "As adopt, for machines that Ironic has as active already. Each needs an import block for its ironic_node."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.adopt_imported, keys(module.list.machines))) == 0
    error_message = "adopt_imported names machines that are not in the list: ${join(", ", setsubtract(var.adopt_imported, keys(module.list.machines)))}. Names are in lower case."
  }

  validation {
    condition     = length(setintersection(var.adopt, var.adopt_imported)) == 0
    error_message = "These machines are in both adopt and adopt_imported: ${join(", ", setintersection(var.adopt, var.adopt_imported))}. Use adopt_imported only for a node that Ironic has as active."
  }
}

variable "dead" {
  description = "Machines to abandon. Each leaves its role with its disks as they are, and its node stays in maintenance."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.dead, keys(module.list.machines))) == 0
    error_message = "dead names machines that are not in the list: ${join(", ", setsubtract(var.dead, keys(module.list.machines)))}. Keep a dead machine's row until an apply has abandoned the machine. Then delete the row and the name together."
  }
}

variable "wait_for_ssh" {
  description = "Makes a machine ready only once it answers over SSH, its cloud-init has ended, and check exits 0 on it. The key is that of the provider's ssh. With null, a machine is ready once Ironic has deployed it."
  type = object({
    user      = optional(string)
    port      = optional(number)
    jump_host = optional(string)
    check     = optional(string, "true")
  })
  default = null

  validation {
    condition     = trimspace(try(var.wait_for_ssh.check, "true")) != ""
    error_message = "wait_for_ssh.check is empty, so nothing would log in. Leave it out to wait only for the login."
  }
}

variable "kolla_ansible" {
  description = "Runs kolla-ansible with --limit for each machine of a batch, on the computer that runs Terraform."
  type = object({
    # The path of kolla's own inventory, which has the service groups and no hosts.
    inventory  = string
    executable = optional(string, "kolla-ansible")
    # Further arguments of every command, one word each.
    arguments = optional(list(string), [])
    roles     = optional(set(string), ["compute"])
    # The commands for a new or reinstalled machine.
    install = optional(list(string), ["bootstrap-servers", "pull", "deploy"])
    # The commands for the running machines. They run when update_trigger is set, and again when it changes.
    update         = optional(list(string), ["reconfigure"])
    update_trigger = optional(string)
  })
  default = null

  validation {
    condition     = var.kolla_ansible == null || var.wait_for_ssh != null
    error_message = "kolla_ansible needs wait_for_ssh. Without the wait, kolla-ansible would start before a new machine has booted."
  }

  validation {
    condition     = try(trimspace(var.kolla_ansible.inventory) != "" && trimspace(var.kolla_ansible.executable) != "", var.kolla_ansible == null)
    error_message = "kolla_ansible.inventory and kolla_ansible.executable cannot be empty."
  }

  validation {
    condition     = length(setsubtract(try(var.kolla_ansible.roles, []), local.role_names)) == 0
    error_message = "kolla_ansible.roles names roles that do not exist: ${join(", ", setsubtract(try(var.kolla_ansible.roles, []), local.role_names))}. The roles are ${join(", ", local.role_names)}."
  }

  validation {
    condition     = !anytrue([for role in try(var.kolla_ansible.roles, []) : contains(try(local.groups[role], []), "control")])
    error_message = "kolla_ansible.roles has a role of the group control. kolla-ansible must run on all controllers at once, and this module limits each run to one machine. Run kolla-ansible yourself for the controllers."
  }

  validation {
    condition     = length(local.named_like_groups) == 0 || var.kolla_ansible == null
    error_message = "These machines have the name of an Ansible group, so --limit would run kolla-ansible on that whole group: ${join(", ", local.named_like_groups)}. Rename them before their install, or do not use kolla_ansible."
  }

  validation {
    condition = alltrue([
      for commands in try([var.kolla_ansible.install, var.kolla_ansible.update], []) :
      length(commands) > 0 && alltrue([for command in commands : can(regex("^[a-z][a-z0-9_-]*$", command))])
    ])
    error_message = "kolla_ansible.install and kolla_ansible.update each take one or more commands of one word, such as deploy. Put options into kolla_ansible.arguments."
  }

  validation {
    condition     = alltrue([for argument in try(var.kolla_ansible.arguments, []) : try(length(regexall("^(-l|--lim)", argument)) == 0, false)])
    error_message = "kolla_ansible.arguments cannot have null or --limit. The module limits each run to one machine."
  }
}

variable "timeouts" {
  description = "Each role's deadlines, as in ironic_cluster_role. In a role that runs kolla-ansible, script is 1h and member is 2h by default."
  type = object({
    create = optional(string)
    update = optional(string)
    member = optional(string)
    login  = optional(string)
    script = optional(string)
  })
  default = null
}

locals {
  root_device_hints = ["by_path", "hctl", "model", "name", "rotational", "serial", "size", "vendor", "wwn", "wwn_vendor_extension", "wwn_with_extension"]
}
