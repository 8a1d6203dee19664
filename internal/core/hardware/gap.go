package hardware

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
)

// The keys of marker.Hardware's Asked and Unmet.
const (
	raidKey        = "raid"
	biosPrefix     = "bios:"
	firmwarePrefix = "firmware:"
)

// Gap is what a node lacks of its settings.
type Gap struct {
	// Applied is Progress.Applied, with the settings that the node has turned out to have.
	Applied marker.HardwareSettings
	// Todo is what cleaning or servicing has to apply. Changes says so in words, and Asked is it for marker.Hardware.
	Todo    Settings
	Changes []string
	Asked   map[string]string
	// Unmet is what has been applied already, and has not taken. It is not tried again. Failures says so in words.
	Unmet    map[string]string
	Failures []string
	// Mistake says which component of Firmware the node does not have.
	Mistake string
	// Drift says what someone else has changed, where the node can be neither cleaned nor serviced for it.
	Drift []string

	running bool
}

// Compare returns what the node lacks on its way to goal.
func Compare(want Settings, progress Progress, reading Reading, node provision.Node, goal provision.Goal) Gap {
	gap := Gap{Applied: progress.Applied, running: progress.Running}
	if progress.Running {
		reading = Reading{} // it is from before the work
	}
	cleans := !provision.LeftAlone(node, goal)
	services := cleans || goal.AllowService && node.State.Running()

	if applied := sameDisks(want.RAID, progress.Applied.RAID); want.RAID != "" && (!applied || reading.RAID != nil && !reading.hasDisks(want.RAID)) {
		words := fmt.Sprintf("its logical disks have the RAID levels [%s], and [%s] are wanted", strings.Join(reading.RAID, ", "), strings.Join(levels(LogicalDisks(want.RAID)), ", "))
		if applied && len(reading.RAID) == 0 {
			// Redfish leaves out volumes that name no level, so this is not worth the data on the disks.
			gap.Drift = append(gap.Drift, words)
		} else if gap.lacks(raidKey, want.RAID, words, progress, applied && !cleans) {
			gap.Todo.RAID = want.RAID
		}
	}
	gap.Todo.BIOS, gap.Todo.Firmware = declared.Object{}, map[string]Image{}
	for _, name := range declared.Keys(want.BIOS) {
		value, reported := text(want.BIOS[name]), reading.BIOS[name]
		last, applied := progress.Applied.BIOS[name]
		applied = applied && (last == value || last == stored(name, value))
		if reported == "" && applied || reported != "" && same(reported, value) {
			gap.Applied = Settings{BIOS: declared.Object{name: value}}.After(gap.Applied)
			continue
		}
		// A setting that Ironic does not report may be a password.
		words := "the BIOS setting " + name + " is not reported by Ironic, and is to be set"
		if reported != "" {
			words = fmt.Sprintf("the BIOS setting %s is %q, and %q is wanted", name, reported, value)
		}
		if gap.lacks(biosPrefix+name, value, words, progress, applied && !services) {
			gap.Todo.BIOS[name] = want.BIOS[name]
		}
	}
	for _, component := range slices.Sorted(maps.Keys(want.Firmware)) {
		image, reported := want.Firmware[component], reading.Firmware[component]
		words := fmt.Sprintf("the firmware of %s is %s, and %s is wanted", component, cmp.Or(reported, "not known"), image.Version)
		if strings.Contains(reported, ".") && strings.TrimRight(reported, "0") == image.Version {
			words += " (if you have written " + reported + ", quote it: Terraform drops a number's last zeros)"
		}
		if _, has := reading.Firmware[component]; !has && len(reading.Firmware) > 0 {
			gap.Mistake = fmt.Sprintf("it has no firmware component %q: Ironic reports %s", component, strings.Join(slices.Sorted(maps.Keys(reading.Firmware)), ", "))
			continue
		}
		// Unquoted, the version 3.0 arrives as "3".
		if !same(reported, image.Version) && reported != image.Version+".0" && !progress.Running && gap.lacks(firmwarePrefix+component, image.Version+" "+image.URL, words, progress, false) {
			gap.Todo.Firmware[component] = image
		}
	}
	return gap
}

// lacks files one difference, and reports whether it is to be applied.
func (g *Gap) lacks(key, wanted, words string, progress Progress, onlyDrift bool) bool {
	// A marker is no place for a URL's credentials.
	fingerprint := digest(wanted)
	switch {
	case progress.Unmet[key] == fingerprint:
		g.Unmet, g.Failures = with(g.Unmet, key, fingerprint), append(g.Failures, words)
	case onlyDrift:
		g.Drift = append(g.Drift, words)
	default:
		g.Asked, g.Changes = with(g.Asked, key, fingerprint), append(g.Changes, words)
		return true
	}
	return false
}

func with(all map[string]string, key, value string) map[string]string {
	if all == nil {
		all = map[string]string{}
	}
	all[key] = value
	return all
}

// Next returns what one clean or service applies, and that part of Asked. Firmware goes alone and first: a flash may reset
// the other settings, and if a later step failed, Ironic 29 would not read the new version, and the flash would be repeated.
func (g Gap) Next() (Settings, map[string]string) {
	if len(g.Todo.Firmware) == 0 {
		return g.Todo, g.Asked
	}
	asked := maps.Clone(g.Asked)
	maps.DeleteFunc(asked, func(key, _ string) bool { return !strings.HasPrefix(key, firmwarePrefix) })
	return Settings{Firmware: g.Todo.Firmware}, asked
}

// FlashesByCleaning reports whether mark has requested a clean that flashes firmware.
func FlashesByCleaning(mark *marker.Hardware) bool {
	return mark != nil && mark.Requested != nil && !mark.Service &&
		slices.ContainsFunc(slices.Collect(maps.Keys(mark.Asked)), func(key string) bool { return strings.HasPrefix(key, firmwarePrefix) })
}

// Mark returns the node with what decides its way.
func (g Gap) Mark(node provision.Node) provision.Node {
	node.Unconfigured, node.Configuring = !g.Todo.Empty(), g.running
	node.Serviceable = node.Unconfigured && g.Todo.RAID == ""
	return node
}

// Open reports whether an apply has work to wait for, or a failure to report.
func (g Gap) Open() bool { return g.running || len(g.Unmet) > 0 || g.Mistake != "" }

// UnmetAdvice follows Gap.Failures.
const UnmetAdvice = "The change is not tried again until you change its setting in the configuration. " +
	"If the machine is right as it is, write the version or the value as Ironic reports it, in quotes: nothing is flashed then. " +
	"Otherwise correct the firmware's url or the setting's value, and apply again."

// Details returns the closing paragraphs of the warning about the work.
func (g Gap) Details() []string {
	if len(g.Changes) == 0 {
		return nil
	}
	return []string{"To be changed: " + strings.Join(g.Changes, "; ") + "."}
}

// Notices returns what a plan says about the differences that it does not close.
func (g Gap) Notices(node string) (notices []impact.Notice) {
	if g.Mistake != "" {
		notices = append(notices, impact.Notice{Summary: "Node " + node + " cannot take this firmware", Detail: "The apply fails for this node, because " + g.Mistake + "."})
	}
	if len(g.Failures) > 0 {
		notices = append(notices, impact.Notice{
			Summary: "Node " + node + " has not taken its settings",
			Detail:  "The settings have been applied, but " + strings.Join(g.Failures, "; ") + ". The apply fails for this node.\n\n" + UnmetAdvice,
		})
	}
	if len(g.Drift) > 0 {
		notices = append(notices, impact.Notice{
			Summary: "Node " + node + " has other settings than are configured",
			Detail: "Ironic reports that " + strings.Join(g.Drift, "; ") + ". This plan does not correct the difference.\n\n" +
				"To have BIOS settings corrected under a running instance, set allow_service = true. RAID is corrected only once the node holds no instance. " +
				"If Ironic reports no logical disk at all, the provider builds the RAID again only when you change raid.",
		})
	}
	return notices
}
