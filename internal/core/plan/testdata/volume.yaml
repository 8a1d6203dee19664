# Each case is laid over this volume, whose configuration is what its state has.
common:
  prior: &volume {name: disk, pool: p, source: os.img, format: qcow2, size_gib: 2}
  want: *volume
  seen: {host_uri: "qemu:///system", path: /p/disk, bytes: 2147483648}

cases:
  nothing has changed:
    plan: keep

  it grows:
    given: {want: {size_gib: 3}}
    plan: keep

  its size is unknown:
    given: {want: {size_gib: 0}, unknown: [size_gib]}
    plan: keep

  it cannot shrink:
    given: {want: {size_gib: 1}}
    plan: |
      keep
      error in size_gib: the volume has 2 GiB, and a disk cannot shrink to 1 without losing data. To replace it with a smaller volume, and lose its data, change its name

  an operator has grown it:
    given: {seen: {bytes: 4294967296}}
    plan: |
      keep
      Volume disk is larger than size_gib | The volume has been grown to 4 GiB outside Terraform, and keeps that size. Raise size_gib to match.

  another source:
    given: {want: {source: new.img}}
    plan: |
      replace for source
      permit: delete
      Volume disk: this plan erases disks | The volume is replaced. Changed: source.

  an unknown source:
    given: {want: {source: ""}, unknown: [source]}
    plan: |
      replace for source
      permit: delete
      Volume disk: this plan erases disks | The volume is replaced. Changed: source. Known only after apply, and so taken as changed: source.

  an unknown source with the same checksum:
    given: {prior: {source_checksum: "sha256:aa"}, want: {source: "", source_checksum: "sha256:aa"}, unknown: [source]}
    plan: keep

  a first checksum, which is unknown:
    given: {unknown: [source_checksum]}
    plan: keep

  another hypervisor:
    given: {relocated: true}
    plan: |
      replace for uri
      permit: delete
      Volume disk: this plan erases disks | The volume is replaced. Changed: uri.

  someone else's volume is not erased:
    given: {want: {name: new}, seen: {foreign: true}}
    plan: replace for name

  an import records the source:
    given: {prior: {source: ""}, imported: true}
    plan: keep

  an import erases nothing:
    given: {want: {format: raw}, imported: true}
    plan: replace for format
