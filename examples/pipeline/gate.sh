#!/usr/bin/env bash
# Plans, and keeps a plan that would erase or overwrite disks from being applied unseen.
#
# Usage: [TF=tofu] gate.sh FILE [OPTION OF PLAN...]
#
# Exit 0: the plan is in FILE. With -detailed-exitcode, 2 if it has changes.
# Exit 1: there is no plan.
# Exit 3: the plan is in FILE.erases, for a person to approve.
set -euo pipefail

fail() { echo "gate.sh: $1" >&2 && exit 1; }

[[ ${1:--} != -* ]] || fail "usage: gate.sh FILE [OPTION OF PLAN...]"
file=$1 cli=${TF:-terraform}
shift

log=$(mktemp)
rm -f "$file" "$file.erases"
trap 'rm -f "$log" "$file.unchecked"' EXIT
command -v jq >/dev/null || fail "it needs jq"

# Only -json has every warning: the usual output folds similar ones.
status=0
"$cli" plan "$@" -input=false -json -out="$file.unchecked" >"$log" || status=$?
jq -r '."@message", (.diagnostic.detail // empty | "\n\(.)\n")' "$log" || fail "cannot read the plan's output: $(cat "$log")"
[[ $status == [02] ]] || fail "the plan has failed"

warned=$(jq -r '.diagnostic.summary // empty | select(test("erases disks|reinstalls"))' "$log") || fail "cannot read the warnings"

# The CLI drops the warnings of -replace, replace_triggered_by and tainted resources, so the changes count too.
# A node that is only deleted keeps its disks unless it warns, and a role of hosts that exist has none.
# The CLI also rewrites the summary of an action that a resource triggers.
destroyed=$("$cli" show -json "$file.unchecked" | jq -rn '
  input
  | (.action_invocations[]? | select(.type == "ironic_node_clean" or .type == "ironic_node_rebuild") | "\(.address) is invoked"),
  (.resource_changes[]? | select(.change.actions | index("delete"))
  | (.change.actions | length > 1) as $replaced
  | select(
      .type == "ironic_deployment" or .type == "ironic_libvirt_volume"
      or (.type == "ironic_node" or .type == "ironic_node_v1") and $replaced
      or .type == "ironic_cluster_role" and (.change.before | .baremetal // .libvirt))
  | "\(.address) is \(if $replaced then "replaced" else "destroyed" end)")') || fail "cannot read the saved plan"

if [[ -n $warned$destroyed ]]; then
	mv "$file.unchecked" "$file.erases"
	printf '\nREFUSED: this plan may erase or overwrite disks. It is saved as %s.\n\n' "$file.erases" >&2
	printf '%s\n' "$warned" "$destroyed" | sed '/^$/d; s/^/- /' >&2
	exit 3
fi
mv "$file.unchecked" "$file"
exit "$status"
