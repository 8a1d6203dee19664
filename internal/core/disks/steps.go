package disks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// gentleSteps are the deploy steps that write the root disk at most. Any other counts as erasing.
var gentleSteps = map[string][]string{
	"deploy": {
		"deploy", "write_image", "inject_files", "install_coreos", "execute_bootc_install", "prepare_instance_boot", "set_boot_to_disk",
		"tear_down_agent", "switch_to_tenant_network", "boot_instance", "wait", "hold",
	},
	"bios":       {"apply_configuration", "factory_reset"},
	"firmware":   {"update"},
	"management": {"clear_secure_boot_keys", "reset_secure_boot_keys_to_default"},
	"power":      {"power_on", "power_off", "reboot"},
}

// gentleServiceSteps write no disk.
var gentleServiceSteps = map[string][]string{
	"deploy":     {"burnin_cpu", "burnin_memory", "burnin_network", "burnin_gpu", "collect_logs", "wait", "hold"},
	"bios":       gentleSteps["bios"],
	"firmware":   gentleSteps["firmware"],
	"management": append([]string{"update_firmware"}, gentleSteps["management"]...),
	"power":      gentleSteps["power"],
}

// ErasingServiceSteps returns those that may write a disk. It reports false if the steps are not known yet.
func ErasingServiceSteps(steps any) (names []string, known bool) {
	return erasing(steps, gentleServiceSteps)
}

// erasingSteps gives a sentence for each source of steps that can erase other disks.
func (i Install) erasingSteps(node Node) (reasons []string) {
	judge := func(source string, steps any) {
		switch names, known := erasing(steps, gentleSteps); {
		case !known:
			reasons = append(reasons, "The steps of "+source+" cannot be read yet, so the plan assumes that they erase the other disks.")
		case len(names) > 0:
			reasons = append(reasons, fmt.Sprintf("Every deploy and rebuild runs %s, from %s. RAID steps, erase steps "+
				"and steps that the provider does not know can destroy the data on all disks.", strings.Join(names, " and "), source))
		}
	}
	judge("deploy_steps", i.Steps)

	traits := node.Traits
	if value := declared.At(i.InstanceInfo, "traits"); declared.HasUnknown(value) {
		judge("the deploy templates that instance_info.traits names", declared.Unknown{})
		return reasons
	} else if value != nil {
		traits = Traits(value)
	}
	for _, trait := range traits {
		judge("the deploy template "+trait, i.Template(trait))
	}
	return reasons
}

// Traits reads the value of instance_info.traits.
func Traits(value any) (traits []string) {
	list, _ := value.([]any)
	for _, item := range list {
		traits = append(traits, strings.ToUpper(strings.TrimSpace(fmt.Sprint(item))))
	}
	return traits
}

func erasing(steps any, gentle map[string][]string) (names []string, known bool) {
	list, _ := steps.([]any)
	for _, step := range list {
		kind, hasKind := declared.At(step, "interface").(string)
		name, hasName := declared.At(step, "step").(string)
		switch {
		case declared.Untyped(declared.At(step, "priority")) == "0": // it switches the step off
		case !hasKind || !hasName:
			return nil, false
		case !slices.Contains(gentle[kind], name):
			names = append(names, kind+"."+name)
		}
	}
	return names, steps != declared.Unknown{}
}
