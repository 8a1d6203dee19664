resource "ironic_deploy_template" "no_smt" {
  name = "CUSTOM_NO_SMT"
  steps = [{
    interface = "bios"
    step      = "apply_configuration"
    priority  = 150
    args      = { settings = [{ name = "LogicalProc", value = "Disabled" }] }
  }]
}
