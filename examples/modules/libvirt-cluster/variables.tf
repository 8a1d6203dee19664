variable "cluster_name" {
  description = "Names the pool, the network and the guests."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$", var.cluster_name))
    error_message = "cluster_name takes up to 63 lower-case letters, digits and inner hyphens."
  }
}

variable "domain" {
  description = "A member's FQDN is <role>-01.<cluster_name>.<domain>."
  type        = string
  default     = "internal"
  nullable    = false
}

variable "cidr" {
  description = "The IPv4 subnet of the cluster's NAT network. With bridge, the subnet of the members' static addresses, or null for your site's DHCP."
  type        = string
  default     = null

  validation {
    condition     = can(cidrnetmask(var.cidr)) || var.cidr == null && var.bridge != null
    error_message = "cidr must be an IPv4 subnet, such as 192.0.2.0/24. Only a cluster with bridge can do without."
  }
}

variable "bridge" {
  description = "A bridge that each hypervisor has already, in place of the NAT network. gateway and nameservers go with the static addresses in cidr."
  type = object({
    name        = string
    gateway     = optional(string)
    nameservers = optional(list(string))
  })
  default = null

  validation {
    condition     = var.bridge == null || can(regex("^[^/:\\s]{1,15}$", var.bridge.name))
    error_message = "bridge.name is the name of a bridge device, such as br0, with up to 15 characters."
  }
}

variable "extra_bridges" {
  description = "Bridges that each hypervisor has already. Every member gets another NIC on each. A bridge with cidr needs one of each member's extra_addresses."
  type = list(object({
    name = string
    cidr = optional(string)
  }))
  default  = []
  nullable = false
}

variable "hypervisors" {
  description = "Hypervisors besides the provider's libvirt_uri, by names of your choice. bridge and pool_path are for a hypervisor that differs from the rest."
  type = map(object({
    uri       = string
    bridge    = optional(string)
    pool_path = optional(string)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = length(var.hypervisors) == 0 || var.bridge != null
    error_message = "Several hypervisors need bridge: guests on the NAT network of one hypervisor cannot reach the guests of another."
  }

  validation {
    condition     = alltrue([for hypervisor in var.hypervisors : can(regex("^[a-z0-9+]+://", hypervisor.uri))])
    error_message = "A hypervisor's uri is a libvirt URI, such as qemu+ssh://root@hv2/system."
  }

  validation {
    condition     = length(distinct(values(var.hypervisors)[*].uri)) == length(var.hypervisors)
    error_message = "Two hypervisors have the same uri."
  }
}

variable "image" {
  description = "The cloud image of the roles that name no other, as a file or a URL. It may be compressed with xz, gzip, bzip2 or zstd."
  type        = string
  default     = null
}

variable "images" {
  description = "More images, by names of your choice, which a role selects with its image. source and checksum are as image and image_checksum."
  type = map(object({
    source   = string
    checksum = optional(string)
  }))
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for name in keys(var.images) : can(regex("^[a-z0-9._-]{1,63}$", name))])
    error_message = "An image's name takes up to 63 lower-case letters, digits, dots, hyphens and underscores. The names are: ${join(", ", keys(var.images))}."
  }
}

variable "image_checksum" {
  description = "The SHA-256 or SHA-512 of image."
  type        = string
  default     = null

  validation {
    condition     = var.image_checksum == null || var.image != null
    error_message = "image_checksum is set, and image is not. An entry of images has its own checksum."
  }
}

variable "pool_path" {
  description = "The directory of the cluster's volumes. By default /var/lib/libvirt/<cluster_name>."
  type        = string
  default     = null
}

variable "guest_type" {
  description = "kvm or qemu. By default kvm where the hypervisor has it."
  type        = string
  default     = null
}

variable "ssh_user" {
  description = "The image's own user, such as debian or ubuntu. Scripts run as that user, and the inventory names it. By default scripts run as root."
  type        = string
  default     = null
}

variable "ssh_authorized_keys" {
  description = "Public keys to let in, besides the provider's own."
  type        = set(string)
  default     = null
}

variable "roles" {
  description = "The settings of etcd, controller, compute and service, as in ironic_cluster_role. A role that is left out has no members. image is a key of images, and members has settings for single members, such as compute-01."
  type = map(object({
    size                = number
    vcpu                = optional(number, 2)
    memory_mib          = optional(number, 2048)
    disk_gib            = optional(number)
    user_data           = optional(string)
    vars                = optional(map(string))
    max_fail_percentage = optional(number)
    quorum              = optional(bool)
    setup               = optional(string)
    check               = optional(string)
    drain               = optional(string)
    teardown            = optional(string)
    evict               = optional(string)
    member_triggers     = optional(map(string))
    image               = optional(string)
    serial              = optional(list(string))
    limit               = optional(set(string))
    skip                = optional(set(string))
    members = optional(map(object({
      hypervisor      = optional(string)
      address         = optional(string)
      extra_addresses = optional(set(string))
    })), {})
  }))
  nullable = false

  validation {
    condition     = length(setsubtract(keys(var.roles), local.role_names)) == 0
    error_message = "The roles are ${join(", ", local.role_names)}, and not ${join(", ", setsubtract(keys(var.roles), local.role_names))}."
  }

  validation {
    condition     = alltrue([for role in var.roles : try(role.size >= 0 && floor(role.size) == role.size, false)])
    error_message = "A role's size is a whole number, and may be 0."
  }

  validation {
    condition     = length(setsubtract(compact(values(var.roles)[*].image), keys(var.images))) == 0
    error_message = "A role's image is a key of images, and images lacks ${join(", ", setsubtract(compact(values(var.roles)[*].image), keys(var.images)))}."
  }

  validation {
    condition     = var.image != null || alltrue([for role in var.roles : role.image != null || role.size == 0])
    error_message = "These roles have no image: ${join(", ", [for name, role in var.roles : name if role.image == null && role.size != 0])}. Set the module's image, or give each role a key of images."
  }

  validation {
    condition     = alltrue([for name, role in var.roles : try(length(setsubtract(keys(role.members), formatlist("%s-%02d", name, range(1, role.size + 1)))) == 0, true)])
    error_message = "A key of a role's members is the name of a member, from <role>-01 up to the role's size. Correct the key, or remove it together with its member."
  }

  validation {
    condition     = length(setsubtract(compact(flatten([for role in var.roles : values(role.members)[*].hypervisor])), keys(var.hypervisors))) == 0
    error_message = "A member's hypervisor is a key of hypervisors, which lacks ${join(", ", setsubtract(compact(flatten([for role in var.roles : values(role.members)[*].hypervisor])), keys(var.hypervisors)))}. Leave hypervisor out for the provider's libvirt_uri."
  }

  validation {
    condition     = var.bridge == null || var.cidr == null || alltrue([for role in var.roles : length(compact(values(role.members)[*].address)) == role.size])
    error_message = "With bridge and cidr, every member needs an address in its role's members. To use your site's DHCP, leave cidr out."
  }

  validation {
    condition     = length(distinct(compact(flatten([for role in var.roles : values(role.members)[*].address])))) == length(compact(flatten([for role in var.roles : values(role.members)[*].address])))
    error_message = "Two members have the same address."
  }
}
