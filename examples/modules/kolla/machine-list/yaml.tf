locals {
  # Marked, so that a syntax error does not print the passwords.
  yaml_text = sensitive(var.format == "yaml" ? local.text : "[]")
  document  = nonsensitive(yamldecode(local.yaml_text))
  is_list   = can(concat(local.document, []))
  entries   = try(concat(local.document, []), [])

  # vars: { a: b } becomes vars.a, as in a CSV.
  yaml_fields = [
    for entry in local.entries : flatten([
      for key in try(keys(entry), []) :
      try([for inner in keys(entry[key]) : { key = "${key}.${inner}", value = entry[key][inner] }], [{ key = key, value = entry[key] }])
    ])
  ]

  yaml_records = [
    for i, fields in local.yaml_fields : {
      place  = "Entry ${i + 1}"
      fields = [for field in fields : { key = field.key, value = try(tostring(field.value), "?") } if field.value != null]
    }
  ]

  # yamldecode keeps the last of two equal keys, so a machine that lacks its dash would take the one before it off the list.
  bmcs_written = length(regexall("(?im)^[ \t-]*[\"']?bmc[ _-]address[\"']? *:", local.text))
  bmcs_read    = length([for field in flatten(local.yaml_fields) : field.key if can(regex("(?i)bmc[ _-]address$", field.key))])

  # YAML reads 012345 as 12345, no as false and 2024-01-01 as a time, and what was typed cannot be had back.
  yaml_problems = concat(
    local.is_list ? [] : ["The YAML must be a list, in which each machine starts with \"- name:\"."],
    var.format == "yaml" && local.is_list && local.bmcs_written > local.bmcs_read ? ["An entry has bmc_address twice. Start each machine with \"- \"."] : [],
    flatten([
      for i, fields in local.yaml_fields : [
        for field in fields : "Entry ${i + 1}: YAML does not read ${field.key} as text. Put its value in quotes."
        if field.value != null && !can(regex(local.ignored, lower(field.key))) && (
          !startswith(jsonencode(field.value), "\"") || try(!strcontains(local.text, regex("^\\d{4}-\\d\\d-\\d\\dT.*", field.value)), false)
        )
      ]
    ]),
  )
}
