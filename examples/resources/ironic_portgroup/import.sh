# By name, MAC or UUID.
terraform import ironic_portgroup.bond master-0-bond0
