variables {
  format = "csv"
  roles  = ["control", "compute"]
}

run "no_header" {
  command = plan

  variables {
    text = "c1,control,52:54:00:aa:00:01,bmc1,admin,secret\n"
  }

  expect_failures = [output.machines]

  assert {
    condition = tolist(local.problems) == tolist([
      "The first row must name the columns: name, role, mac, bmc_address, bmc_username, bmc_password.",
    ])
    error_message = join("\n", local.problems)
  }
}

run "no_machines" {
  command = plan

  variables {
    text = "name,role,mac,bmc_address,bmc_username,bmc_password\n,,,,,\n"
  }

  expect_failures = [output.machines]

  assert {
    condition = tolist(local.problems) == tolist([
      "The list has no machines. To remove them all, destroy the module.",
    ])
    error_message = join("\n", local.problems)
  }
}

run "broken_rows" {
  command = plan

  variables {
    text = "name,role,mac,bmc_address,bmc_username,bmc_password,\n\nc1,control,52:54:00:aa:00:01,bmc1,admin,se,cret\nc1,control,52:54:00:aa:00:01,bmc1,admin,s,e,c\nc1,control,52:54:00:aa:00:01,bmc1,admin,\"secret,\n"
  }

  expect_failures = [output.machines]

  assert {
    condition = tolist(local.problems) == tolist([
      "Row 4 has 8 cells, and the header 7. A cell with \",\" in it needs double quotes.",
      "Row 3 has a value in a column with no name.",
      "Row 4 has a value in a column with no name.",
      "Row 5 has a cell whose opening quote does not close at its end.",
    ])
    error_message = join("\n", local.problems)
  }
}

run "wrong_columns" {
  command = plan

  variables {
    text = "name,role,mac,bmc_address,bmc_username,password,MAC\nc1,control,52:54:00:aa:00:01,bmc1,admin,secret,x\n"
  }

  expect_failures = [output.machines]

  assert {
    condition = tolist(local.problems) == tolist([
      "No machine has bmc_password.",
      "\"password\" is none of name, role, mac, bmc_address, bmc_username, bmc_password, address, driver, driver_info.<key>, vars.<name> and notes. To have it ignored, start it with #.",
      "mac is given twice.",
    ])
    error_message = join("\n", local.problems)
  }
}

run "wrong_cells" {
  command = plan

  variables {
    text = "name,role,mac,bmc_address,bmc_username,bmc_password\nc1,control,52:54:00:aa:00:01,bmc1,admin,\nC1,contorl,52-54-00-AA-00-01,bmc2,admin,secret\nc 3,compute,5.254E+11,bmc3,admin,secret\n"
  }

  expect_failures = [output.machines]

  assert {
    condition = tolist(local.problems) == tolist([
      "Row 2 has no bmc_password.",
      "Row 4: the name is not a hostname. It takes letters, digits, hyphens and dots.",
      "Row 3: the role is none of compute, control. Correct it, or add it to roles.",
      "Row 4: the mac is not six pairs of hex digits, such as 52:54:00:aa:00:01.",
      "Row 2 and Row 3 have the same name.",
      "Row 2 and Row 3 have the same mac.",
    ])
    error_message = join("\n", local.problems)
  }
}

run "yaml_that_is_not_text" {
  command = plan

  variables {
    format = "yaml"
    text   = "- { mac: 525400123456, bmc_password: 012345 }\n- bmc_password: no\n- bmc_password: 2024-01-01\n- vars: { mode: 0644 }\n"
  }

  expect_failures = [output.machines]

  assert {
    condition = tolist(local.problems) == tolist([
      "Entry 1: YAML does not read bmc_password as text. Put its value in quotes.",
      "Entry 1: YAML does not read mac as text. Put its value in quotes.",
      "Entry 2: YAML does not read bmc_password as text. Put its value in quotes.",
      "Entry 3: YAML does not read bmc_password as text. Put its value in quotes.",
      "Entry 4: YAML does not read vars.mode as text. Put its value in quotes.",
    ])
    error_message = join("\n", local.problems)
  }
}

run "yaml_that_is_no_list" {
  command = plan

  variables {
    format = "yaml"
    text   = "c1: { role: control }\n"
  }

  expect_failures = [output.machines]

  assert {
    condition = tolist(local.problems) == tolist([
      "The YAML must be a list, in which each machine starts with \"- name:\".",
    ])
    error_message = join("\n", local.problems)
  }
}

run "ditto_marks_that_swallow_a_row" {
  command = plan

  variables {
    text = "name,role,mac,bmc_address,bmc_username,bmc_password,notes\nc1,control,52:54:00:aa:00:01,bmc1,admin,secret,\"\nc2,compute,52:54:00:aa:00:02,bmc2,admin,secret,\"\n"
  }

  expect_failures = [output.machines]

  assert {
    condition     = tolist(local.problems) == tolist(["Row 2 has a cell whose quotes enclose the next row. Take out the stray quotes."])
    error_message = join("\n", local.problems)
  }
}

run "yaml_that_lacks_a_dash" {
  command = plan

  variables {
    format = "yaml"
    text   = "- name: c1\n  bmc_address: bmc1\n  name: c2\n  bmc_address: bmc2\n"
  }

  expect_failures = [output.machines]

  assert {
    condition     = tolist(local.problems) == tolist(["An entry has bmc_address twice. Start each machine with \"- \"."])
    error_message = join("\n", local.problems)
  }
}
