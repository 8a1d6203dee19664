package baremetal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func (n *nodeModel) hardware(ctx context.Context) (settings marker.HardwareSettings) {
	if raid, _ := values.Document(ctx, n.RAID); raid != nil && values.Known(ctx, n.RAID) {
		disks, _ := parseRAID(raid)
		encoded, _ := json.Marshal(disks)
		settings.RAID = string(encoded)
	}
	if bios, _ := values.Document(ctx, n.BIOSSettings); bios != nil && values.Known(ctx, n.BIOSSettings) {
		settings.BIOS, _ = parseBIOS(bios)
	}
	return settings
}

var (
	diskCount   = number("a whole number from 1", `^[1-9]\d{0,8}$`)
	logicalDisk = shape{"logical disk", map[string]fieldRule{
		"raid_level": keyword("JBOD", "0", "1", "2", "5", "6", "1+0", "5+0", "6+0"),
		"size_gb": {"a whole number from 1, or \"MAX\"", func(value any) any {
			if size := diskCount.parse(value); size != nil {
				return size
			}
			return keyword("MAX").parse(value)
		}},
		"volume_name": someText, "controller": someText, "is_root_volume": truth, "share_physical_disks": truth,
		"disk_type": keyword("hdd", "ssd"), "interface_type": keyword("sata", "scsi", "sas"),
		"number_of_physical_disks": diskCount, "physical_disks": anyOf[[]any]("a list"),
	}, []string{"raid_level", "size_gb"}}

	fewestDisks = map[any]int64{"1": 2, "2": 3, "5": 3, "6": 4, "1+0": 4, "5+0": 6, "6+0": 8}
)

// parseRAID returns the logical disks of { logical_disks = [...] }, or of the bare list.
func parseRAID(document any) ([]any, error) {
	if config, ok := document.(declared.Object); ok {
		if document = config["logical_disks"]; document == nil || len(config) > 1 {
			return nil, errors.New("it takes one key, logical_disks, with a list")
		}
	}
	disks, err := logicalDisk.parseList(document)
	roots := 0
	for i, item := range disks {
		disk, _ := item.(declared.Object)
		if disk["is_root_volume"] == true {
			roots++
		}
		if err := checkDiskCount(disk); err != nil {
			return nil, fmt.Errorf("logical disk %d: %w", i+1, err)
		}
	}
	if roots > 1 {
		return nil, errors.New("only one logical disk can be the root volume")
	}
	return disks, err
}

func checkDiskCount(disk declared.Object) error {
	number, _ := disk["number_of_physical_disks"].(json.Number)
	count, _ := number.Int64()
	if physical, isListed := disk["physical_disks"].([]any); isListed {
		switch {
		case disk["controller"] == nil:
			return errors.New("physical_disks needs a controller")
		case count != 0 && count != int64(len(physical)):
			return fmt.Errorf("number_of_physical_disks is %d, and physical_disks lists %d", count, len(physical))
		}
		count = int64(len(physical))
	}
	if fewest := fewestDisks[disk["raid_level"]]; count != 0 && count < fewest {
		return fmt.Errorf("RAID %s needs at least %d physical disks, not %d", disk["raid_level"], fewest, count)
	}
	return nil
}

var biosSetting = shape{"setting", map[string]fieldRule{
	"name":  someText,
	"value": {"text, a number or a boolean", scalarText},
}, []string{"name", "value"}}

func scalarText(value any) any {
	if text, ok := declared.Untyped(value).(string); ok {
		return text
	}
	return nil
}

// parseBIOS reads an object of settings, or Ironic's list of names and values.
func parseBIOS(document any) (map[string]string, error) {
	if object, ok := document.(declared.Object); ok {
		list := []any{}
		for _, name := range declared.Keys(object) {
			if object[name] != nil {
				list = append(list, declared.Object{"name": name, "value": object[name]})
			}
		}
		document = list
	}
	list, err := biosSetting.parseList(document)
	settings := map[string]string{}
	for _, item := range list {
		setting, _ := item.(declared.Object)
		name, isKnown := setting["name"].(string)
		if _, twice := settings[name]; isKnown && twice {
			return nil, fmt.Errorf("the setting %q is given twice", name)
		}
		settings[name], _ = setting["value"].(string)
	}
	return settings, err
}
