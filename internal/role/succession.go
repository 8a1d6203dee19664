package role

import (
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// takes reports whether a member with these settings may be given the node that another has now.
func (s Spec) takes(name string, from *Member) bool {
	pool, onNodes := s.Source.(*BareMetal)
	switch w := s.Wanted[name]; {
	case !onNodes || w.Node == "" || from.Machine.Node == nil:
		return false
	case w.Node == Unknown:
		return name == from.Name || from.Machine.Node.Node.Adopted
	default:
		return pool.pins(w, from)
	}
}

func adoptedEmpty(heir Wanted, from *Member) string {
	return fmt.Sprintf("%s would be wiped, and %s would then adopt it empty. Set adopt = false to install the machine afresh", from.Machine.Name(), heir.Key)
}

// keepAdopted refuses to erase a node that another member is to adopt, as after a member's key has changed.
func (s Spec) keepAdopted(members Members, tasks Tasks) {
	for name, w := range s.Wanted {
		if !w.Adopt || w.Node == Unknown {
			continue
		}
		for other, task := range tasks {
			if other != name && task.Erases && s.takes(name, members[other]) {
				refusal := adoptedEmpty(w, members[other])
				tasks[other], tasks[name] = Task{Work: task.Work, Refusal: refusal}, Task{Work: rollout.Retry, Refusal: refusal}
			}
		}
	}
}

// Predecessor is a role that Terraform destroys before it creates another. Its JSON form is kept in saved plans.
type Predecessor struct {
	// Identity is what a role must share with it to be refused as existing already.
	Identity string `json:"identity"`
	// Skip has the members that its destroy leaves behind.
	Skip map[string]bool `json:"skip,omitempty"`
	// Erases is set if its destroy erases any machine.
	Erases bool `json:"erases,omitempty"`
}

// CanReplace fails if this role's create is bound to go wrong once the predecessor's members have been erased.
// With vague set, the members' settings are not all known.
func (s Spec) CanReplace(old Predecessor, members Members, sameIdentity, vague bool) error {
	for _, m := range members.Sorted() {
		_, wanted := s.Wanted[m.Name]
		stays, node := old.Skip[m.Name], m.Machine.Node
		switch {
		case !m.Machine.Held():
			continue
		case stays && sameIdentity && (s.Source.Installs() || (wanted || vague) && s.Scripts.Setup != ""):
			return fmt.Errorf("skip would leave %s behind, and the new role would then be refused, because a role with its name exists already. "+
				"Take %[1]s out of skip, and apply that first. Or replace the other members with member_triggers", m.Key)
		case !stays && vague && node != nil && node.Node.Adopted:
			return fmt.Errorf("%s has adopted %s, and the new role has values that are known only after apply, so the replacement might wipe the machine and then adopt it empty. "+
				"Apply what the role depends on first, with -target", m.Key, m.Machine.Name())
		}
		for name, w := range s.Wanted {
			switch {
			case !s.takes(name, m):
			case !stays && w.Adopt:
				return fmt.Errorf("%s. To keep the machine, take the change back", adoptedEmpty(w, m))
			case s.Policy.Skip[name] || w.Node == Unknown:
			case stays:
				return fmt.Errorf("skip would leave %s behind on %s, which %s needs. Take %[1]s out of skip, and apply that first", m.Key, m.Machine.Name(), w.Key)
			case node.Node.Retired:
				return fmt.Errorf("%s is retired, so it would be wiped, and Ironic would then refuse to deploy it for %s. Give that member another node, or apply retired = false first",
					m.Machine.Name(), w.Key)
			}
		}
	}
	return nil
}
