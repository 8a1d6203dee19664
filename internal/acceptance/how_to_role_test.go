package acceptance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHowToReplaceADeadMachine(t *testing.T) {
	h := newEnv(t).follows("replace-a-dead-machine")
	nodes := func(numbers string) string {
		return block(`resource "ironic_node" "n"`, `for_each = toset(split("", "`+numbers+`"))`, `name = "NAME-${each.key}"`, `driver = "sim"`, inClass)
	}
	h.role = append(h.role, `depends_on = [ironic_node.n]`)
	h.config(nodes("1234"), h.roleWith("worker", "")).run(0, "apply", "-auto-approve")
	h.node(2).set("extra/sim_setpower_fail", -1)

	h.run(0, strings.Fields(h.blocks("shell")[0])[1:]...).says(`node_name = "NAME-2"`)
	h.openstack(1)
	out := h.config(nodes("1234"), h.hcl(0)).apply()
	h.shows(0, out)
	h.shows(1, out)
	h.sent("active")
	h.node(2).has(state, "active", "maintenance", true)
	h.node(4).has(state, "active")
	h.counts(cleans, 1, 1, 1, 1)
	h.counts(deploys, 1, 1, 1, 1)

	h.config(nodes("134"), h.hcl(0)).converge().harmless().says("Node NAME-2 is given up")
	h.sent()
	h.node(2).isGone()
}

// The lab has no openstack command, so there the ironic_node sets the maintenance.
func TestHowToReplaceADeadMachineInTheLab(t *testing.T) {
	h := newEnv(t).follows("replace-a-dead-machine")
	nodes := func(numbers string, lines ...string) string {
		return block(`resource "ironic_node" "n"`, append(lines, `for_each = toset(split("", "`+numbers+`"))`, `name = "NAME-${each.key}"`, `driver = "sim"`, inClass)...)
	}
	const dead = `extra = each.key == "2" ? { sim_getpower_fail = -1, sim_setpower_fail = -1, sim_teardown_fail = -1 } : {}`
	const maintenance = `maintenance = each.key == "2" ? true : null`
	h.role = append(h.role, `depends_on = [ironic_node.n]`)
	h.config(nodes("1234"), h.roleWith("worker", "")).apply()
	h.config(nodes("1234", dead), h.roleWith("worker", "")).apply().harmless()
	h.config(nodes("1234", dead, maintenance), h.roleWith("worker", "")).apply().harmless()
	h.shows(1, h.config(nodes("1234", dead, maintenance), h.hcl(0)).apply())
	h.config(nodes("134", dead, maintenance), h.hcl(0)).converge().harmless().says("Node NAME-2 is given up").lacks("in use")
	h.sent()
	h.node(2).isGone()
}

func TestHowToRepairAMachine(t *testing.T) {
	h := newEnv(t).follows("repair-a-machine")
	h.startsWithWorkers(3)

	h.shows(0, h.config(h.hcl(0)).apply()).harmless()
	h.scripts().ran("drain worker-02")
	h.openstack(0)
	h.planIsEmpty()
	h.openstack(1)
	h.shows(1, h.config(h.hcl(1)).apply()).harmless()
	h.scripts().ran("check worker-02", "undrain worker-02")
	h.counts(cleans, 1, 1, 1)
	h.counts(deploys, 1, 1, 1)

	// The root disk is replaced.
	h.config(h.hcl(0)).apply()
	h.scripts().log()
	h.shows(2, h.config(h.hcl(2)).converge()).erases("Role NAME/worker")
	h.scripts().ran("check worker-02")
	h.counts(cleans, 1, 2, 1)
	h.counts(deploys, 1, 2, 1)
}

func TestHowToRepairAMachineThatTurnsOutToBeDead(t *testing.T) {
	h := newEnv(t).follows("repair-a-machine")
	h.startsWithWorkers(4)
	h.config(h.hcl(0)).apply()
	h.openstack(0)

	h.page = strings.Replace(h.page, "repair-a-machine", "replace-a-dead-machine", 1)
	h.shows(1, h.config(h.hcl(0)).converge())
	h.counts(cleans, 1, 1, 1, 1)
	h.counts(deploys, 1, 1, 1, 1)
}

func TestHowToRebootARole(t *testing.T) {
	const reboots = "driver_internal_info/sim_reboot_count"
	h := newEnv(t).follows("reboot-a-role")
	withScripts := h.role
	h.role = []string{`cluster = "NAME"`, `size = 3`}
	h.startsWithWorkers(3)
	h.config(h.hcl(0)).apply().harmless().lacks("restarts")
	h.role = withScripts
	h.scripts().log()

	h.scripts().breaks("undrain-worker-01", true)
	h.shows(0, h.config(h.hcl(1)).applyFails()).harmless()
	h.scripts().ran("drain worker-01", "check worker-01", "undrain worker-01")
	h.counts(reboots, 1, 0, 0)

	h.scripts().breaks("undrain-worker-01", false)
	h.converge().harmless()
	h.counts(reboots, 1, 1, 1)
	h.counts(cleans, 1, 1, 1)
	h.counts(deploys, 1, 1, 1)
}

func TestHowToRollOutAnImage(t *testing.T) {
	h := newEnv(t).follows("roll-out-an-image")
	h.startsWithWorkers(3)

	h.shows(0, h.config(h.hcl(0)).apply()).lacks("erases disks")
	h.runs("os-2", "os-1", "os-1")
	h.shows(1, h.config(h.hcl(1)).converge()).lacks("erases disks")
	h.runs("os-2", "os-2", "os-2")
	h.counts(deploys, 2, 2, 2)

	h.config(h.hcl(2)).apply().lacks("erases disks")
	h.runs("os-1", "os-1", "os-1")
	h.counts(cleans, 1, 1, 1)
}

func TestHowToRollBackAFailedCanary(t *testing.T) {
	h := newEnv(t).follows("roll-out-an-image")
	h.startsWithWorkers(3)

	h.node(1).set("extra/sim_deploy_fail", 2)
	h.config(h.hcl(0)).applyFails()
	h.shows(2, h.config(h.hcl(2)).converge()).lacks("erases disks")
	h.runs("os-1", "os-1", "os-1")
	h.counts(deploys, 3, 1, 1)
	h.counts(cleans, 1, 1, 1)
}

func TestHowToMoveAMachine(t *testing.T) {
	h := newEnv(t).follows("move-a-machine")
	h.role = []string{`cluster = "NAME"`}
	h.rack(3)
	h.config(h.hcl(0)).run(0, "apply", "-auto-approve")
	worker, storage, _ := strings.Cut(h.hcl(0), "\n\n"+`resource`)
	storage = "resource" + storage

	h.config(worker, h.hcl(2)).applyFails().says("held by the member worker-02")
	h.sent()

	h.shows(0, h.config(h.hcl(1), storage).apply()).erases("Role NAME/worker")
	h.node(2).has(state, "available")
	h.shows(1, h.config(h.hcl(1), h.hcl(2)).converge())
	require.Equal(t, h.node(2).name, at(h.state()["ironic_cluster_role.storage"], "members/storage-02/node_name"))
	h.counts(cleans, 1, 2, 1)
	h.counts(deploys, 1, 2, 1)
}

func TestHowToMoveAMachineOutOfARoleWithASize(t *testing.T) {
	h := newEnv(t).follows("move-a-machine")
	h.startsWithWorkers(3)
	h.role = []string{`cluster = "NAME"`}
	h.config(h.roleWith("worker", `instances = { worker-01 = {}, worker-03 = {} }`)).apply()
	h.sent("deleted")
	h.counts(cleans, 1, 2, 1)
}

func TestHowToUpdateFirmware(t *testing.T) {
	h := newNewerEnv(t).follows("update-firmware")
	h.startsWithWorkers(3)

	h.config(strings.Replace(h.hcl(0), "2.1.bin", "corrupt.bin", 1)).applyFails().says("the BMC has rejected the image").harmless()
	h.node(1).has(state, "service failed")
	h.config(h.roleWith("worker", `limit = ["worker-01"]`)).apply().harmless()
	h.node(1).has(state, "active")
	h.scripts().log()

	h.shows(0, h.config(h.hcl(0)).apply()).harmless()
	h.scripts().ran("drain worker-01", "check worker-01", "undrain worker-01")
	h.counts(flashes, 2, 0, 0)

	h.shows(1, h.config(h.hcl(1)).converge()).harmless()
	for i := 1; i <= 3; i++ {
		h.node(i).hasFirmware("2.1")
	}
	h.counts(flashes, 2, 1, 1)
	h.counts(cleans, 1, 1, 1)
	h.counts(deploys, 1, 1, 1)
}
