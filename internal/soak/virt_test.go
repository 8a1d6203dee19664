package soak

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const guestRole = "ironic_cluster_role.guests"

// virt is a pool, a base image and a network, with domains that boot nothing or a role of guests that boot.
type virt struct {
	*scenario
	libvirt *lab.Libvirt
	proxy   *lab.LibvirtProxy
	pool    string
	// image is the file that the base volume is uploaded from.
	image string
	// One that is added again is as it was when removed, because it may not have gone yet.
	domains, removed map[string]*domain
	// members is nil without a role, and has each one's entry in member_triggers.
	members map[string]int
	// records counts the network's DNS entries.
	records int

	// disks are held open, so that no new file gets the inode of one that has gone.
	disks map[string]*disk
	known map[string]object
}

type domain struct {
	memory, seed, size int
	// generation is in the name of its data disk.
	generation int
	running    bool
}

func newVirt(s *scenario, withRole bool) *virt {
	v := &virt{scenario: s, libvirt: libvirts.borrow(s.T), disks: map[string]*disk{}, known: map[string]object{}}
	v.domains, v.removed = map[string]*domain{}, map[string]*domain{}
	v.pool, v.image = filepath.Join(v.libvirt.Dir, "pool"), filepath.Join(s.Dir, "image")
	var err error
	v.proxy, err = v.libvirt.Proxy(func(writes bool) lab.Fate { return s.strike(v, "a call to libvirt", writes).fate })
	require.NoError(s, err)
	s.Cleanup(v.proxy.Close)
	s.Env = append(s.Env, "LIBVIRT_DEFAULT_URI="+v.proxy.URI)
	if withRole {
		tally.add("scenarios with a role of guests")
		guest, err := lab.TinyGuest(s.Context())
		require.NoError(s, err)
		require.NoError(s, s.Write("key", lab.NewKey().Private))
		v.image, v.members = guest.Disk, map[string]int{"a": 0}
		return v
	}
	tally.add("scenarios with libvirt's resources")
	require.NoError(s, os.WriteFile(v.image, []byte(strings.Repeat("an image", 1<<16)), 0o600))
	v.domains["d1"] = v.drawDomain()
	return v
}

func (v *virt) drawDomain() *domain { return &domain{memory: 32, size: 1, running: v.chance(20)} }

func dataDisk(name string, d *domain) string { return fmt.Sprintf("%s-data%d", name, d.generation) }

func (v *virt) config() string {
	const inPool = "pool = ironic_libvirt_pool.p.name"
	var records []string
	for n := range v.records {
		records = append(records, fmt.Sprintf(`{ hostnames = ["host%d"], address = "192.0.2.%d" }`, n, 20+n))
	}
	text := v.block("libvirt_pool", "p", `name = "soak"`, set("path", v.pool)) +
		v.block("libvirt_volume", "base", `name = "base"`, inPool, set("source", v.image)) +
		v.block("libvirt_network", "n", `name = "soak"`, `mode = "isolated"`, `cidr = "192.0.2.0/24"`, "dns_entries = ["+strings.Join(records, ", ")+"]")
	for _, name := range sorted(v.domains) {
		d := v.domains[name]
		text += v.block("libvirt_volume", name, set("name", name+"-root"), inPool, "base_volume_id = ironic_libvirt_volume.base.id", set("size_gib", d.size)) +
			v.block("libvirt_volume", name+"_data", set("name", dataDisk(name, d)), inPool, `format = "raw"`, "size_gib = 0.125") +
			v.block("libvirt_domain", name, set("name", name), `type = "qemu"`, set("memory_mib", d.memory), set("running", d.running), "shutdown_timeout = 1",
				fmt.Sprintf("disks = [{ volume_id = ironic_libvirt_volume.%s.id }, { volume_id = ironic_libvirt_volume.%[1]s_data.id }]", name),
				`network_interfaces = [{ network = ironic_libvirt_network.n.name, address = "192.0.2.1`+name[1:]+`" }]`,
				fmt.Sprintf(`cloud_init = { user_data = "#cloud-config\n# %d" }`, d.seed))
	}
	if v.members != nil {
		text += v.block("cluster_role", "guests", `cluster = "soak"`, `name = "guests"`, membersConfig(v.members, ""), `libvirt = {
			`+inPool+`, base_volume = ironic_libvirt_volume.base.name, network = ironic_libvirt_network.n.name, type = "qemu", memory_mib = 192
		}`)
	}
	return text
}

func (v *virt) changes() []change {
	all := []change{count("a new DNS entry", &v.records)}
	if v.members != nil {
		for _, c := range memberChanges(v.scenario, guestRole, v.members, 2, false) {
			c.undo = nil // the audit cannot tell under which trigger a failed apply has made a disk
			all = append(all, c)
		}
		return all
	}
	if name := pick(v.scenario, "d1", "d2"); v.domains[name] == nil {
		added := v.drawDomain()
		return []change{{name: "add " + name, do: func() { v.domains[name] = cmp.Or(v.removed[name], added) }}}
	}
	name := pick(v.scenario, sorted(v.domains)...)
	d, whole := v.domains[name], []string{"ironic_libvirt_domain." + name, "ironic_libvirt_volume." + name, "ironic_libvirt_volume." + name + "_data"}
	return append(all,
		change{name: "more memory for " + name, do: func() { d.memory += 16 }, undo: func() { d.memory -= 16 }},
		count("new first-boot data for "+name, &d.seed),
		change{name: "a larger disk for " + name, do: func() { d.size++ }},
		toggle("the other power state for "+name, &d.running),
		// A kill can leave an unfinished domain in no state, where it keeps its old disk from going.
		change{name: "another data disk for " + name, do: func() { d.generation++ }, drops: whole, blind: true},
		change{name: "remove " + name, do: func() { delete(v.domains, name); v.removed[name] = d }, drops: whole})
}

func (v *virt) fault(first bool) *fault {
	writes := pick(v.scenario, 2, 4, 10)
	if first {
		writes = 30
	}
	f := pick(v.scenario, v.stop(), v.stop(), v.loss())
	f.delay /= 4 // libvirt is that much quicker than Ironic
	return v.at(v, writes, f)
}

func (v *virt) calm() { v.proxy.Drain() }
