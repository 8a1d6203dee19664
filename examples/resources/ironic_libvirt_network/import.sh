# By name or UUID.
terraform import ironic_libvirt_network.lab lab
