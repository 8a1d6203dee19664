# By MAC or UUID.
terraform import ironic_port_v1.master 52:54:00:aa:00:01
