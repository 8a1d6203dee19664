output "machines" {
  description = "The machines by name, without their passwords."
  value       = { for machine in local.machines : machine.name => { for key, value in machine : key => value if key != "place" } if length(local.problems) == 0 }

  precondition {
    condition     = length(local.problems) == 0
    error_message = "The list of machines cannot be used:\n\n${join("\n", local.problems)}"
  }
}

output "bmc_passwords" {
  description = "The passwords by name."
  sensitive   = true
  value       = { for i, machine in local.machines : machine.name => local.records[i].cells.bmc_password if length(local.problems) == 0 }
}
