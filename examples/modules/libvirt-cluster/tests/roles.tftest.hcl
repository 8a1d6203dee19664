# The lab gives image and pool_path.
variables {
  cluster_name = "kube"
  domain       = "lab.test"
  cidr         = "192.0.2.0/24"
  guest_type   = "qemu"
}

run "an_address_is_not_a_subnet" {
  command = plan

  variables {
    cidr  = "192.0.2.1"
    roles = {}
  }

  expect_failures = [var.cidr]
}

run "an_unknown_role_is_refused" {
  command = plan

  variables {
    roles = { worker = { size = 1 } }
  }

  expect_failures = [var.roles]
}

run "each_role_may_have_members" {
  command = plan

  variables {
    roles = { etcd = { size = 3 }, controller = { size = 3 }, compute = { size = 2 }, service = { size = 1 } }
  }

  assert {
    condition     = { for name, members in output.members : name => length(members) } == { etcd = 3, controller = 3, compute = 2, service = 1 }
    error_message = "A role has the wrong number of members."
  }

  assert {
    condition     = [for name, role in ironic_cluster_role.role : name if role.quorum] == ["etcd"]
    error_message = "etcd, and no other role, must keep a quorum."
  }
}

run "all_roles_may_be_empty" {
  variables {
    roles = { etcd = { size = 0 } }
  }

  assert {
    condition     = length(yamldecode(output.inventory).all.children.all_nodes.children) == 4 && !can(yamldecode(output.inventory).all.hosts)
    error_message = "The inventory must have the four groups, and no host."
  }
}

run "a_member_is_in_the_inventory" {
  variables {
    roles = { controller = { size = 1, vcpu = 1, memory_mib = 192, vars = { os = "tiny" } } }
  }

  assert {
    condition     = output.members.controller["controller-01"].status == "ready" && length(output.degraded_members) == 0
    error_message = "The member is not ready."
  }

  assert {
    condition     = keys(yamldecode(output.inventory).all.children.controller_nodes.hosts) == ["controller-01.kube.lab.test"]
    error_message = "The member is not in its role's group."
  }

  assert {
    condition = yamldecode(output.inventory).all.hosts == {
      "controller-01.kube.lab.test" = { ansible_host = regex("^192\\.0\\.2\\.\\d+$", output.members.controller["controller-01"].address), os = "tiny" }
    }
    error_message = "The inventory must have that member alone, with its address and variables."
  }
}
