package role

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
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
	InstanceInfo  declared.Object
	UserData      string
	MaxAttempts   int
	MaxSpares     int
	OnChange      string
	// Renamed returns the name that this plan gives a node, or "".
	Renamed func(uuid string) string
}

// Attribute implements Source.
func (*BareMetal) Attribute() string { return "baremetal" }

// Installs implements Source.
func (*BareMetal) Installs() bool { return true }

// Secrets implements Source.
func (b *BareMetal) Secrets() []string { return append(declared.Secrets(b.InstanceInfo), b.UserData) }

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
	return digest(declared.Object{"instance_info": b.InstanceInfo, "user_data": cmp.Or(w.UserData, b.UserData), "network_data": w.NetworkData})
}

// pins reports whether a member's `node`, if it has one, names the node that it is on.
func (b *BareMetal) pins(w Wanted, m *Member) bool {
	node := m.Machine.Node
	return w.Node == "" || w.Node == node.Pin || w.Node == node.UUID || strings.EqualFold(w.Node, node.Name) ||
		b.Renamed != nil && w.Node == b.Renamed(node.UUID)
}

func (b *BareMetal) decide(s Spec, m *Member) Task {
	w, node := s.Wanted[m.Name], m.Machine.Node
	switch {
	case node == nil:
		return Task{}
	case !b.pins(w, m):
		return Task{Work: rollout.Replace, Why: "node"}
	case !node.Node.WasActive:
		return Task{}
	case node.Image == b.image(w) && !node.Node.State.Broken(), b.OnChange == "ignore" && !node.Node.State.Broken():
		return Task{}
	case node.Image == b.image(w):
		return Task{Work: rollout.Reinstall, Why: "its last rebuild failed"}
	case b.OnChange == "rebuild", b.OnChange == "ignore":
		return Task{Work: rollout.Reinstall, Why: "its image or user data"}
	}
	return Task{Work: rollout.Replace, Why: "its image or user data"}
}

func (b *BareMetal) assess(s Spec, m *Member, task *Task) {
	w, node := s.Wanted[m.Name], m.Machine.Node
	fresh := node == nil || !node.Node.WasActive || task.Work == rollout.Replace
	switch {
	case w.Adopt && task.Erases && b.pins(w, m):
		task.Erases, task.Refusal = false, "replacing it would wipe its node, and then adopt it empty. Set adopt = false to install it afresh"
	case w.Adopt && m.Machine.Emptied && !m.Machine.Held:
		task.Refusal = "what was installed has gone, so it would be adopted empty. Set adopt = false to install it afresh, or take it out of the role for one apply"
	case fresh && w.Adopt:
	case fresh && (w.Node == "" || w.Node == Unknown):
		task.Harm = plan.Install{Quarantine: plan.Is(true)}.Fresh(plan.Snapshot{}).Impact.Harm
	case fresh, task.Work == rollout.Reinstall:
		task.Harm = impact.Installs
	}
}

func obstacle(seen plan.Snapshot, task Task) error {
	why := provision.IsProtected
	switch {
	case !task.Work.Wipes() || !seen.Node.State.Deployed():
		return nil
	case seen.Node.Maintenance == provision.OperatorMaintenance:
		why = provision.InMaintenance
	case !seen.Node.Protected:
		return nil
	}
	cause, advice := why.Explain(seen.Node)
	return fmt.Errorf("node %s: %s. %s", seen.Name, cause, advice)
}
