package marker

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// Version 1, as it stands on nodes. Never edit this: add the next version beside it.
const version1 = `{
  "terraform_ironic_node": {"version": 1, "token": "t1", "owner": "prod", "unfinished": true, "run": "r", "protect": true, "declared": {"extra": ["rack"]}},
  "terraform_ironic_deployment": {"version": 1, "token": "t2", "instance": "i", "was_active": true, "settings": "old",
    "keys": ["image_source"], "request": {"settings": "new", "since": "2026-01-01T00:00:00+00:00"}},
  "terraform_ironic_quarantine": {"version": 1, "reason": "why"}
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
}

func TestAMarkerThatCannotBeReadIsAnError(t *testing.T) {
	for _, marker := range []any{"text", map[string]any{"version": json.Number("2")}, map[string]any{"version": json.Number("1"), "token": true}} {
		_, err := Read(map[string]any{NodeKey: marker})
		require.ErrorContains(t, err, NodeKey)
	}
}
