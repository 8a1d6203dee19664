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
      Domain g: this plan shuts it down | The guest is asked to shut down, and its power is cut if that takes more than shutdown_timeout. The guest keeps its UUID and its disks.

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
      Domain g: this plan restarts it | An earlier apply changed the domain, and was cut short before the guest had restarted.

  a restart that was cut short after the shutdown:
    given: {seen: {restart: true}, active: false}
    plan: |
      redefine
      Domain g: this plan starts it | An earlier apply shut the guest down for a restart, and did not get it running again.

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

  a NIC moves to another network, and cloud-init finds it by its MAC:
    given:
      want: {cloud_init: {}, network_interfaces: [{network: other, mac: ""}]}
      seen: {installed: {network: 055539df4a0b804c58caf46c0cd2941af10d64c1395ddd8e50b5f55d945841e6}}
    plan: |
      redefine
      permit: restart
      Domain g: this plan restarts it | Changed: cloud_init, network_interfaces.

  cloud-init ignores a new network configuration:
    given:
      want: {cloud_init: {network_config: "version: 2"}}
      seen: {installed: {network: 055539df4a0b804c58caf46c0cd2941af10d64c1395ddd8e50b5f55d945841e6}}
    plan: |
      redefine
      permit: restart
      Domain g: this plan restarts it | Changed: cloud_init.
      Domain g: the guest will not take its new network settings | cloud-init sets up the network only at a guest's first boot. It ignores a later network configuration, a new NIC and a new MAC address. Change the settings inside the guest. Or install the guest again, which loses its data: replace its root volume, or use member_triggers if it is a member of a role.

  cloud-init has been told to set up the network at every boot:
    given: {want: {cloud_init: {network_config: "version: 2"}}, seen: {installed: {network: boot}}}
    plan: |
      redefine
      permit: restart
      Domain g: this plan restarts it | Changed: cloud_init.

  a TPM and a disk's cache that no attribute names are left alone:
    given: {seen: {installed: {domain: {tpm: true, secure_boot: true, cpu_model: EPYC, disks: [{volume_id: /p/disk, cache: none}]}}}}
    plan: keep

  the TPM is removed while the guest is off:
    given: {want: {tpm: false}, seen: {installed: {domain: {tpm: true}}}, active: false}
    plan: |
      redefine
      Domain g: this plan removes its TPM | libvirt may delete the TPM's state. A disk whose key is sealed in the TPM then opens only with its recovery key.
