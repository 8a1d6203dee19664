package machine

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// HardwareProgress is how far RAID and BIOS settings have got. Its JSON form is kept in Terraform state.
type HardwareProgress struct {
	// Applied includes what the clean that is Running applies.
	Applied marker.HardwareSettings `json:"applied"`
	Running bool                    `json:"running,omitempty"`
}

// Hardware returns nil if the provider has never had RAID or BIOS settings to apply to the node.
func (m *Machine) Hardware() *HardwareProgress {
	mark := m.Markers.Hardware
	if mark == nil {
		return nil
	}
	// A clean empties last_error, and a failed one leaves it set even after `manage`.
	if mark.Requested == nil || !m.Node.WorkedSince(mark.Since) || m.Node.LastError != "" || m.Node.ProvisionState.Failed() {
		return &HardwareProgress{Applied: mark.Applied}
	}
	return &HardwareProgress{Applied: *mark.Requested, Running: m.Node.ProvisionState.Busy()}
}

// or falls back on what the state declares, which is all that is known of an imported node.
func (p *HardwareProgress) or(previous NodeSettings) HardwareProgress {
	if p == nil {
		return HardwareProgress{Applied: previous.Hardware}
	}
	return *p
}

// pending returns the parts of want that need a clean. What is no longer declared stays as it is.
func pending(applied, want marker.HardwareSettings) (todo marker.HardwareSettings) {
	if !sameDisks(want, applied) {
		todo.RAID = want.RAID
	}
	for name, value := range want.BIOS {
		if known, isKnown := applied.BIOS[name]; !isKnown || known != value {
			todo.BIOS = want.BIOS
		}
	}
	return todo
}

// sameDisks overlooks is_root_volume: it only sets a hint, which is not worth the data on the disks.
func sameDisks(a, b marker.HardwareSettings) bool {
	layout := func(settings marker.HardwareSettings) []any {
		disks := logicalDisks(settings)
		for _, item := range disks {
			disk, _ := item.(declared.Object)
			delete(disk, "is_root_volume")
		}
		return disks
	}
	return (a.RAID == "") == (b.RAID == "") && declared.Equal(layout(a), layout(b))
}

func isEmpty(settings marker.HardwareSettings) bool {
	return settings.RAID == "" && len(settings.BIOS) == 0
}

func (e *editor) pendingHardware() marker.HardwareSettings {
	return pending(e.Hardware().or(e.previous).Applied, e.spec.Hardware)
}

// hardwareOps settles the last request, and notes the one that step is about to make.
func (e *editor) hardwareOps(step provision.Step) []declared.Op {
	todo := e.pendingHardware()
	if e.Markers.Hardware == nil && (isEmpty(todo) || step.Refusal == provision.NeedsCleaning) {
		return nil
	}
	mark := marker.Hardware{Applied: e.Hardware().or(e.previous).Applied}
	if step.Verb == provision.VerbClean {
		after := marker.HardwareSettings{RAID: mark.Applied.RAID, BIOS: map[string]string{}}
		maps.Copy(after.BIOS, mark.Applied.BIOS)
		maps.Copy(after.BIOS, todo.BIOS)
		if todo.RAID != "" {
			after.RAID = todo.RAID
		}
		mark.Requested, mark.Since = &after, e.Node.ProvisionUpdatedAt
	} else if failed := e.Markers.Hardware; failed != nil && failed.Requested != nil && e.Node.ProvisionState == provision.CleanFailed {
		// The old disks may be gone, so putting the old settings back has to clean too.
		if failed.Requested.RAID != failed.Applied.RAID {
			mark.Applied.RAID = ""
		}
	}
	return marker.Write(e.Node.Extra, marker.HardwareKey, mark)
}

// prepareHardware has Ironic check the settings before the node leaves available for them.
func (e *editor) prepareHardware(ctx context.Context, step provision.Step) result {
	todo := e.pendingHardware()
	if step.Action != provision.Send {
		return done
	}
	for field, wanted := range map[string]bool{"raid": todo.RAID != "", "bios": len(todo.BIOS) > 0} {
		if wanted && e.Node.Fields[field+"_interface"] == "no-"+field {
			return ended(e.failure("Set "+field+"_interface to one that its driver has: data.ironic_drivers lists them.",
				"its %s_interface is \"no-%[1]s\", which takes no settings", field))
		}
	}
	disks := logicalDisks(todo)
	target := declared.Object{"logical_disks": disks}
	if len(disks) == 0 || e.raidSent || declared.Equal(e.Node.Fields["target_raid_config"], target) {
		return done
	}
	err := e.client.SetTargetRAID(ctx, e.Node.UUID, target)
	e.raidSent = err == nil
	return afterWrite(err)
}

func logicalDisks(settings marker.HardwareSettings) (disks []any) {
	decoder := json.NewDecoder(strings.NewReader(settings.RAID))
	decoder.UseNumber()
	_ = decoder.Decode(&disks) // no RAID is no disks
	return disks
}

func (e *editor) cleanSteps() ironic.Transition {
	var steps []any
	todo := e.pendingHardware()
	if todo.RAID != "" {
		steps = append(steps, declared.Object{"interface": "raid", "step": "delete_configuration"})
	}
	if disks := logicalDisks(todo); len(disks) > 0 {
		if first, _ := disks[0].(declared.Object); first["controller"] == "software" {
			// Software RAID is refused on disks that have partitions.
			steps = append(steps, declared.Object{"interface": "deploy", "step": "erase_devices_metadata"})
		}
		steps = append(steps, declared.Object{"interface": "raid", "step": "create_configuration"})
	}
	if len(todo.BIOS) > 0 {
		var settings []any
		for _, name := range sortedKeys(todo.BIOS) {
			settings = append(settings, declared.Object{"name": name, "value": todo.BIOS[name]})
		}
		steps = append(steps, declared.Object{"interface": "bios", "step": "apply_configuration", "args": declared.Object{"settings": settings}})
	}
	return ironic.Transition{CleanSteps: steps}
}
