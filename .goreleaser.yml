# The names are those that the Terraform and OpenTofu registries look for. `make dist` builds them without publishing.
version: 2
project_name: terraform-provider-ironic

builds:
  - binary: "{{ .ProjectName }}_v{{ .Version }}"
    # On one line: `make dist TARGETS=...` replaces it.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

# The registries take a binary signature, not an armored one.
signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

snapshot:
  version_template: "{{ .Env.VERSION }}"

release:
  extra_files: *manifest

changelog:
  disable: true
