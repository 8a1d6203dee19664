package legacy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func TestTriggersGiveATarget(t *testing.T) {
	up := nodeV1{"clean": true, "available": true}
	in := func(state string) nodeV1 {
		return nodeV1{"clean": true, "available": true, "provision_state": state, "claim_id": "ours"}
	}
	withRAID := nodeV1{"clean": true, "available": true, "raid_config": "{}"}
	for name, tc := range map[string]struct {
		plan, prior nodeV1
		want        any
	}{
		"create with none":       {nodeV1{}, nil, stay},
		"create":                 {up, nil, "available"},
		"create, inspected only": {nodeV1{"inspect": true}, nil, "manageable"},
		"moved by hand":          {up, in("manageable"), stay},
		"failed clean":           {up, in("clean failed"), "available"},
		"just migrated":          {up, nodeV1{"clean": true, "available": true, "provision_state": "clean failed"}, stay},
		"just imported":          {up, nodeV1{"provision_state": "active"}, stay},
		"failed deploy":          {nodeV1{"manage": true}, nodeV1{"manage": true, "provision_state": "deploy failed", "claim_id": "ours"}, stay},
		"manage turns true":      {nodeV1{"manage": true, "available": true}, in("deploy failed"), "manageable"},
		"turns false":            {nodeV1{"available": false}, in("available"), stay},
		"new RAID":               {withRAID, in("available"), "available"},
		"new RAID when active":   {withRAID, in("active"), stay},
		"not known":              {nodeV1{"manage": unknown}, in("active"), unknown},
	} {
		require.Equal(t, tc.want, tc.plan.target(tc.prior), name)
	}
}

func TestPowerIsSwitchedOnCreateAndWhenItsArgumentChanges(t *testing.T) {
	const off = "power off"
	for name, tc := range map[string]struct {
		prior nodeV1
		want  any
	}{
		"create":            {nil, off},
		"unchanged":         {nodeV1{powerArgument: off, "provision_state": "available", "claim_id": "ours"}, nil},
		"respelt":           {nodeV1{powerArgument: "Power Off ", "provision_state": "active", "claim_id": "ours"}, nil},
		"changed":           {nodeV1{powerArgument: "power on", "provision_state": "active", "claim_id": "ours"}, off},
		"added":             {nodeV1{"provision_state": "active", "claim_id": "ours"}, off},
		"unfinished create": {nodeV1{powerArgument: off, "provision_state": "clean failed", "claim_id": "ours", "incomplete": true}, off},
		"just migrated":     {nodeV1{powerArgument: off, "provision_state": "active"}, nil},
		"just imported":     {nodeV1{"provision_state": "active"}, nil},
	} {
		require.Equal(t, tc.want, nodeV1{powerArgument: off}.power(tc.prior), name)
	}
}

func TestMetal3RAID(t *testing.T) {
	for text, want := range map[string]string{
		"":                              `null`,
		"null":                          `null`,
		`{"hardwareRAIDVolumes": null}`: `null`,
		`{"hardwareRAIDVolumes": []}`:   `{"logical_disks": []}`,
		"\ufeff{\"hardwareRAIDVolumes\": [{\"level\": \"1\", \"sizeGibibytes\": 0},\r\n" +
			`{"level": "5", "sizeGibibytes": "50", "name": "data", "rotational": true, "numberOfPhysicalDisks": 10}]}`: `{"logical_disks": [
			{"raid_level": "1", "size_gb": "MAX", "is_root_volume": true},
			{"raid_level": "5", "size_gb": 50, "volume_name": "data", "disk_type": "hdd", "number_of_physical_disks": "10"}]}`,
		`{"softwareRAIDVolumes": [{"level": "1", "physicalDisks": [{"deviceName": "/dev/sda"}, {"minSizeGigabytes": 9}]}]}`: `{"logical_disks": [
			{"raid_level": "1", "size_gb": "MAX", "is_root_volume": true, "controller": "software", "physical_disks": [{"name": "/dev/sda"}, {"size": ">= 9"}]}]}`,
	} {
		raid, err := metal3RAID(text, false)
		require.NoError(t, err, text)
		require.JSONEq(t, want, values.AsText(raid), text)
	}
	for _, text := range []string{`[]`, `{"hardwareRAIDVolumes": [{"level": "9"}]}`, `{"hardwareRAIDVolumes": [{"level": "1", "size": 5}]}`} {
		_, err := metal3RAID(text, false)
		require.Error(t, err, text)
	}
}
