# By MAC or UUID.
terraform import ironic_port.storage 52:54:00:aa:00:02
