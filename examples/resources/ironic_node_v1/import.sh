# By name or UUID.
terraform import ironic_node_v1.master master-0
