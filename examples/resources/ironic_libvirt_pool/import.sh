# By name or UUID.
terraform import ironic_libvirt_pool.lab lab
