#!/usr/bin/env bash
# Builds the provider into the local mirror that `terraform init` and `tofu init` search without being told.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(scripts/version.sh)
program=terraform-provider-ironic_v$version
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$build/$program" .

# Each CLI completes a source address with its own registry.
for registry in registry.terraform.io registry.opentofu.org; do
	into=$HOME/.terraform.d/plugins/$registry/terraformproviderironic/ironic/$version/$(go env GOOS)_$(go env GOARCH)
	mkdir -p "$into"
	install "$build/$program" "$into"
	echo "Installed $into/$program"
done
echo "In a configuration that has used another version, run: terraform init -upgrade"
