# By name or UUID.
terraform import ironic_libvirt_domain.bootstrap bootstrap

# For a resource that sets uri.
terraform import ironic_libvirt_domain.bootstrap 'qemu+ssh://root@hv2/system|bootstrap'
