package role

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// Guests is the Source of libvirt's guests.
type Guests struct {
	Pool string
	Base string
	// Domain has what all members share, and Disk the cache and discard of each disk.
	Domain   blueprint.Domain
	Disk     blueprint.Disk
	NICs     []NIC
	DiskGiB  float64
	DataGiB  []float64
	UserData string
	Keys     []string
	OnChange string
	// Hypervisor returns the one spelling of a `uri`, or of the provider's for "".
	Hypervisor func(uri string) string
}

// Attribute implements Source.
func (*Guests) Attribute() string { return "libvirt" }

// Installs implements Source.
func (*Guests) Installs() bool { return true }

// Secrets implements Source.
func (g *Guests) Secrets() []string { return []string{g.UserData, g.Domain.Ignition} }

func (*Guests) vary(w Wanted, _ *Member) []Wanted { return []Wanted{w} }
func (*Guests) address(m *Member) string          { return m.Machine.Address }
func (*Guests) settle(Spec, *Member)              {}
func (g *Guests) driver(r *Role) driver           { return guests{r, g} }

func (g *Guests) place(s Spec, m *Member) string {
	if m.Machine.Guest != nil {
		return m.Machine.Guest.URI
	}
	return g.Hypervisor(s.Wanted[m.Name].URI)
}

func domainName(member marker.Member) string {
	cluster, _, name := member.FirstNames()
	return name + "." + cluster
}

func diskName(member marker.Member) string { return domainName(member) + ".qcow2" }

func dataDiskName(member marker.Member, index int) string {
	return fmt.Sprintf("%s+data-%d.qcow2", domainName(member), index+1) // no member's name has a plus
}

func (g *Guests) installs(_ Wanted, m *Member) (wanted, present string) { return g.base(), m.Image() }

// base returns the base volume as a path, or as "pool/name".
func (g *Guests) base() string {
	if strings.Contains(g.Base, "/") {
		return path.Clean(g.Base)
	}
	return g.Pool + "/" + g.Base
}

func (g *Guests) disk(m *Member) blueprint.Volume {
	return blueprint.Volume{Name: diskName(m.Member), Pool: g.Pool, Base: g.base(), SizeGiB: g.DiskGiB}
}

func (*Guests) assess(_ Wanted, m *Member, task *Task) {
	switch subject := m.Machine.Name(); {
	case task.Erases:
		task.Erase = impact.Impact{
			Harm: impact.Deletes, Certain: impact.Deletes, Subject: subject, HoldsData: true,
			Details: []string{"The guest and its disk are deleted, and all data on that disk is lost."},
		}
		if m.Machine.Guest != nil && m.Machine.Guest.dataDisks() > 0 {
			task.Erase.Details = []string{"The guest, its root disk and its data disks are deleted, and all data on them is lost."}
		}
	case task.Work == rollout.Restart:
		task.Install = impact.Impact{Harm: impact.Restarts, Certain: impact.Restarts, Subject: subject, Details: []string{"The guest keeps its disk."}}
	}
}

// overlays reports whether a member's disk lies on base_volume, whether that is given by its name or by its id.
func (g *Guests) overlays(facts *GuestFacts) bool {
	return slices.Contains([]string{facts.Marker.Base, facts.DiskBase, facts.BaseName}, g.base())
}

// reinstalls names what a member can take only by being installed again, or returns "".
func (g *Guests) reinstalls(w Wanted, facts *GuestFacts) string {
	switch {
	case facts.Marker.Pool != g.Pool || !g.overlays(facts):
		return "pool or base_volume"
	case facts.Marker.Ignition != g.ignitionDigest(w):
		return "ignition"
	case facts.Domain == nil:
		return ""
	}
	wanted := g.Domain.Clean()
	wanted.Name = facts.Domain.Domain.Name
	return strings.Join(wanted.Remade(facts.Domain.Domain), ", ")
}

func (g *Guests) decide(s Spec, w Wanted, m *Member) Task {
	facts := m.Machine.Guest
	if facts == nil {
		return Task{}
	}
	switch why := g.reinstalls(w, facts); {
	case w.URI != facts.Marker.URI && g.Hypervisor(w.URI) != facts.URI:
		return Task{Work: rollout.Replace, Why: "uri"}
	case why != "" && (g.OnChange != "ignore" || !m.Entered):
		return Task{Work: rollout.Replace, Why: why}
	case facts.Domain == nil:
		return Task{}
	}
	domain := g.domain(s, m)
	if why := domain.Restarts(*facts.Domain); len(why) > 0 || facts.Restart {
		vague := strings.Contains(fmt.Sprint(g.NICs, w.Address, w.ExtraAddresses, w.NetworkData), Unknown)
		if takesNewAddress(m, facts.Domain) && (vague || staticAddress(w) != m.Address) && !slices.Contains(why, "network_interfaces") {
			why = append(why, "network_interfaces")
		}
		if i := slices.Index(why, "cloud_init"); i >= 0 {
			why[i] = "user data, keys or addresses"
		}
		notices := append(plan.DomainNotices(m.Key, domain, *facts.Domain, vague), g.lostData(m)...)
		return Task{Work: rollout.Restart, Why: cmp.Or(strings.Join(why, ", "), "an earlier change"), Rewires: slices.Contains(why, "network_interfaces"), Notices: notices}
	}
	for _, disk := range g.sizes(m) {
		if m.Status == rollout.Ready && disk.wanted > disk.present {
			return Task{Work: rollout.Change, Why: disk.attribute}
		}
	}
	return Task{}
}

// diskSize has a wanted size of zero where none is configured.
type diskSize struct {
	attribute       string
	wanted, present uint64
}

// sizes is for the disks that a member has and keeps.
func (g *Guests) sizes(m *Member) []diskSize {
	facts := m.Machine.Guest
	sizes := []diskSize{{"disk_gib", g.disk(m).Bytes(), facts.DiskBytes}}
	for i := range min(len(g.DataGiB), len(facts.Data)) {
		sizes = append(sizes, diskSize{"data_disks", blueprint.Volume{SizeGiB: g.DataGiB[i]}.Bytes(), facts.Data[i].Bytes})
	}
	return sizes
}

// CheckKeptDisks refuses settings under which a member that keeps its machine would lose data. It names the attribute.
func (g *Guests) CheckKeptDisks(members Members, tasks Tasks) (attribute string, _ error) {
	for _, m := range members.Sorted() {
		if m.Machine.Guest == nil || tasks[m.Name].Erases {
			continue
		}
		for _, disk := range g.sizes(m) {
			if disk.wanted > 0 && disk.wanted < disk.present {
				return disk.attribute, fmt.Errorf("the disk of %s has %g GiB, and cannot shrink", m.Key, blueprint.GiB(disk.present))
			}
		}
		if has := m.Machine.Guest.dataDisks(); has > len(g.DataGiB) {
			return "data_disks", fmt.Errorf("%s has %d data disks, and the role deletes a data disk only together with its member. "+
				"Keep the entries in data_disks, or replace the members with member_triggers, which deletes all their disks", m.Key, has)
		}
	}
	return "", nil
}
