resource "ironic_cluster_role" "r" {
  cluster = "m9"
  name    = "web"

  setup       = "cd; echo setup $MEMBER_NAME >>m9.log; if [ $MEMBER_NAME = b ] && [ -e m9.fault ]; then . ./m9.fault; fi"
  teardown    = "cd; echo teardown $MEMBER_NAME >>m9.log"
  environment = { V = 1 }
  serial      = 1
  instances = {
    a = { address = "127.0.0.1", port = 43335 }
    b = { address = "127.0.0.1", port = 41973 }
  }
}
