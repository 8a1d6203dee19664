package blueprint

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAGuestCannotHaveEveryAddress(t *testing.T) {
	for address, reason := range map[string]string{"192.0.3.2": "outside", "192.0.2.0": "broadcast", "192.0.2.127": "broadcast", "192.0.2.1": "host's own"} {
		assert.ErrorContains(t, checkAddress(address, "192.0.2.0/25", "192.0.2.1"), reason)
	}
	assert.NoError(t, checkAddress("192.0.2.126", "192.0.2.0/25", "192.0.2.1"))
}

func TestANewNetworkHandsOutAllThatLibvirtAllows(t *testing.T) {
	for cidr, want := range map[string]Range{
		"192.0.2.4/30": {"192.0.2.6", "192.0.2.6"},
		"192.0.2.0/24": {"192.0.2.2", "192.0.2.254"},
		"10.0.0.0/8":   {"10.0.0.2", "10.0.255.254"},
	} {
		live, _ := DescribeNetwork(Network{Mode: "nat", CIDR: cidr, DHCP: true}.Definition(""))
		assert.Equal(t, Network{Mode: "nat", CIDR: cidr, DHCP: true, DHCPRange: want}, live)
	}
}

func TestOnlyReachableAddressesCount(t *testing.T) {
	assert.Equal(t, []string{"10.0.0.2", "fd00::2"}, Usable([]string{"fe80::1", "fd00::2", "169.254.0.9", "127.0.0.1", "", "10.0.0.2"}))
}
