# Each case is laid over this running guest, whose configuration is what it has.
common:
  want: &guest
    name: g
    machine: q35
    vcpu: 1
    disks: [{volume_id: /p/disk}]
    network_interfaces: [{network: lab, mac: "52:54:00:00:00:01"}]
  seen: {installed: {domain: *guest}}
  active: true

cases:
  nothing has changed:
    plan: keep

  a NIC keeps its MAC:
    given: {want: {network_interfaces: [{network: lab, mac: ""}]}}
    plan: keep

  more CPUs:
    given: {want: {vcpu: 2}}
    plan: |
      redefine
      permit: restart
      Domain g: this plan restarts it | Changed: vcpu.

  more CPUs while it is off:
    given: {want: {vcpu: 2}, active: false}
    plan: redefine

  an unknown number of CPUs:
    given: {want: {vcpu: 0}, unknown: [vcpu]}
    plan: |
      redefine
      permit: restart
      Domain g: this plan restarts it, depending on values known only after apply | Changed: vcpu. Known only after apply, and so taken as changed: vcpu.

  a shutdown:
    given: {want: {running: false}}
    plan: |
      keep
      permit: restart
      Domain g: this plan shuts it down | The guest is asked to shut down, and its power is cut if that takes more than shutdown_timeout. It keeps its UUID and its disks.

  running is unknown:
    given: {unknown: [running]}
    plan: |
      keep
      permit: restart
      Domain g: this plan may shut it down | running is known only after apply.

  a restart that was cut short before the shutdown:
    given: {seen: {restart: true}}
    plan: |
      redefine
      permit: restart
      Domain g: this plan restarts it | An earlier apply has changed it, and was cut short.

  a restart that was cut short after the shutdown:
    given: {seen: {restart: true}, active: false}
    plan: |
      redefine
      Domain g: this plan starts it | An earlier apply has shut it down for a restart, and did not get it running again.

  another machine type:
    given: {want: {machine: pc}}
    plan: |
      replace for machine
      permit: restart
      Domain g: this plan replaces it | Changed: machine.

  its disk is replaced:
    given: {want: {disks: [{volume_id: ""}]}, unknown: [disks], replacedVolumes: [/p/disk]}
    plan: |
      replace for disks
      permit: restart
      Domain g: this plan replaces it | Changed: disks. Known only after apply, and so taken as changed: disks.

  its network is replaced by one of another name:
    given: {want: {network_interfaces: [{network: new}]}, replacedNetworks: [lab]}
    plan: |
      replace for network_interfaces
      permit: restart
      Domain g: this plan replaces it | Changed: network_interfaces.

  an import stops nothing:
    given: {want: {machine: pc}, imported: true}
    plan: replace for machine
