#!/usr/bin/env bash
# Runs the passes of a tier, each whether or not the one before has failed. The make targets call it.
# Usage: run.sh unit|core|labs|all [FLAG OF GO TEST]...
set -euo pipefail
cd "$(dirname "$0")/../.."

tier=$1
flags=("${@:2}")
failures=0
results=()

listed() { awk -v list="$1" '$1 == list { print $2 }' internal/tiers/tiers.txt; }

# The tests of a list, as a pattern for -run or -skip.
pattern() { listed "$1" | sed 's,/,$/^,g; s,.*,^&$,' | paste -sd'|'; }

packages_without() {
	local list
	go list ./... | grep -vxFf <(for list; do listed "$list"; done | sed "s,^,$(go list -m)/,")
}

pass() {
	local title=$1 started=$SECONDS result=ok
	shift
	echo "==> $title"
	# The user's flags come last, so that they win.
	go test -count=1 -timeout=2h -parallel=4 "$@" "${flags[@]}" || result=FAIL
	[[ $result == ok ]] || failures=$((failures + 1))
	results+=("$(printf '%-4s %5ds  %s' "$result" $((SECONDS - started)) "$title")")
}

# IRONIC, if it is set, is the server of both passes.
on_terraform() {
	local suite=${IRONIC:-trixie}
	IRONIC=$suite TEST_CLI=terraform pass "$1, on Terraform and $suite's Ironic" "${@:2}"
}

on_tofu() {
	local suite=${IRONIC:-bookworm}
	IRONIC=$suite TEST_CLI=tofu pass "$1, on OpenTofu and $suite's Ironic" "${@:2}"
}

# shellcheck disable=SC2046 # one package a word
case $tier in
unit)
	pass "Unit tests" $(packages_without scenarios server-package) -skip "$(pattern server-test)"
	;;
core)
	# The race detector makes the property tests five times slower, so only the clients get it here.
	pass "Tests of packages" $(packages_without scenarios | grep -v /internal/remote/)
	pass "Tests of clients" ./internal/remote/... -race
	on_terraform "Core scenarios" ./internal/acceptance -race -run "$(pattern core)"
	on_tofu "Core scenarios" ./internal/acceptance -run "$(pattern second)"
	;;
labs)
	on_terraform "Heavy labs" ./internal/acceptance -run "$(pattern labs)"
	;;
all)
	on_terraform "All tests" ./... -race -tags cloudinit
	on_tofu "All scenarios" ./internal/acceptance ./internal/remote/ironic -tags cloudinit -skip "$(pattern once)"
	;;
*) echo "run.sh: unknown tier $tier" >&2 && exit 2 ;;
esac

printf '%s\n' "" "${results[@]}"
((failures == 0))
