package acceptance

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadLibvirtSettingsAreErrorsOnTheirResource(t *testing.T) {
	e := newVirtEnv(t)
	nic := func(fields string) string { return e.domain(`network_interfaces = [{ ` + fields + ` }]`) }
	cases := map[string]struct{ config, reason string }{
		"relative_path":  {e.pool(`path = "pool"`), "not an absolute path"},
		"slash":          {e.volume("v", `name = "../v"`, "size_gib = 1"), "cannot hold a slash"},
		"no_size":        {e.volume("v"), "needs source, base_volume_id or size_gib"},
		"base_by_name":   {e.volume("v", `base_volume_id = "base"`), "not its name"},
		"checksum":       {e.volume("v", source("a"), `source_checksum = "md5:00"`), "SHA-256 or SHA-512"},
		"ftp":            {e.volume("v", source("ftp://127.0.0.1/a")), "http:// or https://"},
		"cidr":           {e.network(`cidr = "192.0.2.0"`), "not a CIDR"},
		"cidr_of_a_host": {e.network(`cidr = "192.0.2.5/24"`), `write "192.0.2.0/24"`},
		"outside":        {e.network(`reservations = [{ mac = "52:54:00:00:00:01", address = "192.0.3.4" }]`), "outside the subnet 192.0.2.0/24"},
		"range":          {e.network(`dhcp_range = { start = "192.0.2.9", end = "192.0.2.3" }`), "ends before it starts"},
		"bridge_mode":    {e.network(`mode = "bridge"`, `bridge = "br0"`), "libvirt manages no addresses"},
		"short_mac":      {nic(`network = "n", mac = "52:54:00"`), "six pairs of hex digits"},
		"multicast_mac":  {nic(`network = "n", mac = "53:54:00:00:00:01"`), "multicast"},
		"no_network":     {nic(`model = "virtio"`), "either network or bridge"},
		"bridge_address": {nic(`bridge = "br0", ` + reserveIt), "which a bridge does not have"},
		"open_element":   {e.domain(`extra_devices_xml = "<graphics type='vnc'>"`), "not the XML of libvirt devices"},
		"no_device":      {e.domain(`extra_devices_xml = "<vcpu>2</vcpu>"`), "<vcpu> is not a libvirt device"},
		"butane":         {e.domain(`ignition = "variant: fcos"`), "butane"},
		"two_seeds":      {e.domain(`ignition = "{}"`, cloudInit()), "not both"},
		"meta_data":      {e.domain(cloudInit(`meta_data = "[1]"`)), "mapping"},
		"no_kernel":      {e.domain(`cmdline = "quiet"`), "need kernel"},
	}
	// One run serves all, because the CLI validates each resource by itself.
	blocks, label := []string{e.pool()}, regexp.MustCompile(`"\w+" \{`)
	for name, tc := range cases {
		blocks = append(blocks, label.ReplaceAllString(tc.config, `"`+name+`" {`))
	}
	var result struct {
		Diagnostics []struct{ Address, Detail string }
	}
	require.NoError(t, json.Unmarshal([]byte(e.config(blocks...).run(1, "validate", "-json").text), &result))
	said := map[string]string{}
	for _, diagnostic := range result.Diagnostics {
		_, name, _ := strings.Cut(diagnostic.Address, ".")
		said[name] += diagnostic.Detail
	}
	for name, tc := range cases {
		assert.Contains(t, said[name], tc.reason, name)
	}
}

func TestAGuestAddressOutsideItsNetworkIsAPlanError(t *testing.T) {
	e := newVirtEnv(t)
	e.config(e.network(), e.domain(card(`address = "192.0.3.4"`))).run(1, "plan").says(`192.0.3.4 is outside the subnet 192.0.2.0/24 of network "NAME"`)
}
