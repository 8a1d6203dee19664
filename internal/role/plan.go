package role

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// Task is a member's work, and all that it may do to disks. Its JSON form is kept in saved plans.
type Task struct {
	Work rollout.Work `json:"work"`
	// Erases is set if the member's present machine loses its disks. Harm is that of installing a node.
	Erases bool        `json:"erases,omitempty"`
	Harm   impact.Harm `json:"harm,omitempty"`
	// Why names what has changed.
	Why string `json:"why,omitempty"`
	// Refusal is why the apply will fail for this member.
	Refusal string `json:"refusal,omitempty"`
}

// Tasks are by member. One that needs nothing has none.
type Tasks map[string]Task

// Decide returns what each member needs, whether or not limit and skip let it be touched. Call it after Enlist.
func (s Spec) Decide(members Members) Tasks {
	tasks := Tasks{}
	for name, m := range members {
		if task := s.decide(m); task.Work != rollout.None {
			tasks[name] = task
		}
	}
	s.keepAdopted(members, tasks)
	return tasks
}

func (s Spec) decide(m *Member) (task Task) {
	wanted, stays := s.Wanted[m.Name]
	erases := m.Machine.Held && s.Source.Installs()
	if !stays {
		return Task{Work: rollout.Remove, Erases: erases}
	}
	located := *m
	s.locate(&located)
	switch {
	case m.Holder != "":
		return Task{Work: rollout.Retry, Refusal: s.heldElsewhere(m).Error()}
	case m.Machine.Emptied:
		task = Task{Work: rollout.Replace, Why: "what was installed has gone"}
	case (m.Machine.Held || m.Entered) && wanted.Trigger != "" && wanted.trigger() != m.Trigger:
		task = Task{Work: rollout.Replace, Why: "member_triggers"}
	default:
		task = s.Source.decide(s, m)
	}
	switch moved := m.Given != located.Given || m.Port != located.Port || s.Address(m) != s.Address(&located); {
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
	case m.Installed && s.Scripts.Any():
		task = Task{Work: rollout.Change, Why: "the first login, which learns its host key"}
	}
	task.Erases = erases && task.Work == rollout.Replace
	if task.Work != rollout.None {
		s.Source.assess(s, m, &task)
	}
	return task
}

// Allowed leaves out the tasks that limit and skip hold back.
func (s Spec) Allowed(tasks Tasks) Tasks {
	allowed := Tasks{}
	for name, task := range tasks {
		if s.Policy.Allows(name) {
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
		standing.Vacates = wanted[socket(s.Address(m), m.Port)]
		if node := m.Machine.Node; node != nil {
			standing.Vacates = standing.Vacates || wanted[node.Name] || wanted[node.UUID]
		}
		if s.Wanted[m.Name].Adopt && !m.Machine.Emptied {
			// The cluster counts it already, so the others join one at a time.
			standing.Voter, standing.Joined = true, true
		}
		all = append(all, standing)
	}
	return all
}

func socket(address string, port int) string { return fmt.Sprint(address, " ", cmp.Or(port, 22)) }

func (m *Member) standing(work rollout.Work) rollout.Member {
	return rollout.Member{Name: m.Name, Work: work, Status: m.Status, Voter: m.Entered, Joined: m.Joined, Canary: m.Canary}
}

// Foresee returns the machine and the address that a member has after its task. Either may be Unknown.
func (s Spec) Foresee(m *Member, task Task) (machineID, address string) {
	if task.Work == rollout.None {
		return m.Machine.ID, s.Address(m)
	}
	after := *m
	s.locate(&after)
	// A node that has never been active may be given up for another.
	stays := (m.Machine.Up || m.Machine.Node != nil && m.Machine.Node.Node.WasActive) && task.Work != rollout.Replace
	switch {
	case !s.Source.Installs():
	case !stays:
		after.Machine = Machine{ID: Unknown, Address: Unknown}
	case after.Given != m.Given || strings.Contains(task.Why, "network_interfaces"):
		after.Machine.Address = Unknown
	}
	return after.Machine.ID, s.Address(&after)
}

// Settle records the settings that members' machines meet already.
func (s Spec) Settle(members Members) {
	for name := range s.Wanted {
		s.Source.settle(s, members[name])
	}
}

// Milder returns tasks without those that disturb a machine, for a create that finds other members than its plan did.
func (tasks Tasks) Milder() (kept Tasks, deferred []string) {
	kept = Tasks{}
	for name, task := range tasks {
		if task.Work.Wipes() || task.Work == rollout.Restart {
			deferred = append(deferred, name)
		} else {
			kept[name] = task
		}
	}
	slices.SortFunc(deferred, byName)
	return kept, deferred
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

// Obstacle returns what keeps Ironic from taking a member's task, as far as the last read tells.
func (m *Member) Obstacle(task Task) error {
	if node := m.Machine.Node; node != nil {
		return obstacle(node.Snapshot, task)
	}
	return nil
}
