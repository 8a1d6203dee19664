package role

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// Task is a member's work, and all that it may do to machines. Its JSON form is kept in saved plans.
type Task struct {
	Work rollout.Work `json:"work"`
	// Erases is set if the member gives up its present machine.
	Erases bool `json:"erases,omitempty"`
	// Erase is the impact of that, and Install the one on the machine that the member has afterwards. Their subjects name the machines.
	Erase   impact.Impact `json:"erase,omitzero"`
	Install impact.Impact `json:"install,omitzero"`
	// Abandons is set if the plan expects the member to let go of its node. Inherits is set if it has seen another holder on the node that the member adopts.
	Abandons bool `json:"abandons,omitempty"`
	Inherits bool `json:"inherits,omitempty"`
	// KeepsSetup is set for a reboot, a service or an undrain that needs no setup.
	KeepsSetup bool `json:"keeps_setup,omitempty"`
	// Rewires is set for a restart with other NICs or addresses, after which the member's address may be another.
	Rewires bool `json:"rewires,omitempty"`
	// Why names what has changed.
	Why string `json:"why,omitempty"`
	// Refusal is why the apply will fail for this member.
	Refusal string `json:"refusal,omitempty"`
	// Obstacles are what fails it unless the same apply removes them first.
	Obstacles []impact.Notice `json:"-"`
	// Notices are what else its plan says.
	Notices []impact.Notice `json:"-"`
}

// or unites the tasks of two ways in which unknown values may turn out.
func (t Task) or(other Task) Task {
	if slices.Index(rollout.Works, other.Work) > slices.Index(rollout.Works, t.Work) {
		t, other = other, t
	}
	t.Erases, t.Erase, t.Install = t.Erases || other.Erases, t.Erase.Or(other.Erase), t.Install.Or(other.Install)
	if t.Erases || t.Install.Harm.Erases() {
		t.Install.Details = slices.DeleteFunc(t.Install.Details, func(detail string) bool { return detail == disks.Kept })
	}
	t.Rewires = t.Rewires || other.Rewires
	t.KeepsSetup = t.KeepsSetup && (other.KeepsSetup || other.Work == rollout.None)
	if other.Refusal == "" {
		t.Refusal = ""
	}
	return t
}

// Impacts returns those that do any harm.
func (tasks Tasks) Impacts() (all []impact.Impact) {
	for _, task := range tasks {
		all = append(all, task.Erase, task.Install)
	}
	return slices.DeleteFunc(all, func(each impact.Impact) bool { return each.Harm == impact.Harmless })
}

// Tasks are by member. One that needs nothing has none.
type Tasks map[string]Task

// AnyLeaves reports whether any member gives up its machine.
func (tasks Tasks) AnyLeaves() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(tasks)), func(t Task) bool { return t.Erases })
}

// Decide returns what each member needs, whether or not limit and skip let it be touched. Call it after Enlist.
func (s Spec) Decide(members Members) Tasks {
	tasks := Tasks{}
	for name, m := range members {
		if task := s.plan(m); task.Work != rollout.None {
			tasks[name] = task
		}
	}
	s.keepAdopted(members, tasks)
	return tasks
}

// plan unites a member's tasks for all values that its unknown settings can take.
func (s Spec) plan(m *Member) Task {
	wanted, stays := s.Wanted[m.Name]
	if s.Policy.Maintenance[m.Name] && m.Entered && !m.Parked && m.Holder == "" {
		return Task{Work: rollout.Drain, Why: "maintenance"}
	}
	if !stays {
		return s.assessed(wanted, m, Task{Work: rollout.Remove})
	}
	cases := s.Source.vary(wanted, m)
	if wanted.Trigger == Unknown {
		cases = plan.Vary(cases, plan.Maybe[string]{Unknown, ""}, func(w *Wanted, trigger string) { w.Trigger = trigger })
	}
	task := s.assessed(cases[0], m, s.decide(cases[0], m))
	for _, w := range cases[1:] {
		task = task.or(s.assessed(w, m, s.decide(w, m)))
	}
	return task
}

func (s Spec) assessed(w Wanted, m *Member, task Task) Task {
	if task.Work != rollout.None && task.Refusal == "" {
		task.Erases = m.Machine.Held() && s.Source.Installs() && (task.Work == rollout.Replace || task.Work == rollout.Remove)
		s.Source.assess(w, m, &task)
	}
	if task.Work == rollout.Reboot && task.Install.Harm == impact.Harmless {
		task.Install = impact.Impact{Harm: impact.Restarts, Certain: impact.Restarts, Subject: m.Machine.Name(), Details: []string{"The machine keeps its disks."}}
	}
	return task
}

func (s Spec) decide(wanted Wanted, m *Member) (task Task) {
	located := *m
	s.locate(&located)
	switch {
	case m.Holder != "":
		return Task{Work: rollout.Retry, Refusal: s.heldElsewhere(m).Error()}
	case m.Machine.Gone():
		task = Task{Work: rollout.Replace, Why: "what was installed has gone"}
	case (m.Machine.Held() || m.Entered) && wanted.Trigger != "" && wanted.trigger() != m.Trigger:
		task = Task{Work: rollout.Replace, Why: "member_triggers"}
	default:
		task = s.Source.decide(s, wanted, m)
	}
	switch moved := m.Given != located.Given || m.Port != located.Port || s.Address(m) != s.Address(&located); {
	case task.Work == rollout.Service:
		task.KeepsSetup = m.Status == rollout.Ready && m.Setup == s.Scripts.digest() && !moved && !s.readdresses(m) && !s.awaitsLogin(m)
	case task.Work != rollout.None:
	case m.Status == rollout.Pending && !m.Entered:
		task.Work = rollout.Add
	case m.Status != rollout.Ready:
		task.Work = rollout.Retry
	case m.Setup == drained:
		task = Task{Work: rollout.Change, Why: "it was drained for a change that has been taken back"}
	case m.Setup != s.Scripts.digest():
		task = Task{Work: rollout.Change, Why: "setup or environment"}
	case moved:
		task = Task{Work: rollout.Change, Why: "address or port"}
	case s.awaitsLogin(m):
		task = Task{Work: rollout.Change, Why: "the first login, which learns its host key"}
	case m.Drained || m.Parked:
		task = Task{Work: rollout.Undrain, KeepsSetup: true}
	}
	return s.withReboot(m, task)
}

// Allowed leaves out the tasks that limit, skip and maintenance hold back.
func (s Spec) Allowed(tasks Tasks) Tasks {
	allowed := Tasks{}
	for name, task := range tasks {
		if s.Policy.Allows(name, task.Work) {
			allowed[name] = task
		}
	}
	return allowed
}

// Forecast returns the batches of an apply in which nothing fails.
func (s Spec) Forecast(members Members, tasks Tasks) ([]rollout.Batch, *rollout.Halt) {
	return rollout.Forecast(s.standings(members, tasks), s.Policy)
}

func (s Spec) standings(members Members, tasks Tasks) (all []rollout.Member) {
	wanted := map[string]bool{}
	for name, w := range s.Wanted {
		wanted[w.Node], wanted[socket(cmp.Or(w.Address, s.FQDN(name)), w.Port)] = w.Node != "", true
	}
	for _, m := range members.Sorted() {
		standing := m.standing(tasks[m.Name].Work)
		if m.Canary {
			_, fingerprint := s.fingerprints(m)
			standing.Canary = m.Proven != fingerprint
		}
		standing.Vacates = wanted[socket(s.Address(m), m.Port)]
		if node := m.Machine.Node; node != nil {
			standing.Vacates = standing.Vacates || wanted[node.Name] || wanted[node.UUID]
		}
		if s.Wanted[m.Name].Adopt && !m.Machine.Gone() {
			// The cluster counts it already, so the others join one at a time.
			standing.Phase = rollout.Joined
		}
		all = append(all, standing)
	}
	return all
}

// fingerprints stand for the image and the setup that a member has, and for those that it is to have.
func (s Spec) fingerprints(m *Member) (present, wanted string) {
	wantedImage, presentImage := s.Source.installs(s.Wanted[m.Name], m)
	return digest(declared.Object{"image": presentImage, "setup": m.Setup}), digest(declared.Object{"image": wantedImage, "setup": s.Scripts.digest()})
}

func socket(address string, port int) string { return fmt.Sprint(address, " ", cmp.Or(port, 22)) }

func (m *Member) standing(work rollout.Work) rollout.Member {
	return rollout.Member{Name: m.Name, Work: work, Status: m.Status, Phase: m.Phase(), Canary: m.Canary}
}

// Foresee returns the machine and the address that a member has after its task. Either may be Unknown.
func (s Spec) Foresee(m *Member, task Task) (machineID, address string) {
	if task.Work == rollout.None || task.Work == rollout.Drain {
		return m.Machine.ID, s.Address(m)
	}
	after := *m
	s.locate(&after)
	// A node that has never been active may be given up for another.
	stays := (m.Machine.State == Running || m.Machine.Node != nil && m.Machine.Node.Node.WasActive) && task.Work != rollout.Replace
	switch {
	case !s.Source.Installs():
	case !stays:
		after.Machine = Machine{ID: Unknown, Address: Unknown}
	case s.readdresses(m), after.Given != m.Given || task.Rewires:
		after.Machine.Address = Unknown
	}
	return after.Machine.ID, s.Address(&after)
}

func (s Spec) readdresses(m *Member) bool {
	pool, onNodes := s.Source.(*BareMetal)
	return onNodes && pool.readdresses(s.Wanted[m.Name], m)
}

// Settle records the settings that members' machines meet already.
func (s Spec) Settle(members Members) {
	for name := range s.Wanted {
		s.Source.settle(s, members[name])
	}
}

// Milder returns tasks without those that disturb a machine, for a create that finds other members than its plan did.
func (s Spec) Milder(members Members, tasks Tasks) (kept Tasks, deferred []string) {
	kept = Tasks{}
	for name, task := range tasks {
		// No plan of a create sees hosts. One that has never served loses nothing, and may be the founder that all others wait for.
		spared := s.Source.Installs() || members[name].Phase() == rollout.Joined
		if spared && (task.Work.Wipes() || slices.Contains([]rollout.Work{rollout.Restart, rollout.Service, rollout.Reboot}, task.Work)) {
			deferred = append(deferred, name)
		} else {
			kept[name] = task
		}
	}
	slices.SortFunc(deferred, byName)
	return kept, deferred
}

// Within returns tasks that install with no more harm than a create's plan has shown.
func (tasks Tasks) Within(harm impact.Harm) Tasks {
	bounded := Tasks{}
	for name, task := range tasks {
		task.Install.Harm &= harm | impact.Restarts
		bounded[name] = task
	}
	return bounded
}

// Places returns the servers on which a create looks for members. It has Unknown if that cannot be told.
func (s Spec) Places() (places []string) {
	for _, m := range s.Enlist(nil) {
		places = append(places, s.Place(m))
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

// Place returns the server that has a member's machine, or else the one that is to have it.
func (s Spec) Place(m *Member) string { return s.Source.place(s, m) }

// Describe returns a batch as "retry a; add b, c". It must not use the words that pipelines look for in warnings.
func (ms Members) Describe(batch rollout.Batch) string {
	var parts []string
	for _, work := range rollout.Works {
		var names []string
		for _, m := range batch {
			if m.Work == work {
				names = append(names, ms[m.Name].Key)
			}
		}
		if len(names) > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", work, strings.Join(names, ", ")))
		}
	}
	return strings.Join(parts, "; ")
}
