package offline_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
)

// firstRelease holds what the provider of that commit stored on real servers. The acceptance tests TestUpgradeOf...
// wrote it, with -record-release. No later change may edit it to make a test pass.
const firstRelease = "testdata/e9c6d06"

// noServers keeps a plan from the servers that the recordings name, which are long gone.
const noServers = `provider "ironic" { url = unknown }`

func forEachRecording(t *testing.T, pattern string, atLeast int, test func(t *testing.T, dir string)) {
	files, err := filepath.Glob(filepath.Join(firstRelease, pattern))
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(files), atLeast)
	for _, file := range files {
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, dir) })
	}
}

func replay(t *testing.T, dir string) (w *offline.Workspace, config string) {
	return offline.New(t).Load(read(t, dir+"/state.json")), noServers + "\n" + read(t, dir+"/main.tf")
}

func TestAFinishedApplyOfTheFirstReleasePlansNoChange(t *testing.T) {
	forEachRecording(t, "*-finished/state.json", 5, func(t *testing.T, dir string) {
		w, config := replay(t, dir)
		require.Len(t, w.Plan(config).Harmless().IsEmpty().Changes, len(w.State))
	})
}

func TestAnUnfinishedApplyOfTheFirstReleaseIsPlannedToResume(t *testing.T) {
	forEachRecording(t, "*-failed*/state.json", 5, func(t *testing.T, dir string) {
		w, config := replay(t, dir)
		plan := w.Plan(config).Succeeds()
		unfinished := 0
		for address, stored := range w.State {
			if stored.Status != "tainted" {
				plan.Does(offline.NoOp, address)
				continue
			}
			unfinished++
			plan.Does(offline.Replace, address)
			// With these two, Delete spares the object for the create that follows.
			require.Equal(t, true, plan.Changes[address].Before["incomplete"])
			require.Subset(t, plan.Changes[address].Private["intent"], map[string]any{"resumes": true})
		}
		require.Equal(t, 1, unfinished)
	})
}

func TestEveryStateOfTheFirstReleaseOpensWholeAndCanBeDestroyed(t *testing.T) {
	forEachRecording(t, "*/state.json", 10, func(t *testing.T, dir string) {
		w, _ := replay(t, dir)
		plan := w.Plan(noServers)
		for address, stored := range w.State {
			plan.Does(offline.Delete, address)
			var attributes map[string]any
			require.NoError(t, json.Unmarshal(stored.Attributes, &attributes))
			requireKept(t, attributes, plan.Changes[address].Before, address)
		}
	})
}

// requireKept lets opened have more fields than stored, which are those that later releases have added.
func requireKept(t *testing.T, stored, opened any, path string) {
	switch stored := stored.(type) {
	case map[string]any:
		// A state file holds a dynamic attribute as its value and its type.
		if value, isDynamic := stored["value"]; isDynamic && stored["type"] != nil && len(stored) == 2 {
			requireKept(t, value, opened, path)
			return
		}
		require.IsType(t, stored, opened, path)
		for key, value := range stored {
			requireKept(t, value, opened.(map[string]any)[key], path+"."+key)
		}
	case []any:
		require.Len(t, opened, len(stored), path)
		for i, item := range stored {
			requireKept(t, item, opened.([]any)[i], path)
		}
	default:
		require.Equal(t, stored, opened, path)
	}
}

// These plans rest on the snapshots and digests in private state.
func TestAChangeToWhatTheFirstReleaseMadeWarnsOfItsHarm(t *testing.T) {
	for _, tc := range []struct{ recording, address, from, to, warning string }{
		{"machine", "ironic_deployment.d", "one.qcow2", "two.qcow2", "reinstalls"},
		{"machine", "ironic_deployment.d", "hostname: one", "hostname: two", "reinstalls"},
		{"metal_role", theRole, "one.qcow2", "two.qcow2", "reinstalls"},
		{"metal_role", theRole, "= 2", "= 1", "erases disks"},
		{"upload", "ironic_libvirt_volume.disk", `name            = "disk"`, `name = "other"`, "erases disks"},
	} {
		t.Run(tc.recording+" "+tc.to, func(t *testing.T) {
			w, config := replay(t, filepath.Join(firstRelease, tc.recording+"-finished"))
			require.Contains(t, config, tc.from)
			w.Plan(strings.ReplaceAll(config, tc.from, tc.to)).Succeeds().Of(tc.address).Says(tc.warning)
			w.Plan(noServers).Succeeds().Of(tc.address).Says("erases disks")
		})
	}
}

// rewriteText reads a marker of libvirt or of a host, and writes it again.
func rewriteText[M marker.Pool | marker.Volume | marker.Network | marker.Domain | marker.Member](t *testing.T, stored string) string {
	parsed, err := marker.Parse[M](stored)
	require.NoError(t, err)
	return marker.Text(parsed)
}

// rewriteExtra is rewriteText for the markers among the user's own keys of an extra.
func rewriteExtra(t *testing.T, stored string) string {
	var extra declared.Object
	decoder := json.NewDecoder(strings.NewReader(stored))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&extra))
	set, err := marker.Read(extra)
	require.NoError(t, err)

	written := marker.Without(extra)
	if set.Node != nil {
		written[marker.NodeKey] = marker.Encode(*set.Node)
	}
	if set.Deployment != nil {
		written[marker.DeploymentKey] = marker.Encode(*set.Deployment)
	}
	if set.Quarantine != nil {
		written[marker.QuarantineKey] = marker.Encode(*set.Quarantine)
	}
	if set.Claim != nil {
		written[marker.ClaimKey] = marker.Encode(*set.Claim)
	}
	text, err := json.Marshal(written)
	require.NoError(t, err)
	return string(text)
}

func TestEveryMarkerOfTheFirstReleaseIsReadWhole(t *testing.T) {
	rewrite := map[string]func(*testing.T, string) string{
		"node": rewriteExtra, "member": rewriteText[marker.Member], "pool": rewriteText[marker.Pool],
		"volume": rewriteText[marker.Volume], "network": rewriteText[marker.Network], "domain": rewriteText[marker.Domain],
	}
	kinds := map[string]bool{}
	forEachRecording(t, "*/markers.json", 17, func(t *testing.T, dir string) {
		var recorded map[string][]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(read(t, dir+"/markers.json")), &recorded))
		for kind, markers := range recorded {
			kinds[kind] = true
			for _, stored := range markers {
				require.JSONEq(t, string(stored), rewrite[kind](t, string(stored)))
			}
		}
	})
	require.Len(t, kinds, len(rewrite))
}
