# Each machine's network_data.json, for its config drive.
locals {
  subnets = try(var.network.subnets, {})
  bond    = try(var.network.bond, null)
  mtu     = try(var.network.mtu, null)

  # The link that carries the VLANs and the untagged subnets.
  trunk = local.bond == null ? "nic0" : "bond0"

  networked = { for name, machine in module.list.machines : name => machine if var.network != null && !contains(var.dead, name) }

  given_macs = {
    for name, machine in local.networked : name => try(
      coalesce(var.machine_settings[name].macs),
      local.bond == null ? [machine.mac] : module.list.nodes[name].ports[*].address,
    )
  }

  # A MAC that cannot be read becomes "", which network_problems reports.
  macs = {
    for name, macs in local.given_macs : name => [
      for mac in macs : try(join(":", regexall("..", regex("^[0-9a-f]{12}$", replace(lower(mac), "/[:. -]/", "")))), "")
    ]
  }

  # The names of the subnets that hold each address of a machine.
  addresses = {
    for name, machine in local.networked : name => {
      for address in distinct(compact(concat([machine.address], try(var.machine_settings[name].extra_addresses, [])))) : address => [
        for key, subnet in local.subnets : key
        if try(cidrsubnet("${address}/${split("/", subnet.cidr)[1]}", 0, 0) == cidrsubnet(subnet.cidr, 0, 0), false)
      ]
    }
  }

  # A machine is on the subnets that hold its addresses, and on those that have no cidr.
  subnets_of = {
    for name, addresses in local.addresses : name => {
      for key, subnet in local.subnets : key => subnet if subnet.cidr == null || contains(flatten(values(addresses)), key)
    }
  }

  # The names of a machine's subnets, by VLAN.
  vlans = { for name, subnets in local.subnets_of : name => { for key, subnet in subnets : subnet.vlan => key... if subnet.vlan != null } }

  links = {
    for name, macs in local.macs : name => concat(
      [for i, mac in macs : { id = "nic${i}", type = "phy", ethernet_mac_address = mac, mtu = local.mtu }],
      [
        for bond in [local.bond] : {
          id                    = "bond0"
          type                  = "bond"
          ethernet_mac_address  = try(macs[0], null)
          mtu                   = local.mtu
          bond_links            = [for i, mac in macs : "nic${i}"]
          bond_mode             = bond.mode
          bond_miimon           = bond.miimon
          bond_xmit_hash_policy = bond.xmit_hash_policy
        } if bond != null
      ],
      [
        for vlan, keys in local.vlans[name] : {
          id               = "vlan${vlan}"
          type             = "vlan"
          vlan_link        = local.trunk
          vlan_id          = tonumber(vlan)
          vlan_mac_address = try(macs[0], null)
          mtu              = try(coalesce(local.subnets[keys[0]].mtu), local.mtu)
        }
      ],
    )
  }

  network_data = {
    for name, links in local.links : name => jsonencode({
      links = [for link in links : { for key, value in link : key => value if value != null }]
      networks = flatten([
        for address, keys in local.addresses[name] : [
          for key in keys : {
            id         = key
            network_id = key
            type       = "ipv4"
            link       = local.subnets[key].vlan == null ? local.trunk : "vlan${local.subnets[key].vlan}"
            ip_address = address
            netmask    = cidrnetmask(local.subnets[key].cidr)
            routes     = [for gateway in compact([local.subnets[key].gateway]) : { network = "0.0.0.0", netmask = "0.0.0.0", gateway = gateway }]
          }
        ]
      ])
      services = [for address in var.network.dns : { type = "dns", address = address }]
    })
  }

  address_owners = transpose({ for name, addresses in local.addresses : name => keys(addresses) })
  mac_owners     = transpose(local.macs)

  machine_network_problems = {
    for name, machine in local.networked : name => flatten([
      machine.address == null ? ["${name} has no address in the list."] : [],
      [for address, keys in local.addresses[name] : "${name}: ${address} is not an IPv4 address in any of network.subnets." if length(keys) == 0],
      [for address, keys in local.addresses[name] : "${name}: ${address} is in the subnets ${join(" and ", keys)}, which overlap." if length(keys) > 1],
      [
        for key, subnet in local.subnets_of[name] : "${name} has more than one address in the subnet ${key}."
        if length([for keys in local.addresses[name] : key if contains(keys, key)]) > 1
      ],
      [for key, subnet in local.subnets_of[name] : "${name} has the address of the gateway of ${key}." if contains(keys(local.addresses[name]), coalesce(subnet.gateway, "none"))],
      [
        for address in keys(local.addresses[name]) : "${name}: the address ${address} is given to ${join(" and ", local.address_owners[address])}."
        if length(local.address_owners[address]) > 1
      ],
      [for vlan, keys in local.vlans[name] : "${name} is on the subnets ${join(" and ", keys)}, which both have the VLAN ${vlan}." if length(keys) > 1],
      length(compact(values(local.subnets_of[name])[*].gateway)) > 1 ? ["${name} is on more than one subnet with a gateway. A machine has one default route."] : [],
      [for i, mac in local.macs[name] : "${name}: ${jsonencode(local.given_macs[name][i])} in macs is not a MAC." if mac == ""],
      [for mac in distinct(compact(local.macs[name])) : "${name}: the MAC ${mac} is given to ${join(" and ", local.mac_owners[mac])}." if length(local.mac_owners[mac]) > 1],
      length(local.macs[name]) == 0 ? ["${name} has an empty list of macs."] : [],
      local.bond == null && length(local.macs[name]) > 1 ? ["${name} has several macs, and network has no bond."] : [],
      local.bond != null && length(local.macs[name]) == 1 && try(var.machine_settings[name].macs, null) == null
      ? ["${name} has only one MAC in the list. Give the MACs of its bond as macs in machine_settings."] : [],
    ])
  }

  network_problems = { for role, members in local.members : role => flatten([for name in keys(members) : lookup(local.machine_network_problems, name, [])]) }
}
