# By name, or by id. All its endpoints come with it.
terraform import ironic_catalog_service.ironic ironic
