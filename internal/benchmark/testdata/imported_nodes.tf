variable "size" {
  type = number
}

resource "ironic_node" "m" {
  count          = var.size
  name           = "m-${count.index}"
  driver         = "sim"
  resource_class = "rack"
  driver_info    = { sim_clean_wait = 3, sim_deploy_wait = 7 }
  ports          = [{ address = format("52:54:00:00:%02x:%02x", floor(count.index / 256), count.index % 256) }]
}

import {
  for_each = range(var.size)
  to       = ironic_node.m[each.value]
  id       = "m-${each.value}"
}
