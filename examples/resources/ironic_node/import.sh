# By name or UUID.
terraform import ironic_node.master master-0
