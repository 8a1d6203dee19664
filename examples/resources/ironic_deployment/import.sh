# By the node's name or UUID.
terraform import ironic_deployment.worker worker-0
