# CoreOS ignores a config drive's network data. So each machine's own settings go into its Ignition config, as files.
locals {
  hostname_pattern     = "^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$"
  keyfile_name_pattern = "^\\w[\\w.-]*$"

  machines        = merge(var.masters, var.workers)
  shared_ignition = { for name in keys(local.machines) : name => contains(keys(var.masters), name) ? var.master_ignition : var.worker_ignition }

  files = {
    for name, machine in local.machines : name => concat(
      [for hostname in compact([machine.hostname]) : { path = "/etc/hostname", mode = parseint("644", 8), text = "${hostname}\n" }],
      # NetworkManager ignores a keyfile that other users can read.
      [for keyfile, text in machine.network_keyfiles : {
        path = "/etc/NetworkManager/system-connections/${trimsuffix(keyfile, ".nmconnection")}.nmconnection", mode = parseint("600", 8), text = text
      }],
    )
  }

  # Ignition refuses two entries for one path, so a machine's own file takes the place of the shared one.
  storage = {
    for name, files in local.files : name => merge(try(jsondecode(local.shared_ignition[name]).storage, null), {
      files = concat(
        try([for file in jsondecode(local.shared_ignition[name]).storage.files : file if !contains(files[*].path, file.path)], []),
        [for file in files : { path = file.path, mode = file.mode, overwrite = true, contents = { source = "data:;base64,${base64encode(file.text)}" } }],
      )
    })
  }

  # A machine with no files of its own gets the shared config byte for byte.
  ignition = {
    for name, text in local.shared_ignition : name => length(local.files[name]) == 0 ? text : jsonencode(merge(jsondecode(text), { storage = local.storage[name] }))
  }

  metadata = { for name, machine in local.machines : name => machine.hostname == null ? null : { hostname = machine.hostname } }
}
