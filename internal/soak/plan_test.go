package soak

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// savedPlan is what a user has read before the apply.
type savedPlan struct {
	diagnostics
	changes bool
	// actions has what it does to each address.
	actions  map[string]string
	replaced replacement
}

// plan saves a plan.
func (s *scenario) plan() savedPlan {
	args := []string{"plan", "-json", "-detailed-exitcode", "-out=saved"}
	if s.destroying {
		args = append(args, "-destroy")
	}
	if s.replace != "" {
		args = append(args, "-replace="+s.replace)
	}
	p := s.start(nil, args...)
	said, code := s.wait(p)
	if code != 0 && code != 2 {
		s.broke(converges, "a plan failed")
	}
	plan := savedPlan{diagnostics: said, changes: code == 2, actions: p.actions}
	if action := plan.actions[laterValues]; action == "create" || action == "update" {
		tally.add("pattern: a plan with unknown values")
	}
	if plan.actions[s.replace] == "replace" {
		plan.replaced = s.showReplacement()
	}
	s.replace = ""
	return plan
}

// checkForeseen fails if Terraform has had to stop an update whose second plan found more harm. No disk
// is lost then, but both plans rest on the same refresh, so the first has misread a value that was unknown.
func (s *scenario) checkForeseen(plan savedPlan, said diagnostics) {
	for _, d := range said {
		for address, action := range plan.actions {
			if action == "update" && d.says("inconsistent final plan") && d.says(" "+address+" ") && d.says(".may_") {
				s.broke(warned, "the plan of %s left out a harm, and only Terraform stopped the apply", address)
			}
		}
	}
}

// replacement is what -replace has hit, as show -json has it. Terraform drops its warnings.
type replacement struct {
	Address, Type string
	Reason        string `json:"action_reason"`
	Change        struct {
		Before  json.RawMessage
		Unknown struct {
			Erases     bool `json:"may_erase_disks"`
			Reinstalls bool `json:"may_reinstall"`
		} `json:"after_unknown"`
	}
}

func (s *scenario) showReplacement() replacement {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	out, err := s.Command(ctx, "show", "-json", "saved").Output()
	require.NoError(s, err)
	var shown struct {
		Changes []replacement `json:"resource_changes"`
	}
	require.NoError(s, json.Unmarshal(out, &shown))
	// One that is tainted resumes, and must warn as it would without -replace.
	i := slices.IndexFunc(shown.Changes, func(r replacement) bool { return r.Address == s.replace && r.Reason == "replace_by_request" })
	if i < 0 {
		return replacement{}
	}
	tally.add("pattern: -replace")
	s.note("    show: %s is replaced, and has %+v", s.replace, shown.Changes[i].Change.Unknown)
	return shown.Changes[i]
}

// holds reports whether the object that goes names the node.
func (r replacement) holds(uuid string) bool { return bytes.Contains(r.Change.Before, []byte(uuid)) }

// announces reports whether it tells a reader of a move that erases or installs.
func (r replacement) announces(move lab.Move, holdsData bool) bool {
	may := r.Change.Unknown.Erases
	if installs(move) {
		may = r.Change.Unknown.Reinstalls
	}
	switch r.Type {
	case "ironic_deployment":
		// The undeploy is the action itself.
		return r.holds(move.UUID) && (may || !installs(move))
	case "ironic_cluster_role":
		return may && (r.holds(move.UUID) || !holdsData)
	case "ironic_node":
		return may && !holdsData && strings.HasSuffix(keyOf(r.Address), "."+move.Node)
	}
	return false
}
