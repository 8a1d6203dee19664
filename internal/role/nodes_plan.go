package role

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// BareMetal is the Source of Ironic's nodes. Nil Candidates allow any node, and empty ones none.
type BareMetal struct {
	ResourceClass string
	Traits        []string
	Candidates    []string
	// InstanceInfo is an object. It, or any part of it, may be declared.Unknown.
	InstanceInfo any
	UserData     string
	// DeploySteps is a list, which may be declared.Unknown too.
	DeploySteps any
	// The templates stand in for a member's own user data and network data.
	UserDataTemplate, NetworkDataTemplate string
	SpreadBy, AddressFrom                 Field
	// Hardware is firmware and BIOS settings. VagueHardware is set while some of that is not known.
	Hardware      hardware.Settings
	VagueHardware bool
	// Abandon lets go of a node that cannot be undeployed.
	Abandon     bool
	MaxAttempts int
	MaxSpares   int
	OnChange    string
	// Planned returns the name and the root device hint that this plan gives a node. Each is empty if it gives none.
	Planned func(uuid string) (name string, hint disks.Hint)
	// Template returns the steps of a trait's deploy template.
	Template func(trait string) any
}

func (b *BareMetal) instanceInfo() declared.Object {
	info, _ := b.InstanceInfo.(declared.Object)
	return info
}

func (b *BareMetal) steps() []any {
	steps, _ := b.DeploySteps.([]any)
	return steps
}

// Attribute implements Source.
func (*BareMetal) Attribute() string { return "baremetal" }

// Installs implements Source.
func (*BareMetal) Installs() bool { return true }

// Secrets implements Source.
func (b *BareMetal) Secrets() []string {
	return slices.Concat(declared.Secrets(b.instanceInfo()), b.Hardware.Secrets(), []string{b.UserData, b.UserDataTemplate})
}

func (*BareMetal) place(Spec, *Member) string { return "Ironic" }

func (b *BareMetal) driver(r *Role) driver {
	return &nodes{Role: r, settings: b, pool: newNodePool(r.Wanted, b.Candidates)}
}

func (*BareMetal) address(m *Member) string {
	if m.Machine.ID == "" {
		return ""
	}
	return cmp.Or(m.Machine.Address, m.FQDN)
}

// settle records a `node` that names the machine a member has, so that renaming the node later moves nothing.
func (b *BareMetal) settle(s Spec, m *Member) {
	if wanted := s.Wanted[m.Name]; m.Machine.Node != nil && b.pins(wanted, m) {
		m.Machine.Node = new(*m.Machine.Node)
		m.Machine.Node.Pin = wanted.Node
	}
}

// image is the digest of what a member's node is installed with.
func (b *BareMetal) image(w Wanted) string {
	parts := declared.Object{"instance_info": b.instanceInfo(), "user_data": cmp.Or(w.UserData, b.UserData), "network_data": w.NetworkData}
	parts["user_data_template"], parts["network_data_template"] = b.templates(w)
	if len(b.steps()) > 0 {
		parts["deploy_steps"] = b.steps()
	}
	return digest(parts)
}

func (b *BareMetal) installs(w Wanted, m *Member) (wanted, present string) {
	if m.Machine.Node != nil {
		present = m.Machine.Node.Image
	}
	return b.image(w), present
}

// pins reports whether a member's `node`, if it has one, names the node that it is on.
func (b *BareMetal) pins(w Wanted, m *Member) bool {
	node := m.Machine.Node
	renamed, _ := b.Planned(node.UUID)
	return w.Node == "" || w.Node == node.Pin || w.Node == node.UUID || strings.EqualFold(w.Node, node.Name) || w.Node == renamed
}

func (b *BareMetal) vary(w Wanted, m *Member) []Wanted {
	node := m.Machine.Node
	pins, onChange := plan.Is(w.Node), plan.Is(b.OnChange)
	if w.Node == Unknown && !w.Adopt {
		pins = append(pins, "")
	}
	if w.Node == Unknown && node != nil {
		pins = append(pins, node.UUID)
	}
	if b.OnChange == Unknown {
		onChange = plan.Maybe[string]{"rebuild", "replace", "ignore"}
	}
	vague := declared.HasUnknown(b.InstanceInfo) || declared.HasUnknown(b.DeploySteps) ||
		cmp.Or(w.UserData, b.UserData) == Unknown || w.UserData == "" && b.UserDataTemplate == Unknown || cmp.Or(w.NetworkData, b.NetworkDataTemplate) == Unknown
	outdated := plan.Flag(node != nil && (node.Image != b.image(w) || node.rebuilt()), vague)

	cases := plan.Vary([]Wanted{w}, pins, func(w *Wanted, pin string) { w.Node = pin })
	cases = plan.Vary(cases, onChange, func(w *Wanted, keyword string) { w.onChange = keyword })
	return plan.Vary(cases, outdated, func(w *Wanted, is bool) { w.outdated = is })
}

// install is the member's, as an ironic_deployment would have it: one on a node of the pool has on_failure = "manageable".
func (b *BareMetal) install(w Wanted, uuid string) plan.Install {
	_, hint := b.Planned(uuid)
	return plan.Install{Quarantine: plan.Is(w.Node == ""), Configures: !b.Hardware.Empty() || b.VagueHardware, Disks: disks.Install{InstanceInfo: b.InstanceInfo, Steps: b.DeploySteps, NodeHint: hint, Template: b.Template}}
}

// update plans a member that has been active on its node.
func (b *BareMetal) update(w Wanted, node *NodeFacts) (plan.Action, plan.Result) {
	return plan.Deployment{
		Seen: node.Snapshot, Install: b.install(w, node.UUID), Outdated: w.outdated && w.onChange != "ignore", Replaces: plan.Is(w.onChange == "replace"),
	}.Plan()
}

func (b *BareMetal) decide(_ Spec, w Wanted, m *Member) Task {
	node := m.Machine.Node
	switch {
	case node == nil:
		return Task{}
	case !b.pins(w, m):
		return Task{Work: rollout.Replace, Why: "node"}
	case !node.Node.WasActive && node.Node.Adopted && !w.Adopt:
		return Task{Work: rollout.Reinstall, Why: "its adoption has failed, and adopt is off"}
	case !node.Node.WasActive:
		return Task{}
	}
	why := "its image, user data, templates or deploy steps"
	if node.rebuilt() {
		why = "someone else has rebuilt it with other settings"
	}
	switch action, _ := b.update(w, node); {
	case action == plan.Replace:
		return Task{Work: rollout.Replace, Why: why}
	case w.outdated && w.onChange != "ignore":
		return Task{Work: rollout.Reinstall, Why: why}
	case node.Node.State.Broken():
		return Task{Work: rollout.Reinstall, Why: "its last rebuild failed"}
	case node.Node.State.Running() && b.gap(node).Mistake != "":
		return Task{Work: rollout.Service, Refusal: "node " + node.Name + " cannot take this firmware, because " + b.gap(node).Mistake}
	case b.needsService(node) != "":
		return Task{Work: rollout.Service, Why: b.needsService(node)}
	case b.readdresses(w, m) && m.Status == rollout.Ready:
		return Task{Work: rollout.Change, Why: "address_from"}
	case !slices.Equal(node.VIFs, w.VIFs) && m.Status == rollout.Ready:
		return Task{Work: rollout.Change, Why: "vifs"}
	}
	return Task{}
}

// Policy states the settings that choose and give up nodes. Terraform drops a misspelt key of `baremetal` in silence, so a plan shows what it has kept.
func (b *BareMetal) Policy() string {
	var pool []string
	add := func(format string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			pool = append(pool, fmt.Sprintf(format, strings.ReplaceAll(text, Unknown, "(known after apply)")))
		}
	}
	const longestList = 100 // a few names, and not lines of UUIDs
	add("resource_class = %s", b.ResourceClass)
	add("traits = [%s]", b.Traits...)
	if len(strings.Join(b.Candidates, ", ")) > longestList {
		add("%s candidate_nodes", strconv.Itoa(len(b.Candidates)))
	} else {
		add("candidate_nodes = [%s]", b.Candidates...)
	}
	add("spread_by = %s", string(b.SpreadBy))
	add("address_from = %s", string(b.AddressFrom))
	add("on_change = %s", b.OnChange)
	add("on_undeploy_failure = %s", map[bool]string{false: "error", true: "abandon"}[b.Abandon])
	return fmt.Sprintf("In force: %s, max_attempts = %d, max_spares = %d.", strings.Join(pool, ", "), b.MaxAttempts, b.MaxSpares)
}

// Pool ends the subject of an impact on a node that is chosen only at apply.
const Pool = "node of the pool"

func (b *BareMetal) assess(w Wanted, m *Member, task *Task) {
	node := m.Machine.Node
	switch {
	case w.Adopt && task.Erases && b.pins(w, m):
		task.Erases, task.Refusal = false, "replacing the member would wipe its node, and then adopt it empty. Set adopt = false to install the machine afresh"
		return
	case w.Adopt && m.Machine.State == Lost:
		task.Refusal = "what was installed has gone, so the node would be adopted empty. Set adopt = false to install the machine afresh, or take the member out of the role for one apply"
		return
	}
	announced := func(result plan.Result, subject string) impact.Impact {
		task.Obstacles = append(task.Obstacles, result.Notices...)
		result.Impact.Subject = subject
		return result.Impact
	}
	if task.Erases {
		result := plan.Undeploy(node.Snapshot)
		if b.abandons(w, m) && stuckInMaintenance(node.Node) {
			result.Notices, task.Notices, task.Abandons = nil, []impact.Notice{abandonNotice(node)}, true
			result.Impact.Outcome = abandonOutcome
		} else if stuckInMaintenance(node.Node) && len(result.Notices) > 0 {
			result.Notices[0].Detail += " " + stuckAdvice
		}
		task.Erase = announced(result, m.Machine.Name())
	}
	switch stays := node != nil && !task.Erases; {
	case task.Work == rollout.Remove:
	case stays && b.needsService(node) != "":
		service, serviced := b.service(node)
		_, result := b.update(w, serviced)
		task.Install = announced(service, m.Machine.Name()).Then(announced(result, m.Machine.Name()))
	case stays && node.Node.WasActive:
		_, result := b.update(w, node)
		task.Install = announced(result, m.Machine.Name())
	case w.Adopt:
	case stays && w.Node != "":
		task.Install = announced(b.install(w, node.UUID).Resume(node.Snapshot), m.Machine.Name())
	case stays:
		task.Install = announced(b.install(w, node.UUID).Resume(node.Snapshot), m.Machine.Name()+", or another "+Pool).Then(b.fresh(w, m))
	default:
		task.Install = b.fresh(w, m)
	}
	if task.Erases && w.Node != "" && b.pins(w, m) && node.Node.Retired {
		cause, advice := provision.IsRetired.Explain(node.Node)
		task.Obstacles = append(task.Obstacles, impact.Notice{Summary: "Node " + node.Name + " cannot be deployed again", Detail: cause + ". " + advice})
	}
}

// fresh is the impact of a first deploy, on a node that is available by then.
func (b *BareMetal) fresh(w Wanted, m *Member) impact.Impact {
	seen, subject := plan.Snapshot{}, "node "+w.Node
	switch {
	case w.Node == "":
		subject = "a " + Pool
	case w.Node == Unknown:
		subject = "a node that is known only after apply"
	case m.Machine.Node != nil && b.pins(w, m):
		seen, subject = m.Machine.Node.Snapshot, m.Machine.Name()
	}
	result := b.install(w, seen.UUID).Fresh(seen).Impact
	result.Subject = subject
	if !result.Harm.Any(impact.Overwrites) {
		// The plan has not read the node's hint.
		result.Details = []string{"The root disk is the one that the node's root_device hint selects, or with no hint the smallest disk of 4 GiB or more."}
	}
	if b.install(w, seen.UUID).Configures {
		result.Details = append(result.Details, "A node that lacks the role's firmware or BIOS settings gets them by cleaning, before its deploy.")
	}
	return result
}
