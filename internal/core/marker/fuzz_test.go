package marker

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// settles checks that a marker, once written, is not written again: the provider would patch for ever.
func settles[M kind](t *testing.T, key string, marker *M, find func(Set) *M) {
	if marker == nil {
		return
	}
	extra := declared.Object{key: Encode(*marker)}
	set, err := Read(extra)
	require.NoError(t, err)
	require.Empty(t, Write(extra, key, *find(set)))
}

func FuzzRead(f *testing.F) {
	f.Add(version1)
	f.Add(`{"terraform_ironic_deployment": {"version": "1", "member": {"index": 2, "name": "a"}}, "rack": 1}`)
	f.Fuzz(func(t *testing.T, text string) {
		var extra declared.Object
		if convert(json.RawMessage(text), &extra) != nil {
			return
		}
		set, err := Read(extra)
		if err != nil {
			require.ErrorContains(t, err, "extra."+Prefix)
			require.Zero(t, set)
			return
		}
		settles(t, NodeKey, set.Node, func(s Set) *Node { return s.Node })
		settles(t, DeploymentKey, set.Deployment, func(s Set) *Deployment { return s.Deployment })
		settles(t, QuarantineKey, set.Quarantine, func(s Set) *Quarantine { return s.Quarantine })
		settles(t, HardwareKey, set.Hardware, func(s Set) *Hardware { return s.Hardware })
		settles(t, AllocationKey, set.Allocation, func(s Set) *Allocation { return s.Allocation })
		settles(t, ClaimKey, set.Claim, func(s Set) *Claim { return s.Claim })
	})
}

func textSettles[M textKind](t *testing.T, text string) {
	marker, err := Parse[M](text)
	if err != nil {
		require.ErrorContains(t, err, "damaged")
		return
	}
	again, err := Parse[M](Text(marker))
	require.NoError(t, err)
	require.Equal(t, Text(marker), Text(again))
	require.NotContains(t, Text(marker), "\n", "a host's marker is read as its file's last line")
}

func FuzzParse(f *testing.F) {
	f.Add(`{"version": 1, "token": "t", "unfinished": true, "pool_bytes": 9007199254740993, "reserved": [{"mac": "m"}], "index": 3, "keys": ["a\nb"]}`)
	f.Add(`{"version": 2}`)
	f.Fuzz(func(t *testing.T, text string) {
		textSettles[Pool](t, text)
		textSettles[Volume](t, text)
		textSettles[Network](t, text)
		textSettles[Domain](t, text)
		textSettles[Guest](t, text)
		textSettles[Member](t, text)
	})
}
