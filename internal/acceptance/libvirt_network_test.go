package acceptance

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANetworkChangesLiveAndNeverCutsOffAGuest(t *testing.T) {
	e := newHypervisor(t)
	first := `reservations = [{ mac = "52:54:00:AA:00:01", address = "192.0.2.11", hostname = "One" }, { mac = "52:54:00:aa:00:02", address = "192.0.2.12" }]`
	e.config(e.network(first, `dns_entries = [{ address = "192.0.2.80", hostnames = ["api", "www"] }]`)).converge()
	uuid := e.id(theNetwork)
	e.defineByHand("define", `<domain type='qemu'><name>stranger</name><memory unit='MiB'>64</memory><os><type>hvm</type></os>
		<devices><interface type='network'><mac address='52:54:00:00:00:09'/><source network='NAME'/></interface></devices></domain>`)
	e.virshEach(`start stranger --paused; net-update NAME add ip-dhcp-host "<host mac='52:54:00:00:00:09' ip='192.0.2.9'/>" --live --config`)

	swapped := `reservations = [{ mac = "52:54:00:aa:00:01", address = "192.0.2.12" }]` + "\n" + `dns_entries = [{ address = "192.0.2.81", hostnames = ["api"] }]`
	e.config(e.network(swapped)).converge().lacks("restarts")
	ports, err := e.libvirt.Command(t.Context(), "ip", "link", "show", "master", "virbr0").Output()
	require.NoError(t, err)
	require.Contains(t, string(ports), "vnet", "the guest has been cut off")
	xml := e.virsh("net-dumpxml", "NAME")
	for _, part := range []string{"mac='52:54:00:aa:00:01' ip='192.0.2.12'", "192.0.2.9", "192.0.2.81"} {
		require.Contains(t, xml, part)
	}
	require.NotRegexp(t, `192.0.2.11|192.0.2.80|aa:00:02`, xml)

	e.config(e.network(swapped), e.domain(card(`address = "192.0.2.9"`))).applyFails().says("reserves 192.0.2.9 for 52:54:00:00:00:09 already")
	// A domain with the stranger's MAC, as a clone's marker or create_before_destroy gives, leaves it the reservation.
	e.config(e.network(swapped), e.domain(isOff, card(`address = "192.0.2.9"`, `mac = "52:54:00:00:00:09"`))).apply()
	e.config(e.network(swapped, `mode = "route"`, "mtu = 9000", `boot_file = "http://192.0.2.1/boot.ipxe"`)).applyFails().says("this plan restarts it", "would cut off domain stranger")
	e.virsh("destroy", "stranger")
	e.converge()
	require.Equal(t, uuid, e.id(theNetwork))

	e.virshEach(`net-update NAME delete dns-host "<host ip='192.0.2.81'/>" --live --config; net-destroy NAME`)
	e.converge().says("active = false -> true")
	require.Regexp(t, `(?s)mode='route'.*mtu size='9000'.*192.0.2.81.*192.0.2.9.*bootp file='http://192.0.2.1/boot.ipxe'`, e.virsh("net-dumpxml", "NAME"))

	e.applyFails("-destroy").says("it is in use by domain stranger")
	e.virsh("undefine", "stranger")
	e.destroyAll()
}

func TestANetworkThatDidNotStartCarriesOn(t *testing.T) {
	e := newHypervisor(t)
	e.defineByHand("net-create", `<network><name>rival</name><bridge name='br-rival'/><ip address='192.0.2.1' prefix='24'/></network>`)
	e.config(e.network()).applyFails().says("it is defined, and does not start", "already in use", "The work done so far is kept")
	uuid := e.id(theNetwork)

	e.config(e.network(`cidr = "198.51.100.0/24"`), block(`resource "ironic_libvirt_network" "bridged"`, `name = "bridged"`, `mode = "bridge"`, `bridge = "br-rival"`)).converge()
	require.Equal(t, uuid, e.id(theNetwork))
	require.Equal(t, "198.51.100.1", e.attribute(theNetwork, "gateway"))
	e.virsh("net-destroy", "rival")
	e.destroyAll()
}
