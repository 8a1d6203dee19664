package acceptance

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"libvirt.org/go/libvirtxml"
)

// cluster calls the module with two small members of compute.
func (e *virtEnv) cluster(providerBlock, compute string, lines ...string) *env {
	return e.callsModule(providerBlock, withDefaults(lines, `cluster_name = "NAME"`, `guest_type = "qemu"`, fmt.Sprintf("pool_path = %q", e.inPool("")),
		"roles = { compute = {\nsize = 2\nvcpu = 1\nmemory_mib = 192\n"+compute+"\n} }")...)
}

// baseOf returns the name of the volume that a member's disk overlays.
func (e *virtEnv) baseOf(member string) string {
	e.Helper()
	var volume libvirtxml.StorageVolume
	require.NoError(e, volume.Unmarshal(e.virsh("vol-dumpxml", e.inPool(member+".NAME.qcow2"))))
	require.FileExists(e, volume.BackingStore.Path)
	return filepath.Base(volume.BackingStore.Path)
}

func TestTheLibvirtClusterModuleRollsAnImage(t *testing.T) {
	e := newHypervisor(t).withSSHD()
	disk := e.tinyGuest().Disk
	first, second := fmt.Sprintf("image = sensitive(%q)", disk), fmt.Sprintf("images = { v2 = { source = %q } }", disk)
	configure := func(compute string, lines ...string) *env {
		return e.cluster(e.provider(fmt.Sprintf("jump_host = %q", e.sshd.Address())), `check = "true"`+"\n"+compute, append(lines, labSubnet)...)
	}
	bases := func() []string { return []string{e.baseOf("compute-01"), e.baseOf("compute-02")} }
	configure("", first).upgradesModule("libvirt-cluster")

	// Listing a member's settings, and adding an image, touch no guest.
	configure(`members = { compute-02 = {} }`, first, second).plan().harmless().lacks("restarts")

	// The second member refuses to go, so the roll stops half way.
	const onSecond = `image = "v2"`
	configure(onSecond+"\n"+`teardown = "test $MEMBER_NAME = compute-01"`, first, second).saved().applyFails().
		erases("Role NAME/compute").says(`"1: replace compute-01"`, `"2: replace compute-02"`, "teardown failed")
	require.Equal(t, []string{"base-v2.qcow2", "base.qcow2"}, bases())

	// Neither image can go while a member uses it.
	configure(onSecond, second).applyFails().says("in use by", "compute-02")
	configure("", first).applyFails().says("in use by", "compute-01")
	require.Equal(t, []string{"base-v2.qcow2", "base.qcow2"}, bases())

	rolled := e.virsh("domuuid", "compute-01.NAME")
	configure(onSecond+"\n"+`limit = ["compute-01"]`, first, second).plan().harmless()
	configure(onSecond, first, second).saved().apply().erases("Role NAME/compute").says(`"1: replace compute-02"`)
	configure(onSecond, second).converge()
	require.Equal(t, []string{"base-v2.qcow2", "base-v2.qcow2"}, bases())
	require.Equal(t, rolled, e.virsh("domuuid", "compute-01.NAME"))
	blank, err := os.Stat(e.inPool("base.qcow2"))
	require.NoError(t, err)
	require.Less(t, blank.Size(), int64(1<<20), "the first image is still there")
	e.destroyAll()
}

// siteBridge stands in for a bridge to a network of the site, which has its own DHCP server.
func (e *virtEnv) siteBridge(name, subnet string) {
	e.defineByHand("net-create", fmt.Sprintf(`<network><name>%s</name><bridge name="%[1]s"/>
		<ip address="%[2]s.1" prefix="24"><dhcp><range start="%[2]s.100" end="%[2]s.199"/></dhcp></ip></network>`, name, subnet))
}

func TestTheLibvirtClusterModuleSpansHypervisorsOnBridges(t *testing.T) {
	e := newHypervisor(t)
	far := &virtEnv{e.env, ownLibvirt(t)}
	e.siteBridge("br0", "192.0.2")
	far.siteBridge("br1", "198.51.100")
	for _, hypervisor := range []*virtEnv{e, far} {
		hypervisor.siteBridge("br-storage", "203.0.113")
	}
	e.cluster("", "").copiesModule("libvirt-cluster")
	disk := e.tinyGuest().Disk
	configure := func(compute string, lines ...string) *env {
		return e.cluster(block(`output "members"`, "value = module.m.members.compute"), compute, withDefaults(lines,
			fmt.Sprintf("image = sensitive(%q)", disk), fmt.Sprintf("images = { v2 = { source = sensitive(%q) } }", disk), `bridge = { name = "br0" }`,
			fmt.Sprintf(`hypervisors = { far = { uri = %q, bridge = "br1", pool_path = %q } }`, far.libvirt.URI, far.inPool("")))...)
	}

	const placed = `members = { compute-02 = { hypervisor = "far" } }`
	configure(placed).converge().harmless()
	require.Equal(t, e.expand("compute-01.NAME"), e.virsh("list", "--all", "--name"))
	require.Equal(t, e.expand("compute-02.NAME"), far.virsh("list", "--all", "--name"))
	require.Contains(t, at(e.output("members"), "compute-01/address"), "192.0.2.1")
	require.Contains(t, at(e.output("members"), "compute-02/address"), "198.51.100.1")

	configure("").plan().erases("Role NAME/compute").says(`"1: replace compute-02"`)

	// The small guest ignores static addresses, so the test reads what cloud-init would be given.
	configure(`image = "v2"
		members = {
			compute-01 = { address = "192.0.2.11", extra_addresses = ["203.0.113.11"] }
			compute-02 = { address = "192.0.2.12", extra_addresses = ["203.0.113.12"], hypervisor = "far" }
		}`, labSubnet, `bridge = { name = "br0", gateway = "192.0.2.254", nameservers = ["192.0.2.53"] }`,
		`extra_bridges = [{ name = "br-storage", cidr = "203.0.113.0/24" }]`).saved().converge().erases("Role NAME/compute")
	require.Equal(t, []string{"base-v2.qcow2", "base-v2.qcow2"}, []string{e.baseOf("compute-01"), far.baseOf("compute-02")})
	require.Regexp(t, `(?s)br1.*br-storage`, far.virsh("dumpxml", "compute-02.NAME"))
	seeds, _ := filepath.Glob(far.inPool("*.iso"))
	require.Len(t, seeds, 1)
	seed, _ := os.ReadFile(seeds[0])
	for _, setting := range []string{"192.0.2.12/24", "203.0.113.12/24", "192.0.2.254", "192.0.2.53"} {
		require.True(t, bytes.Contains(seed, []byte(setting)), setting)
	}

	e.destroy()
	far.virshEach("net-destroy br1; net-destroy br-storage")
	e.virshEach("net-destroy br0; net-destroy br-storage")
	far.holdsNothing()
	e.holdsNothing()
}

func TestTheLibvirtClusterModuleNamesMistakes(t *testing.T) {
	e := newVirtEnv(t)
	e.cluster("", "").copiesModule("libvirt-cluster")
	const anImage, aBridge = `image = "a.qcow2"`, `bridge = { name = "br0" }`
	hypervisor := fmt.Sprintf("{ uri = %q }", e.libvirt.URI)

	// Each plan has one mistake, because the CLIs differ in which further mistakes they report.
	for cause, lines := range map[string][]string{
		"is a libvirt URI":                    {anImage, aBridge, `hypervisors = { a = { uri = "hv2" } }`},
		"the same uri":                        {anImage, aBridge, "hypervisors = { a = " + hypervisor + ", b = " + hypervisor + " }"},
		"Several hypervisors need bridge":     {anImage, labSubnet, "hypervisors = { a = " + hypervisor + " }"},
		"The names are: a/b.":                 {anImage, labSubnet, `images = { "a/b" = { source = "a.qcow2" } }`},
		"the name of a bridge device":         {anImage, `bridge = { name = "br 0" }`},
		"Only a cluster with bridge":          {anImage},
		"every member needs an address":       {anImage, labSubnet, aBridge},
		"image is not":                        {labSubnet, `image_checksum = "00"`, "roles = {}"},
		"These roles have no image: compute.": {labSubnet},
	} {
		e.cluster("", "", lines...).run(1, "plan").says(cause)
	}
	for cause, compute := range map[string]string{
		"images lacks v3":      `image = "v3"`,
		"the name of a member": `members = { compute-03 = {} }`,
		"which lacks hv9":      `members = { compute-01 = { hypervisor = "hv9" } }`,
		"the same address":     `members = { compute-01 = { address = "192.0.2.11" }, compute-02 = { address = "192.0.2.11" } }`,
	} {
		e.cluster("", compute, anImage, labSubnet).run(1, "plan").says(cause)
	}
}
