variable "text" {
  description = "The content of the list."
  type        = string
}

variable "format" {
  description = "csv or yaml."
  type        = string

  validation {
    condition     = contains(["csv", "yaml"], var.format)
    error_message = "format is csv or yaml."
  }
}

variable "roles" {
  description = "The roles that a machine may have."
  type        = set(string)
}
