#!/usr/bin/env bash
# Builds the files of a release into dist/, and publishes nothing.
# TARGETS, such as "linux_amd64 darwin_arm64", replaces the systems. GPG_FINGERPRINT names a key that signs the sums.
set -euo pipefail
cd "$(dirname "$0")/.."

VERSION=$(scripts/version.sh)
export VERSION
flags=(--snapshot --clean --parallelism 1)
[[ ${GPG_FINGERPRINT:-} ]] || flags+=(--skip sign)

# GoReleaser has no flag that picks the targets of a release.
sed "${TARGETS:+s/targets: .*/targets: [${TARGETS// /,}]/}" .goreleaser.yml | goreleaser release --config - "${flags[@]}"
# It adds the manifest only when it publishes.
cp terraform-registry-manifest.json "dist/terraform-provider-ironic_${VERSION}_manifest.json"
ls dist/terraform-provider-ironic_"$VERSION"_*
