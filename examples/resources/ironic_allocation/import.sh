# By name or UUID.
terraform import ironic_allocation.worker worker-0
