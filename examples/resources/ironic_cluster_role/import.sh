terraform import ironic_cluster_role.compute demo/compute
