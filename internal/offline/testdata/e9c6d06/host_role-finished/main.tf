resource "ironic_cluster_role" "r" {
  cluster = "m1"
  name    = "web"

  setup       = "cd; echo setup $MEMBER_NAME >>m1.log; if [ $MEMBER_NAME = b ] && [ -e m1.fault ]; then . ./m1.fault; fi"
  teardown    = "cd; echo teardown $MEMBER_NAME >>m1.log"
  environment = { V = 1 }
  serial      = 1
  instances = {
    a = { address = "127.0.0.1", port = 38499 }
    b = { address = "127.0.0.1", port = 36935 }
  }
}
