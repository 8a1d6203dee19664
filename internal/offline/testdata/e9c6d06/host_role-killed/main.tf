resource "ironic_cluster_role" "r" {
  cluster = "m8"
  name    = "web"

  setup       = "cd; echo setup $MEMBER_NAME >>m8.log; if [ $MEMBER_NAME = b ] && [ -e m8.fault ]; then . ./m8.fault; fi"
  teardown    = "cd; echo teardown $MEMBER_NAME >>m8.log"
  environment = { V = 1 }
  serial      = 1
  instances = {
    a = { address = "127.0.0.1", port = 33163 }
    b = { address = "127.0.0.1", port = 40443 }
  }
}
