package offline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
)

const (
	aVolume  = "ironic_libvirt_volume.v"
	aDomain  = "ironic_libvirt_domain.d"
	aPool    = "ironic_libvirt_pool.p"
	aNetwork = "ironic_libvirt_network.n"

	protectIt = "deletion_protection = true"
)

// hypervisor is a workspace whose libvirt has no socket.
type hypervisor struct {
	*offline.Workspace
	uri string
}

func newHypervisor(t *testing.T) hypervisor {
	h := hypervisor{offline.New(t), "qemu+unix:///system?socket=" + t.TempDir() + "/none"}
	h.uri = h.plan(libvirtPool()).Changes[aPool].After["host_uri"].(string)
	return h
}

func (h hypervisor) provider() string { return provider(`libvirt_uri = "` + h.uri + `"`) }

func (h hypervisor) plan(blocks ...string) offline.Result {
	return h.Plan(append([]string{h.provider()}, blocks...)...)
}

// has stores what a finished apply has left, with the snapshot as the first release wrote it.
func (h hypervisor) has(address string, snapshot map[string]any, lines ...string) hypervisor {
	kind, _, _ := strings.Cut(strings.TrimPrefix(address, "ironic_libvirt_"), ".")
	lines = append(lines, `host_uri = "`+h.uri+`"`, `claim_id = "token"`, `incomplete = false`)
	h.Store(address, strings.Join(lines, "\n"), map[string]any{kind: snapshot, "permit": map[string]any{"erase": true, "restart": true}})
	return h
}

func (h hypervisor) hasVolume(lines ...string) hypervisor {
	return h.has(aVolume, map[string]any{"host_uri": h.uri, "path": "/srv/pool/v", "bytes": 1 << 30},
		append(lines, `id = "/srv/pool/v"`, `name = "v"`, `pool = "p"`, `format = "qcow2"`, `size_bytes = 1073741824`)...)
}

// hasIgnitionGuest is a running guest that was given ignition_wo.
func (h hypervisor) hasIgnitionGuest() hypervisor {
	live := blueprint.Domain{Name: "g1", Type: "kvm", Machine: "q35", Firmware: "bios", CPUMode: "custom", VCPU: 1, MemoryMiB: 192}
	installed := blueprint.Installed{Domain: live, Seed: blueprint.Domain{Seed: blueprint.Seed{IgnitionWO: "{}"}}.SeedDigest()}
	return h.has(aDomain, map[string]any{"installed": installed, "power": "running"},
		`id = "`+nodeUUID+`"`, `name = "g1"`, `type = "kvm"`, `machine = "q35"`, `firmware = "bios"`, `cpu_mode = "custom"`, `vcpu = 1`, `memory_mib = 192`,
		`qemu_agent = false`, `autostart = false`, `shutdown_timeout = 120`, `power_state = "running"`, `addresses = []`)
}

func TestAVolumesHarmIsInItsPlannedAttributes(t *testing.T) {
	h := newHypervisor(t).hasVolume("size_gib = 1")
	h.plan(volume("size_gib = 1")).IsEmpty()
	grown := h.plan(volume("size_gib = unknown")).Does(offline.Update, aVolume).Harmless()
	require.Nil(t, grown.Changes[aVolume].After["may_erase_disks"])

	for _, replaced := range []offline.Result{
		h.plan(volume("size_gib = 1", "format = unknown")).Says("Volume v: this plan erases disks"),
		h.plan(volume("size_gib = 1", "uri = unknown")).Says("Volume v: this plan erases disks"),
		h.PlanReplacing(aVolume, h.provider(), volume("size_gib = 1")),
	} {
		after := replaced.Does(offline.Replace, aVolume).Changes[aVolume].After
		require.Equal(t, []any{offline.Unknown, offline.Unknown, nil}, []any{after["may_erase_disks"], after["may_lose_data"], after["may_reinstall"]})
	}
	require.Nil(t, newHypervisor(t).plan(volume("size_gib = 1")).Changes[aVolume].After["may_erase_disks"])
}

func TestAProtectedVolumeIsNeitherDestroyedNorReplaced(t *testing.T) {
	const refusal = "Volume v has deletion_protection"
	h := newHypervisor(t).hasVolume("size_gib = 1", protectIt)
	h.plan(volume("size_gib = 1", protectIt)).IsEmpty()
	h.plan(volume("size_gib = 2", protectIt)).Does(offline.Update, aVolume)
	h.plan(volume("size_gib = 1")).Does(offline.Update, aVolume)

	h.plan().Fails(refusal)
	h.plan(volume("size_gib = 1", `name = "w"`, "deletion_protection = false")).Fails(refusal)
	h.PlanReplacing(aVolume, h.provider(), volume("size_gib = 1", protectIt)).Fails(refusal)
	h.PlanReplacing(aVolume, h.provider(), volume("size_gib = 1")).Fails(refusal)
}

func TestAnotherSpellingOfASourceIsNoChange(t *testing.T) {
	h := newHypervisor(t).hasVolume(`source = "http://localhost/os.img"`)
	h.plan(volume(`source = " HTTP://LocalHost:80/os.img"`)).IsEmpty()
}

func TestADomainsRestartIsInItsPlannedAttributes(t *testing.T) {
	h := newHypervisor(t).hasIgnitionGuest()
	const ignition = `ignition_wo = "{}"`
	h.plan(domain(ignition)).IsEmpty()
	require.Nil(t, h.plan(domain(ignition, "autostart = unknown")).Does(offline.Update, aDomain).Changes[aDomain].After["may_restart"])
	for warning, lines := range map[string][]string{
		"restarts it":      {"ignition_wo = unknown"},
		"may shut it down": {ignition, "running = unknown"},
		"replaces it":      {ignition, "firmware = unknown"},
	} {
		plan := h.plan(domain(lines...)).Says("Domain g1: this plan " + warning)
		require.Equal(t, offline.Unknown, plan.Changes[aDomain].After["may_restart"], warning)
	}
}

func TestUnknownSettingsOfAPoolOrANetworkCountAsChanged(t *testing.T) {
	h := newHypervisor(t).has(aPool, map[string]any{"path": "/srv/pool"},
		`id = "`+nodeUUID+`"`, `name = "p"`, `path = "/srv/pool"`, `autostart = true`, `active = true`)
	h.plan(libvirtPool()).IsEmpty()
	for _, name := range []string{"name", "path", "uri"} {
		h.plan(libvirtPool(name+" = unknown")).Does(offline.Replace, aPool)
	}

	h = newHypervisor(t)
	live := blueprint.Network{Name: "lab", Mode: "nat", CIDR: "192.0.2.0/24", Bridge: "virbr1", DHCP: true}
	h.has(aNetwork, map[string]any{"host_uri": h.uri, "live": live}, `id = "`+nodeUUID+`"`, `name = "lab"`, `mode = "nat"`, `cidr = "192.0.2.0/24"`,
		`bridge = "virbr1"`, `dhcp = true`, `autostart = true`, `active = true`, `gateway = "192.0.2.1"`)
	h.plan(network()).IsEmpty()
	for _, name := range []string{"mode", "cidr", "domain", "bridge", "mtu", "dhcp", "dhcp_range", "boot_file"} {
		h.plan(network(name+" = unknown")).Does(offline.Update, aNetwork).Says("Network lab: this plan restarts it", "taken as changed: "+name)
	}
	for _, name := range []string{"name", "uri"} {
		h.plan(network(name+" = unknown")).Does(offline.Replace, aNetwork)
	}
}

func TestAFractionInALibvirtSettingIsNamed(t *testing.T) {
	for name, config := range map[string]string{
		"vcpu": domain("vcpu = 1.5"), "mtu": network("mtu = 1500.5"), "shutdown_timeout": domain("shutdown_timeout = 1e30"),
		"cloud_init.user_data_wo_version": domain(`cloud_init = { user_data_wo = "a", user_data_wo_version = 0.1 }`),
	} {
		offline.New(t).Validate(config).FailsOn(name, "is not a whole number").Lacks("error in the provider")
	}
}
