package legacy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/baremetal"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type metal3Volume struct {
	SizeGibibytes         json.Number `json:"sizeGibibytes"`
	Level                 string      `json:"level"`
	Name                  string      `json:"name"`
	Rotational            *bool       `json:"rotational"`
	NumberOfPhysicalDisks json.Number `json:"numberOfPhysicalDisks"`
	Controller            string      `json:"controller"`
	PhysicalDisks         []any       `json:"physicalDisks"`
}

// metal3RAID turns Metal3's RAIDConfig into Ironic's. It is nil if the text asks for nothing.
func metal3RAID(text string, hasRootDevice bool) (any, error) {
	document, err := values.Parsed(text)
	if err != nil {
		return nil, err
	}
	var config struct {
		Hardware []metal3Volume `json:"hardwareRAIDVolumes"`
		Software []metal3Volume `json:"softwareRAIDVolumes"`
	}
	decoder := json.NewDecoder(strings.NewReader(values.AsText(document)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&config); err != nil {
		return nil, fmt.Errorf("it takes hardwareRAIDVolumes or softwareRAIDVolumes, as in Metal3: %w", err)
	}
	if config.Hardware == nil && config.Software == nil {
		return nil, nil
	}
	volumes, isSoftware := config.Hardware, len(config.Hardware) == 0
	if isSoftware {
		volumes = config.Software
	}
	disks := []any{}
	for i, volume := range volumes {
		disk := volume.logicalDisk(isSoftware)
		if i == 0 && !hasRootDevice {
			disk["is_root_volume"] = true
		}
		disks = append(disks, disk)
	}
	raid := declared.Object{"logical_disks": disks}
	_, err = baremetal.ParseRAID(raid)
	return raid, err
}

func (v metal3Volume) logicalDisk(isSoftware bool) declared.Object {
	disk := declared.WithoutBlanks(declared.Object{
		"raid_level": v.Level, "size_gb": "MAX", "volume_name": v.Name, "controller": v.Controller,
		"number_of_physical_disks": strings.TrimLeft(v.NumberOfPhysicalDisks.String(), "0"), "physical_disks": v.PhysicalDisks,
	})
	if v.SizeGibibytes != "" && v.SizeGibibytes != "0" {
		disk["size_gb"] = v.SizeGibibytes
	}
	if v.Rotational != nil {
		disk["disk_type"] = map[bool]string{true: "hdd", false: "ssd"}[*v.Rotational]
	}
	if isSoftware {
		disk["controller"] = "software"
		for i, hints := range v.PhysicalDisks {
			v.PhysicalDisks[i] = deviceHints(hints)
		}
	}
	return disk
}

var hintNames = map[string]string{
	"deviceName": "name", "serialNumber": "serial", "minSizeGigabytes": "size",
	"wwnWithExtension": "wwn_with_extension", "wwnVendorExtension": "wwn_vendor_extension",
}

func deviceHints(metal3 any) any {
	given, _ := metal3.(declared.Object)
	hints := declared.Object{}
	for name, value := range given {
		if name == "minSizeGigabytes" {
			value = fmt.Sprint(">= ", value)
		}
		hints[cmp.Or(hintNames[name], name)] = value
	}
	return hints
}
