package role

import (
	"regexp"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
)

// A rename happens in the Terraform state, all at once. Markers follow one by one, so they are matched by their first names.

var numbered = regexp.MustCompile(`^-\d+$`)

// Rename returns the members of the role that this one was, under their new names.
// A member that is named after the role, as `size` does it, is named after the new one if that has such a member, or has a size.
func (s Spec) Rename(members Members, previousName string, sized bool) Members {
	renamed := Members{}
	for name, m := range members {
		m = new(*m)
		if m.Machine.Held() {
			m.Origin = m.FirstID()
		}
		m.Cluster, m.Role = s.Cluster, s.Name
		number, derived := strings.CutPrefix(name, previousName)
		_, stays := s.Wanted[name]
		_, follows := s.Wanted[s.Name+number]
		if derived && numbered.MatchString(number) && !stays && (sized || follows) && members[s.Name+number] == nil {
			m.Name, m.Key = s.Name+number, s.Name+number
		}
		renamed[m.Name] = m
	}
	return renamed
}

// asKnown gives a marker of this resource the names that the Terraform state has for its member.
func (r *Role) asKnown(mark marker.Member) marker.Member {
	known, isKnown := r.known[mark.FirstID()]
	if isKnown && mark.Origin+known.Origin != "" && (mark.Token == known.Token || mark.Token == r.Claim.Token) {
		mark.Cluster, mark.Role, mark.Name, mark.Origin = known.Cluster, known.Role, known.Name, known.FirstID()
	}
	return mark
}

// renamedBack reports whether a member has its first names again. If a rename was cut short and then taken back, its marker still has the others.
func (m *Member) renamedBack() bool { return m.Origin == m.Cluster+"/"+m.Role+"/"+m.Name }
