package hardware

import (
	"encoding/json"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

func factsOf(t *testing.T, inventory string) facts {
	var found ironic.Inventory
	require.NoError(t, json.Unmarshal([]byte(`{"inventory": `+inventory+`}`), &found))
	return readFacts(found.Hardware)
}

func TestWhatIsMissingOrMisshapenIsNull(t *testing.T) {
	for _, inventory := range []string{
		`null`, `{}`,
		`{"cpu": [], "memory": "much", "interfaces": {}, "disks": [null, 3], "system_vendor": null, "hostname": {}}`,
		`{"cpu": {"count": "NaN"}, "memory": {"physical_mb": 1e40}, "bmc_address": "0.0.0.0", "bmc_v6address": "::/0"}`,
	} {
		require.Equal(t, facts{SystemVendor: &vendor{}, Interfaces: []nic{}, Disks: []disk{}}, factsOf(t, inventory), inventory)
	}
}

func TestSpellingAndOrderDoNotCount(t *testing.T) {
	plain := factsOf(t, `{"cpu": {"count": 8}, "memory": {"physical_mb": 2048}, "bmc_address": "2001:db8::2",
		"interfaces": [{"name": "eth0", "mac_address": "52:54:00:aa:00:01"}, {"name": "eth1", "ipv6_address": "fe80::1"}],
		"disks": [{"name": "/dev/sda", "size": 4000787030016, "rotational": true}, {"name": "/dev/sdb", "serial": "7"}]}`)
	require.Equal(t, types.Int64Value(4000787030016), plain.Disks[0].SizeBytes)
	require.Equal(t, plain, factsOf(t, `{"cpu": {"count": " 8.0"}, "memory": {"physical_mb": 0, "total": "2147483648"},
		"bmc_address": "0.0.0.0", "bmc_v6address": "2001:db8::2",
		"interfaces": [{"name": "eth1", "ipv6_address": "fe80::1%eth1"}, {"name": "eth0", "mac_address": "52:54:00:AA:00:01"}],
		"disks": [{"name": "/dev/sdb", "serial": 7}, {"name": "/dev/sda", "size": "4000787030016", "rotational": "True"}]}`))
}
