package cluster

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
)

func (s settings) previousID() string { return text(s.model.PreviousID, spelling(parseID)) }

// succeeds reports whether this role is the one before, under a new name. An imported role has no members yet to take along.
func (s settings) succeeds(before settings) bool {
	return s.ID() != before.ID() && s.previousID() == before.ID() && !before.model.Imported()
}

// renamed returns the members of the role before, as this one calls them.
func (s settings) renamed(before settings, members role.Members) role.Members {
	if !s.succeeds(before) || s.opaque {
		return members
	}
	return s.Rename(members, before.Name, !s.model.Size.IsNull())
}

func (s settings) announceRename(before settings, members role.Members, diags *diag.Diagnostics) {
	if !s.succeeds(before) {
		return
	}
	var lines strings.Builder
	for _, m := range members.Sorted() {
		if _, _, name := m.FirstNames(); name != m.Name {
			fmt.Fprintf(&lines, "\n- %s has the machine that was installed as %s", m.Key, name)
		}
	}
	s.warn(diags, " keeps the machines of "+before.ID(), "Scripts get the new names from now on. A machine keeps its hostname until it is installed again.\n%s", &lines)
}

// refuseWrongPreviousID stops a replacement that the user has meant to be a rename.
func (s settings) refuseWrongPreviousID(before settings, diags *diag.Diagnostics) {
	previous, at := s.previousID(), path.Root("previous_id")
	switch {
	case previous == "" || s.ID() == before.ID() || s.succeeds(before) || strings.Contains(s.ID(), role.Unknown) && previous != role.Unknown:
	case previous == role.Unknown:
		reject(diags, at, "the value is known only after apply, so the plan cannot tell whether the role keeps its machines. Write the old id literally, as %q", before.ID())
	case previous == before.ID():
		reject(diags, at, "the role has just been imported as %s. Apply it under that name first, and rename it afterwards", previous)
	default:
		reject(diags, at, "the value is %q, but the role's current id is %s, so the role would be replaced and its machines erased. "+
			"To keep the machines, set previous_id = %[2]q. To replace the role, remove previous_id",
			previous, before.ID())
	}
}

// warnOfPrevious notices a role whose address has changed along with its name. Its create would install other machines.
func (r *roleResource) warnOfPrevious(ctx context.Context, s settings, diags *diag.Diagnostics) {
	previous, named := s.Spec, false
	previous.Cluster, previous.Name, named = strings.Cut(s.previousID(), "/")
	if !named || previous.ID() == s.ID() {
		return
	}
	if _, err := role.New(previous, r.world(nil), nil, marker.Claim{}).Discover(ctx, false); isExistsError(err) {
		s.warn(diags, " does not get the machines of "+previous.ID(), "previous_id renames only a role that the Terraform state has at the same resource address. "+
			"This role is new at its address, so it would take other machines. If the resource's address has changed too, add a moved block. "+
			"If the old role is not in the Terraform state, import it as %s, and apply that first.", previous.ID())
	}
}
