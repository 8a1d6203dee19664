# By name or UUID.
terraform import ironic_deploy_template.no_smt CUSTOM_NO_SMT
