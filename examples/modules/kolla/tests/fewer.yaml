- name: kolla-ctl-1
  role: control
  address: 192.0.2.11
  mac: "52:54:02:00:00:01"
  driver: sim
  bmc_address: 192.0.2.111
  bmc_username: admin
  bmc_password: "012345"
  vars:
    network_interface: eno1
