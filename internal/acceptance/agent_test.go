package acceptance

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// These tests compare the saved plan with what ironic-python-agent does to a guest's disk files.
// A boot of the agent takes most of a minute, so each test is a story of several steps, and turns off the cleans that it does not look at.

const (
	warnsErase     = "Node NAME: this plan erases disks"
	warnsReinstall = "Node NAME: this plan reinstalls it"
	warnsBoth      = warnsReinstall + ", and erases disks"
	noClean        = "automated_clean = false"
)

func TestTheAgentKeepsTheDataDiskThroughARebuild(t *testing.T) {
	m := newMetal(t)
	m.config(m.node(rootDisk, noClean)).apply()
	node := m.node(rootDisk, "automated_clean = true")

	t.Log("A kill -9 during the write is followed by no second deploy")
	m.config(node, m.deployment("one", rightChecksum)).plan()
	apply := m.start("apply", "saved")
	require.Eventually(t, func() bool {
		count, _ := m.netboot.Disk(rootDisk).Partitions()
		return count > 0
	}, m.patience/3, 50*time.Millisecond, "the agent did not start to write")
	apply.kill()
	require.Contains(t, []any{"wait call-back", "deploying"}, m.live()[state], "the kill came after the deploy")
	m.plan().lacks("erases disks")
	require.NotContains(t, m.applySaved(0), dataDisk)
	m.planIsEmpty()
	m.sent("active")
	m.runsImage("one")
	require.Equal(t, 2, m.partitions(rootDisk), "the image's partition and the config drive")

	t.Log("A rebuild keeps the data disk byte for byte")
	m.fillDataDisk()
	m.config(node, m.deployment("two", rightChecksum)).plan().says(warnsReinstall, "Other disks are kept").lacks("erases disks")
	require.Equal(t, []string{rootDisk}, m.applySaved(0))
	m.planIsEmpty()
	m.sent("rebuild")
	m.runsImage("two")

	t.Log("A destroy leaves no partition table")
	m.plan("-destroy").says(warnsErase)
	require.Equal(t, []string{rootDisk, dataDisk}, m.applySaved(0))
	m.hasNoPartitionTable()
	m.isGone()
}

func TestADeployThatFailsInTheAgentIsRecoveredToManageable(t *testing.T) {
	m := newMetal(t)

	t.Log("Making a node available erases what an earlier owner left")
	m.leavePartition(rootDisk)
	m.leavePartition(dataDisk)
	m.config(m.node(rootDisk)).plan().says(warnsErase)
	require.Equal(t, []string{rootDisk, dataDisk}, m.applySaved(0))
	m.hasNoPartitionTable()

	t.Log("A wrong checksum fails the deploy, and the recovery cleans the machine")
	m.leavePartition(dataDisk)
	wrongChecksum := strings.Repeat("0", 64)
	m.config(m.node(rootDisk), m.deployment("one", wrongChecksum, `on_failure = "manageable"`)).plan().says(warnsBoth + " if an attempt fails")
	require.Equal(t, []string{dataDisk}, m.applySaved(1))
	m.sent("active", "deleted", "manage")
	m.has(state, "manageable")
	m.hasNoPartitionTable()
	failures, err := m.netboot.Failures(t.Context(), metalName)
	require.NoError(t, err)
	require.Contains(t, strings.Join(failures, "\n"), "Image failed to verify against checksum")
}

func TestARebuildAfterRootDeviceHasMovedWarnsAndOverwritesTheDataDisk(t *testing.T) {
	m := newMetal(t)
	m.config(m.node(rootDisk, noClean), m.deployment("one", rightChecksum)).plan()
	require.Equal(t, []string{rootDisk}, m.applySaved(0))
	m.runsImage("one")
	m.fillDataDisk()

	m.config(m.node(dataDisk, noClean), m.deployment("one", rightChecksum)).plan()
	require.Empty(t, m.applySaved(0))
	m.config(m.node(dataDisk, noClean), m.deployment("two", rightChecksum)).plan().says(warnsBoth).lacks("if an attempt fails", "Other disks are kept")
	require.Contains(t, m.applySaved(0), dataDisk)
	require.Equal(t, "two", m.onMachine("mount -t vfat -o ro /dev/vdb1 /tmp && cat /tmp/image"))
}
