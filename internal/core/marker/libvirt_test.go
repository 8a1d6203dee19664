package marker

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func opensWhole[M textKind](t *testing.T, stored string) {
	marker, err := Parse[M](stored)
	require.NoError(t, err)
	require.JSONEq(t, stored, Text(marker))
}

// Version 1, as it stands on hypervisors. Never edit this: add the next version beside it.
func TestLibvirtVersion1OpensWhole(t *testing.T) {
	const claim = `{"version": 1, "token": "t", "owner": "prod", "unfinished": true, "run": "r"`
	opensWhole[Network](t, claim+`}`)
	opensWhole[Pool](t, claim+`, "uuid": "u", "made_directory": true}`)
	opensWhole[Volume](t, claim+`, "place": "/p/v", "format": "raw", "base": "/p/b", "settings": "s", "pool_bytes": 9007199254740993, "partial": true, "bytes": 1}`)
	opensWhole[Domain](t, claim+`, "seed": "s", "extra": "e", "seed_assumed": true, "extra_devices": ["graphics"], "reserved": [{"network": "n", "mac": "m"}], "restart": true}`)
	const member = claim + `, "cluster": "c", "role": "r", "name": "n", "index": 1, "trigger": "t", "setup": "s", "entered": true, "joined": true, "installed": true, "host_key": "k", "address": "a"`
	opensWhole[Member](t, member+`}`)
	opensWhole[Guest](t, member+`, "uri": "u", "pool": "p", "base": "b", "volume_run": "v", "domain_run": "d", "keys": ["k"]}`)
}

func TestALibvirtMarkerThatCannotBeReadIsAnError(t *testing.T) {
	for _, text := range []string{"text", `{}`, `{"version": 2}`, `{"version": 1, "token": true}`} {
		_, err := Parse[Domain](text)
		require.ErrorContains(t, err, "damaged", text)
	}
}
