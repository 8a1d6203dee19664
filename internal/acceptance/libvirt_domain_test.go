package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The guests here have no system, so none can hear the power button.
const noPatience = "shutdown_timeout = 0"

func TestDomainDriftIsPutRightAndPowerIsLeftAlone(t *testing.T) {
	e := newHypervisor(t)
	configure := func(lines ...string) *env {
		return e.config(e.pool(), e.volume("disk", "size_gib = 1"), e.network(), e.domain(append(lines, noPatience, onTheDisk, card(reserveIt), cloudInit())...))
	}
	configure().apply()
	uuid := e.id(theDomain)
	e.virsh("destroy", "NAME")
	e.planIsEmpty()

	seed := e.filesInPool()[1]
	e.virshEach("setmaxmem NAME 256M --config; autostart NAME; desc NAME --config by-hand; detach-disk NAME vda --config; detach-disk NAME sdb --config" +
		`; net-update NAME delete ip-dhcp-host "<host ip='` + reservedIP + `'/>" --live --config`)
	e.plan().says("memory_mib = 256 -> 192", "autostart = true -> false", "0 to add, 1 to change").lacks("restarts")
	// The plan was made for a guest that is off.
	e.virsh("start", "NAME")
	e.applyFails("saved").says("a restart that the plan did not announce")
	e.converge().says("this plan restarts it")
	require.Equal(t, uuid+"\nby-hand\nrunning", e.virshEach("domuuid NAME; desc NAME; domstate NAME"))
	require.Contains(t, e.virsh("domblklist", "NAME"), seed)
	require.Contains(t, e.virsh("net-dumpxml", "NAME"), reservedIP)

	configure(`running = timestamp() == ""`).plan().says("this plan may shut it down")
	e.virsh("destroy", "NAME")
	configure(isOff).plan().lacks("it down")
	e.virsh("start", "NAME")
	e.applyFails("saved").says("did not announce a shutdown")
	e.apply().says("this plan shuts it down")
	require.Equal(t, "shut off", e.virsh("domstate", "NAME"))

	e.virsh("vol-delete", e.inPool(seed))
	e.apply().says("0 added, 1 changed")
	require.FileExists(t, e.inPool(seed))

	e.virsh("undefine", "NAME")
	e.apply().says("1 added, 0 changed, 0 destroyed")
	e.destroyAll()
}

func TestDevicesAndSeedChangeInPlace(t *testing.T) {
	e := newHypervisor(t)
	configure := func(lines ...string) *env {
		return e.config(e.pool(), e.volume("disk", "size_gib = 1"), e.volume("data", "size_gib = 1", `format = "raw"`), e.network(), e.domain(append(lines, noPatience)...))
	}
	configure(onTheDisk, card(), cloudInit(), `extra_devices_xml = "<watchdog model='i6300esb'/>"`).apply()
	uuid, mac := e.id(theDomain), e.attribute(theDomain, "network_interfaces").([]any)[0].(map[string]any)["mac"].(string)

	configure(`ignition = "{}"`, `boot_order = ["network", "hd"]`, `extra_devices_xml = "<controller type='scsi' index='3' model='virtio-scsi'/>"`,
		`disks = [{ volume_id = ironic_libvirt_volume.data.id, bus = "sata" }, { volume_id = `+theDisk+`.id, read_only = true }]`,
		`network_interfaces = [{ bridge = `+theNetwork+`.bridge, model = "e1000e" }, { network = `+theNetwork+`.name, `+reserveIt+` }]`).
		converge().harmless().says("this plan restarts it", "0 added, 1 changed")
	xml := e.virsh("dumpxml", "NAME")
	for _, part := range []string{uuid, mac, "opt/com.coreos/config", "<boot dev='network'/>", "index='3' model='virtio-scsi'", "bus='sata'", "e1000e"} {
		require.Contains(t, xml, part)
	}
	require.NotContains(t, xml, "i6300esb")
	require.NotContains(t, xml, ".iso")
	require.Len(t, e.filesInPool(), 3, "the old seed is left")

	configure().converge().harmless()
	require.Equal(t, []string{"data", "disk"}, e.filesInPool())
	require.NotContains(t, e.virsh("net-dumpxml", "NAME"), reservedIP)

	configure(onTheDisk, `machine = "pc"`, cloudInit()).converge().harmless().says("this plan replaces it", "Changed: machine.")
	e.destroyAll()
}

func TestAGuestThatARestartLeftOffIsStartedAgain(t *testing.T) {
	e := newHypervisor(t)
	e.config(e.domain(noPatience)).apply()
	process := e.virshEach("domuuid NAME; domid NAME")
	e.config(e.domain(noPatience, "vcpu = 4000")).applyFails().says("libvirt refuses the definition")
	require.Equal(t, process, e.virshEach("domuuid NAME; domid NAME"), "a refused change has cost it a restart")

	e.config(e.domain(noPatience, `kernel = "/missing"`)).applyFails().says("does not start", "/missing")
	e.config(e.domain(noPatience)).converge().says("this plan starts it", "0 added, 1 changed")
	require.Equal(t, "running", e.virsh("domstate", e.id(theDomain)))
	e.destroyAll()
}

func TestManyGuestsShareAPoolAndANetwork(t *testing.T) {
	e := newHypervisor(t)
	each := []string{"count = 8", `name = "guest-${count.index}"`}
	e.config(e.pool(), e.volume("base", source(e.tinyGuest().Disk)), e.volume("disk", append(each, overlaysIt)...), e.network(),
		e.domain(append(each, isOff, "disks = [{ volume_id = "+theDisk+"[count.index].id }]", cloudInit(), card(`address = "192.0.2.1${count.index}"`))...)).converge()
	require.Len(t, e.filesInPool(), 1+8+8)
	require.Equal(t, 8, strings.Count(e.virsh("net-dumpxml", "NAME"), "<host mac="))
	e.destroyAll()
}

func TestWhatAnotherWorkspaceHasTakenOverIsLeftAlone(t *testing.T) {
	e := newHypervisor(t)
	e.config(e.pool(), e.volume("disk", "size_gib = 1")).apply()
	other := e.another().config(e.volume("disk", `pool = "NAME"`, "size_gib = 1"))
	other.applyFails().says("is not this workspace's unfinished work")

	e.virsh("vol-delete", e.inPool("disk"))
	other.apply()
	e.planIsEmpty().says("Volume disk has been taken over")
	e.destroy().harmless().says("it only leaves the state")
	require.Equal(t, []string{"disk"}, e.filesInPool())
}

func TestNamesStayTextInTheXML(t *testing.T) {
	e := newHypervisor(t)
	const odd = `a "b" 'c' <d> &amp; é`
	name := fmt.Sprintf("name = %q", odd)
	e.config(e.pool(name), e.volume("base", name, "size_gib = 1"), e.volume("disk", overlaysIt), e.network(name),
		e.domain(name, noPatience, onTheDisk, card(reserveIt), cloudInit())).converge()
	for _, list := range []string{"list", "net-list", "pool-list"} {
		require.Equal(t, odd, e.virsh(list, "--name"))
	}
	require.FileExists(t, e.inPool(odd))
	e.destroyAll()
}

func TestWhatExistsIsImportedAndNotTaken(t *testing.T) {
	e := newHypervisor(t)
	e.virshEach("pool-define-as NAME dir --target " + e.inPool("") + "; pool-start NAME --build; vol-create-as NAME disk 1G --format qcow2")
	e.defineByHand("net-define", `<network><name>NAME</name><forward/><ip address='192.0.2.1' netmask='255.255.255.0'>
		<dhcp><range start='192.0.2.50' end='192.0.2.60'/><host mac='52:54:00:00:00:09' ip='192.0.2.9'/></dhcp></ip></network>`)
	e.defineByHand("define", `<domain type='qemu'><name>NAME</name><memory unit='MiB'>192</memory><os><type>hvm</type></os><devices>
		<disk type='volume'><driver type='qcow2'/><source pool='NAME' volume='disk'/><target dev='vda'/></disk>
		<interface type='network'><source network='NAME'/><model type='virtio'/></interface></devices></domain>`)
	e.virshEach("net-start NAME; start NAME")
	process := e.virshEach("domuuid NAME; domid NAME")

	e.config(e.pool(), e.volume("disk", `pool = "NAME"`, "size_gib = 1"), e.network(), e.domain()).applyFails().says(
		`terraform import ironic_libvirt_pool.<name> "NAME"`, `terraform import ironic_libvirt_volume.<name> "NAME/disk"`,
		`terraform import ironic_libvirt_network.<name> "NAME"`, `terraform import ironic_libvirt_domain.<name> "NAME"`)
	require.Empty(t, e.state())

	imports := func(to, id string) string { return block("import", "to = "+to, fmt.Sprintf("id = %q", id)) }
	configure := func(disk string) *env {
		return e.config(e.pool(), e.volume("disk", disk), e.network(), e.domain(noPatience, onTheDisk, card(), cloudInit()),
			imports(thePool, "NAME"), imports(theDisk, "NAME/disk"), imports(theNetwork, e.virsh("net-uuid", "NAME")), imports(theDomain, "NAME"))
	}
	configure("size_gib = 1\nformat = \"raw\"").run(1, "plan").says("the first apply after an import replaces nothing").harmless()
	configure(source("long-gone.qcow2")).converge().harmless().lacks("restarts").says("4 imported, 0 added, 4 changed, 0 destroyed")
	require.Equal(t, process, e.virshEach("domuuid NAME; domid NAME"))
	require.Contains(t, e.virsh("net-dumpxml", "NAME"), "192.0.2.9")

	e.destroy()
	require.Empty(t, e.virshEach("list --all; net-list --all; pool-list --all; secret-list"))
	require.DirExists(t, e.inPool(""))
}
