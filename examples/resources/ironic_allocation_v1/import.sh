# By name or UUID.
terraform import ironic_allocation_v1.master master-0
