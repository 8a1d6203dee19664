# The scripts that run kolla-ansible, and the inventory that they give it.
locals {
  kolla_roles = try(var.kolla_ansible.roles, [])

  kolla_timeouts = {
    create = try(var.timeouts.create, null)
    update = try(var.timeouts.update, null)
    login  = try(var.timeouts.login, null)
    member = try(coalesce(var.timeouts.member), "2h")
    script = try(coalesce(var.timeouts.script), "1h")
  }

  # install is a before_join, which runs only for new and reinstalled members. update is a setup, which runs on all members when its text changes.
  kolla_scripts = {
    for role in local.kolla_roles : role => {
      for script in compact(["install", var.kolla_ansible.update_trigger == null ? "" : "update"]) :
      script => templatefile("${path.module}/scripts/kolla-ansible.sh.tftpl", {
        script   = script
        trigger  = script == "update" ? sha256(var.kolla_ansible.update_trigger) : ""
        commands = var.kolla_ansible[script]
        # Each word is in single quotes, so the shell expands nothing in it.
        words = [
          for word in concat([var.kolla_ansible.executable, var.kolla_ansible.inventory], var.kolla_ansible.arguments) : "'${replace(word, "'", "'\\''")}'"
        ]
      })
    }
  }

  # The output inventory comes from the roles, so no role can use it. This one comes from the list.
  kolla_hosts = {
    for role, members in local.members : role => {
      for name, machine in members : name => {
        fqdn    = name
        address = machine.address
        port    = null
        status  = "ready"
        vars    = merge(try(var.roles[role].vars, null), machine.vars)
      } if !contains(try(coalesce(var.roles[role].skip), []), name)
    }
  }

  # Each member of the role has a file of its own, so that the script can leave out those that are not installed yet.
  # The file _others has all groups, and the hosts of the other roles.
  kolla_inventory_files = {
    for role in local.kolla_roles : role => merge(
      {
        _others = provider::ironic::ansible_inventory([
          for other, hosts in local.kolla_hosts : { name = other, groups = local.groups[other], members = { for name, host in hosts : name => host if other != role } }
        ])
      },
      { for name, host in local.kolla_hosts[role] : name => provider::ironic::ansible_inventory([{ name = role, groups = local.groups[role], members = { (name) = host } }]) },
    )
  }

  # Each line starts with the name of its file. The role gets this text in environment_wo: in setup or environment, every new row would update all members.
  kolla_inventory = {
    for role, files in local.kolla_inventory_files : role => base64gzip(join("", flatten([
      for file, text in files : [for line in split("\n", chomp(text)) : "${file} ${line}\n"]
    ])))
  }
}
