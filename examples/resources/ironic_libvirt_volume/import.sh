# By path, by pool and name, or by a name that only one pool has.
terraform import ironic_libvirt_volume.data lab/data.qcow2
