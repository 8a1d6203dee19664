#!/usr/bin/env bash
# Prints the version of this checkout: VERSION, or else the commit's tag, or else 0.0.<number of commits>.
# That is no pre-release, which init would pass over, and it grows, so that `init -upgrade` takes a new build.
set -euo pipefail

version=${VERSION:-$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || echo "0.0.$(git rev-list --count HEAD 2>/dev/null || echo 1)")}
[[ $version =~ ^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || { echo "\"$version\" is not a version: give one such as VERSION=1.2.3" >&2 && exit 2; }
echo "${version#v}"
