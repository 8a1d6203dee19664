# Of the three computes in machines.csv, one fails every deploy and one has a dead BMC.
# The lab's Nova has a nova-compute for kolla-cmp-1.
variables {
  cluster_name  = "kolla"
  machines_file = "tests/machines.csv"
  instance_info = { image_source = "http://127.0.0.1/one.qcow2" }
  user_data     = "#cloud-config\n"
  max_attempts  = 1
}

run "mistakes_are_refused" {
  command = plan

  variables {
    max_fail_percentage = 101
    max_attempts        = 0
  }

  expect_failures = [var.max_fail_percentage, var.max_attempts]
}

run "the_global_budget_holds" {
  variables {
    max_fail_percentage = 67
    roles               = { control = { groups = ["control", "network"] } }
  }

  assert {
    condition     = output.degraded_members == ["kolla-cmp-2", "kolla-cmp-3"] && output.nova_compute == null
    error_message = "The two bad machines, and no others, must be degraded."
  }

  assert {
    condition = { for name, group in yamldecode(output.inventory).all.children : name => keys(group.children) if can(group.children) } == {
      control = ["control_nodes"], network = ["control_nodes", "network_nodes"], compute = ["compute_nodes"], monitoring = ["monitoring_nodes"], storage = ["storage_nodes"]
    }
    error_message = "The inventory lacks kolla's groups."
  }

  assert {
    condition     = yamldecode(output.inventory).all.hosts["kolla-ctl-1"] == { ansible_host = "192.0.2.11", network_interface = "eno1" }
    error_message = "A host lacks its address or variables."
  }

  assert {
    condition     = ironic_node.machine["kolla-ctl-1"].driver_secrets.sim_password == "012345"
    error_message = "The password has not stayed text."
  }
}

run "a_role_has_its_own_budget_and_nova_is_awaited" {
  variables {
    max_fail_percentage   = 0
    roles                 = { compute = { max_fail_percentage = 67 } }
    wait_for_nova_compute = { extra_hosts = ["kolla-ctl-1-ironic"], max_fail_percentage = 50, timeout = "10s" }
  }

  assert {
    condition     = output.nova_compute == { registered = tolist(["kolla-cmp-1"]), missing = tolist(["kolla-ctl-1-ironic"]) }
    error_message = "The wait must cover the ready compute and the extra host."
  }
}

run "machines_leave_the_list" {
  variables {
    machines_file = "tests/fewer.yaml"
    user_data     = "#cloud-config\n# This must not reinstall the machine that stays.\n"
  }

  assert {
    condition     = keys(ironic_node.machine) == ["kolla-ctl-1"] && length(output.members.compute) == 0
    error_message = "A compute is left."
  }

  assert {
    condition     = output.members.control == run.the_global_budget_holds.members.control
    error_message = "The machine that stays has changed."
  }
}
