package marker

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// Version 1, as it stands on nodes. Never edit this: add the next version beside it.
const version1 = `{
  "terraform_ironic_node": {"version": 1, "token": "t1", "owner": "prod", "unfinished": true, "run": "r", "protect": true, "open_ended": true, "declared": {"extra": ["rack"]}},
  "terraform_ironic_deployment": {"version": 1, "token": "t2", "instance": "i", "was_active": true, "adopted": true, "settings": "old",
    "keys": ["image_source"], "request": {"settings": "new", "failed": true, "since": "2026-01-01T00:00:00+00:00"}},
  "terraform_ironic_quarantine": {"version": 1, "reason": "why"},
  "terraform_ironic_hardware": {"version": 1, "applied": {"raid": "[]"}, "requested": {"bios": {"a": "b"}}, "since": "then"},
  "terraform_ironic_allocation": {"version": 1, "uuid": "u", "fields": {"name": "a"}},
  "terraform_ironic_claim": {"version": 1, "token": "t3", "unfinished": true}
}`

func TestVersion1OpensWhole(t *testing.T) {
	var extra map[string]any
	require.NoError(t, json.Unmarshal([]byte(version1), &extra))
	for _, marker := range extra {
		marker.(map[string]any)["version"] = json.Number("1")
	}
	set, err := Read(extra)
	require.NoError(t, err)
	require.True(t, set.Node.ResumableBy("prod"))
	require.False(t, set.Node.ResumableBy(""))
	require.False(t, set.Deployment.ResumableBy(""))
	require.Empty(t, Write(extra, NodeKey, *set.Node))
	require.Empty(t, Write(extra, DeploymentKey, *set.Deployment))
	require.Empty(t, Write(extra, QuarantineKey, *set.Quarantine))
	require.Empty(t, Write(extra, HardwareKey, *set.Hardware))
	require.Empty(t, Write(extra, AllocationKey, *set.Allocation))
	require.Empty(t, Write(extra, ClaimKey, *set.Claim))
}

func TestAMarkerThatCannotBeReadIsAnError(t *testing.T) {
	for _, marker := range []any{"text", map[string]any{"version": json.Number("2")}, map[string]any{"version": json.Number("1"), "token": true}} {
		_, err := Read(map[string]any{NodeKey: marker})
		require.ErrorContains(t, err, NodeKey)
	}
}
