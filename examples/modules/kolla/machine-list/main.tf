# Checks the records of either format. No message may quote a password.
locals {
  text = replace(trimprefix(var.text, "\ufeff"), "/\r\n?/", "\n")

  required = ["name", "role", "mac", "bmc_address", "bmc_username", "bmc_password"]
  optional = ["address", "driver"]
  ignored  = "^(notes?$|#)"

  # Each key has a list of values, to tell when it is given twice.
  given = [
    for record in concat(local.csv_records, local.yaml_records) : {
      place  = record.place
      values = { for field in record.fields : replace(lower(trimspace(field.key)), "/[\\s\u00a0-]+/", "_") => field.value... }
    }
  ]
  columns = distinct(flatten([for record in local.given : keys(record.values)]))

  records = [
    for record in local.given : {
      place = record.place
      cells = { for key, values in record.values : key => key == "bmc_password" ? values[0] : trimspace(values[0]) if trimspace(values[0]) != "" }
    }
  ]

  machines = [
    for record in local.records : {
      place        = record.place
      name         = lower(lookup(record.cells, "name", ""))
      role         = lower(lookup(record.cells, "role", ""))
      mac          = try(join(":", regexall("..", regex("^[0-9a-f]{12}$", replace(lower(record.cells.mac), "/[:.-]/", "")))), "")
      address      = try(lower(record.cells.address), null)
      driver       = lower(lookup(record.cells, "driver", "ipmi"))
      bmc_address  = lookup(record.cells, "bmc_address", "")
      bmc_username = lookup(record.cells, "bmc_username", "")
      driver_info  = { for key, value in record.cells : trimprefix(key, "driver_info.") => value if startswith(key, "driver_info.") }
      vars         = { for key, value in record.cells : trimprefix(key, "vars.") => value if startswith(key, "vars.") }
    }
  ]

  column_problems = length(local.records) == 0 ? ["The list has no machines. To remove them all, destroy the module."] : flatten([
    [for column in local.required : "No machine has ${column}." if !contains(local.columns, column)],
    [
      for column in local.columns :
      "\"${column}\" is none of ${join(", ", local.required, local.optional)}, driver_info.<key>, vars.<name> and notes. To have it ignored, start it with #."
      if !contains(concat(local.required, local.optional), column) && !can(regex("${local.ignored}|^(driver_info|vars)\\..", column))
    ],
    distinct(flatten([
      for record in local.given : [for key, values in record.values : "${key} is given twice." if length(values) > 1 && !can(regex(local.ignored, key))]
    ])),
  ])

  machine_problems = flatten([
    [for record in local.records : [for key in local.required : "${record.place} has no ${key}." if !contains(keys(record.cells), key)]],
    [
      for machine in local.machines : "${machine.place}: the name is not a hostname. It takes letters, digits, hyphens and dots."
      if !can(regex("^$|^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$", machine.name))
    ],
    [
      for machine in local.machines : "${machine.place}: the role is none of ${join(", ", var.roles)}. Correct it, or add it to roles."
      if machine.role != "" && !contains(var.roles, machine.role)
    ],
    [
      for i, machine in local.machines : "${machine.place}: the mac is not six pairs of hex digits, such as 52:54:00:aa:00:01."
      if machine.mac == "" && contains(keys(local.records[i].cells), "mac")
    ],
    [
      for key in ["name", "mac", "address"] : [
        for value, places in { for machine in local.machines : machine[key] => machine.place... if length(compact([machine[key]])) > 0 } :
        "${join(" and ", places)} have the same ${key}." if length(places) > 1
      ]
    ],
  ])

  # One cause would show again at each later stage.
  problems = try(coalescelist(local.csv_problems, local.yaml_problems, local.column_problems, local.machine_problems), [])
}
