package soak

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"libvirt.org/go/libvirtxml"
)

// disk is a volume's file, as an audit has seen it.
type disk struct {
	file *os.File
	// trigger is its member's entry in member_triggers by then.
	trigger int
}

// object is a domain, the pool or the network, as an audit has seen it.
type object struct {
	uuid       string
	generation int
}

// userData is written to each data disk, as a guest would.
var userData = []byte("the user's data")

func (v *virt) audit(plan savedPlan) {
	for _, name := range sorted(v.disks) {
		if path := filepath.Join(v.pool, name); v.erased(name) {
			v.note("    libvirt: %s was erased", name)
			tally.add("checked: erases disks")
			if !plan.warn("erases disks", func(d diagnostic) bool {
				return strings.HasPrefix(d.Summary, "Volume "+name+":") || d.says(" on "+path+":")
			}) {
				v.broke(warned, "the volume %s was erased", name)
			}
			if v.wantsDisk(name) {
				v.broke(once, "the volume %s was as configured, and was erased", name)
			}
			delete(v.disks, name)
		}
	}

	now, used := v.objects(), ""
	for object := range now {
		if name, isDomain := strings.CutPrefix(object, "domain "); isDomain && !v.succeeded {
			used += v.virsh("dumpxml " + name)
		}
	}
	// A volume whose create was cut short starts over. It holds nothing until a domain has it, or an apply has succeeded.
	for _, name := range slices.DeleteFunc(v.files(), isSeed) {
		if v.disks[name] == nil && (v.succeeded || strings.Contains(used, "/"+name+"'")) {
			v.watch(name)
		}
	}

	for name, was := range v.known {
		if now[name] == was.uuid {
			continue
		}
		delete(v.known, name)
		if was.generation == v.generation(name) && was.generation >= 0 {
			v.broke(once, "the %s was as configured, and has lost its UUID", name)
		}
	}
	for name, uuid := range now {
		if _, known := v.known[name]; !known {
			v.known[name] = object{uuid, v.generation(name)}
		}
	}
}

func (v *virt) files() (names []string) {
	entries, _ := os.ReadDir(v.pool)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func isSeed(name string) bool { return strings.HasPrefix(name, "terraform-ironic-") }

func (v *virt) watch(name string) {
	file, err := os.OpenFile(filepath.Join(v.pool, name), os.O_RDWR, 0)
	require.NoError(v, err)
	v.Cleanup(func() { _ = file.Close() })
	if strings.Contains(name, "-data") {
		_, err = file.WriteAt(userData, 4096)
		require.NoError(v, err)
	}
	v.disks[name] = &disk{file, v.members[strings.TrimSuffix(name, ".soak.qcow2")]}
}

func (v *virt) erased(name string) bool {
	file := v.disks[name].file
	was, err := file.Stat()
	require.NoError(v, err)
	if is, err := os.Stat(filepath.Join(v.pool, name)); err != nil || !os.SameFile(was, is) {
		return true
	}
	found := make([]byte, len(userData))
	_, _ = file.ReadAt(found, 4096)
	return strings.Contains(name, "-data") && !bytes.Equal(found, userData)
}

func (v *virt) wantedDisks() []string {
	names := []string{"base"}
	for name, d := range v.domains {
		names = append(names, name+"-root", dataDisk(name, d))
	}
	for name := range v.members {
		names = append(names, name+".soak.qcow2")
	}
	return names
}

func (v *virt) wantsDisk(name string) bool {
	return !v.destroying && slices.Contains(v.wantedDisks(), name) && v.disks[name].trigger == v.members[strings.TrimSuffix(name, ".soak.qcow2")]
}

// generation changes when an object has to be replaced, and is -1 for one that is to go.
func (v *virt) generation(object string) int {
	name, isDomain := strings.CutPrefix(object, "domain ")
	trigger, isMember := v.members[strings.TrimSuffix(name, ".soak")]
	switch {
	case v.destroying:
	case !isDomain:
		return 0
	case isMember:
		return trigger
	case v.domains[name] != nil:
		return v.domains[name].generation // a domain is replaced with its disk
	}
	return -1
}

func (v *virt) virsh(commands string) string {
	out, err := v.libvirt.Virsh(v.Context(), commands)
	require.NoError(v, err)
	return out
}

var uuidAndName = regexp.MustCompile(`(?m)^\s*([0-9a-f-]{36})\s+(\S+)`)

// objects returns the UUID of each "<kind> <name>".
func (v *virt) objects() map[string]string {
	uuids := map[string]string{}
	lists := strings.Split(v.virsh("list --all --uuid --name; echo =; pool-list --all --uuid; echo =; net-list --all --uuid"), "=")
	for _, match := range uuidAndName.FindAllStringSubmatch(lists[0], -1) {
		uuids["domain "+match[2]] = match[1]
	}
	for i, kind := range []string{"pool", "network"} {
		if uuid := strings.TrimSpace(lists[i+1]); uuid != "" {
			uuids[kind] = uuid
		}
	}
	return uuids
}

func (v *virt) differences() []string {
	got := slices.DeleteFunc(v.files(), isSeed)
	want := append(v.wantedDisks(), fmt.Sprint(len(v.domains)+len(v.members), " seeds"), fmt.Sprint(v.records, " DNS entries"))
	got = append(got, fmt.Sprint(len(v.files())-len(got), " seeds"), fmt.Sprint(strings.Count(v.virsh("net-dumpxml soak"), "<hostname>host"), " DNS entries"))
	const format = "%s has %d MiB, running %t"
	for object := range v.objects() {
		if name, isDomain := strings.CutPrefix(object, "domain "); isDomain {
			var live libvirtxml.Domain
			require.NoError(v, live.Unmarshal(v.virsh("dumpxml "+name)))
			got = append(got, fmt.Sprintf(format, name, live.Memory.Value>>10, live.ID != nil))
		}
	}
	for name, d := range v.domains {
		want = append(want, fmt.Sprintf(format, name, d.memory, d.running))
	}
	for name := range v.members {
		want = append(want, fmt.Sprintf(format, name+".soak", 192, true))
	}
	return compare(got, want)
}

func (v *virt) leftovers() []string {
	left := append(sorted(v.objects()), v.files()...)
	if _, err := os.Stat(v.pool); err == nil {
		left = append(left, "the pool's directory")
	}
	if notes := v.virsh("secret-list"); notes != "" {
		left = append(left, notes)
	}
	return left
}
