package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// The addresses of the resources that the blocks below make.
const (
	thePool    = "ironic_libvirt_pool.p"
	theDisk    = "ironic_libvirt_volume.disk"
	theNetwork = "ironic_libvirt_network.n"
	theDomain  = "ironic_libvirt_domain.d"
)

// Lines that many configurations have.
const (
	onTheDisk   = "disks = [{ volume_id = " + theDisk + ".id }]"
	overlaysIt  = "base_volume_id = ironic_libvirt_volume.base.id"
	labSubnet   = `cidr = "192.0.2.0/24"`
	isOff       = "running = false"
	reservedIP  = "192.0.2.10"
	reserveIt   = `address = "` + reservedIP + `"`
	awaitsLease = "wait_for_lease = true"
)

var guestKey = lab.NewKey()

// newHypervisor is a workspace with a libvirtd of its own, so that all it holds is the test's.
func newHypervisor(t *testing.T) *virtEnv { return newHypervisorOn(t, chosenCLI()) }

func newHypervisorOn(t *testing.T, cli string) *virtEnv {
	t.Parallel()
	return newVirtEnvOn(t, cli, ownLibvirt(t))
}

// withDefaults adds each default whose attribute the lines do not set.
func withDefaults(lines []string, defaults ...string) []string {
	return append(slices.DeleteFunc(defaults, func(fallback string) bool {
		attribute, _, _ := strings.Cut(fallback, "=")
		return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, attribute) })
	}), lines...)
}

func (e *virtEnv) inPool(name string) string { return filepath.Join(e.libvirt.Dir, "pool", name) }

func (e *virtEnv) pool(lines ...string) string {
	return block(`resource "ironic_libvirt_pool" "p"`, withDefaults(lines, `name = "NAME"`, fmt.Sprintf("path = %q", e.inPool("")))...)
}

func (*virtEnv) volume(name string, lines ...string) string {
	return block(`resource "ironic_libvirt_volume" "`+name+`"`, withDefaults(lines, `name = "`+name+`"`, "pool = "+thePool+".name")...)
}

func (*virtEnv) network(lines ...string) string {
	return block(`resource "ironic_libvirt_network" "n"`, withDefaults(lines, `name = "NAME"`, labSubnet)...)
}

// domain emulates, so that it is the same guest on a machine with KVM.
func (*virtEnv) domain(lines ...string) string {
	return block(`resource "ironic_libvirt_domain" "d"`, withDefaults(lines, `name = "NAME"`, `type = "qemu"`, "memory_mib = 192")...)
}

func card(fields ...string) string {
	return "network_interfaces = [{ " + strings.Join(append(fields, "network = "+theNetwork+".name"), ", ") + " }]"
}

func source(file string) string { return fmt.Sprintf("source = %q", file) }

func cloudInit(fields ...string) string {
	userData := fmt.Sprintf("user_data = %q", "#cloud-config\r\nssh_authorized_keys:\r\n  - "+guestKey.Public+"\r\n")
	return "cloud_init = { " + strings.Join(append(fields, userData), ", ") + " }"
}

func (e *virtEnv) tinyGuest() lab.Guest {
	e.detectRaces()
	guest, err := lab.TinyGuest(e.Context())
	require.NoError(e, err)
	return guest
}

// directBoot returns the volumes of the tiny guest's kernel, and the lines that boot it.
func (e *virtEnv) directBoot() (volumes, lines string) {
	guest := e.tinyGuest()
	return e.volume("kernel", source(guest.Kernel)) + e.volume("initrd", source(guest.Initrd)),
		"kernel = ironic_libvirt_volume.kernel.id\ninitrd = ironic_libvirt_volume.initrd.id\n" +
			`cmdline = "console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check note=<a&'b'>"`
}

func (e *virtEnv) attribute(resource, name string) any { return e.state()[resource][name] }

func (e *virtEnv) id(resource string) string {
	e.Helper()
	id, _ := e.attribute(resource, "id").(string)
	require.NotEmpty(e, id, resource)
	return id
}

// inGuest logs in at the domain's first address, and returns what a command prints.
func (e *virtEnv) inGuest(command string) string {
	e.Helper()
	addresses, _ := e.attribute(theDomain, "addresses").([]any)
	require.NotEmpty(e, addresses)
	require.NoError(e, e.Write("key", guestKey.Private))
	ssh := e.libvirt.Command(e.Context(), "ssh", "-F/dev/null", "-i"+filepath.Join(e.Dir, "key"), "-oBatchMode=yes", "-oIdentitiesOnly=yes",
		"-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oLogLevel=error", "-oConnectionAttempts=5", fmt.Sprint("root@", addresses[0]), command)
	out, err := ssh.CombinedOutput()
	require.NoError(e, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// virshEach runs the commands between semicolons. virsh itself would report only the last one's failure.
func (e *virtEnv) virshEach(commands string) string {
	e.Helper()
	var printed []string
	for command := range strings.SplitSeq(commands, "; ") {
		printed = append(printed, e.virsh(command))
	}
	return strings.TrimSpace(strings.Join(printed, "\n"))
}

// awaitVirsh waits until virsh prints a phrase.
func (e *virtEnv) awaitVirsh(phrase string, args ...string) {
	e.Helper()
	require.Eventually(e, func() bool {
		out, _ := e.libvirt.Virsh(e.Context(), args...)
		return strings.Contains(out, phrase)
	}, 3*time.Minute, 300*time.Millisecond, "virsh %v never printed %q", args, phrase)
}

// defineByHand is virsh define, net-define or the like.
func (e *virtEnv) defineByHand(command, xml string) {
	e.Helper()
	require.NoError(e, e.Write("by-hand.xml", e.expand(xml)))
	e.virsh(command, filepath.Join(e.Dir, "by-hand.xml"))
}

func (e *virtEnv) filesInPool() (names []string) {
	entries, _ := os.ReadDir(e.inPool(""))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// destroyAll checks that the hypervisor then holds nothing.
func (e *virtEnv) destroyAll() output {
	e.Helper()
	out := e.destroy()
	e.holdsNothing()
	return out
}

func (e *virtEnv) holdsNothing() {
	e.Helper()
	require.Empty(e, e.virshEach("list --all; net-list --all; pool-list --all; secret-list"))
	require.NoDirExists(e, e.inPool(""), "%v", e.filesInPool())
	variables, _ := filepath.Glob(e.libvirt.Dir + "/lib/qemu/nvram/*")
	require.Empty(e, variables)
}
