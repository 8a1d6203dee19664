package baremetal

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
)

type snapshot = machine.Snapshot

// warnings speaks of one machine in a plan. Terraform folds warnings that share
// a summary into one, so each summary holds the machine's name. Pipelines look
// for "erases disks" and "reinstalls": no other warning may use those words.
type warnings struct {
	diags *diag.Diagnostics
	name  string
}

func (w warnings) add(summary, format string, args ...any) {
	w.diags.AddWarning(fmt.Sprintf("Node %s%s", w.name, summary), fmt.Sprintf(format, args...))
}

// harm announces what a route can do to the disks.
func (w warnings) harm(route provision.Route) {
	var what, detail string
	switch {
	case route.Certain&(provision.Undeploys) != 0:
		what, detail = "erases disks", "Its running instance is undeployed, and all data on the machine is lost."
	case route.Certain&provision.Discards != 0:
		what, detail = "erases disks", "What the failed instance left is undeployed, and all data on the machine is lost."
	case route.Certain.Erases():
		what, detail = "erases disks", "Cleaning wipes all disks of the machine."
	case route.Harm.Erases():
		what, detail = "erases disks if an attempt fails", "A failed attempt is followed by cleaning, which wipes all disks of the machine."
	}
	if route.Harm&provision.Installs != 0 {
		install := "The image overwrites the root disk."
		if route.Certain&provision.Installs == 0 {
			install = "A deploy that has finished, or is under way, is not repeated. Any other overwrites the root disk."
		}
		if what == "" {
			what, detail = "reinstalls it", install+" Other disks are kept."
		} else {
			what, detail = "reinstalls it, and "+what, install+" "+detail
		}
	}
	if what != "" {
		w.add(": this plan "+what, "%s%s", routeLine(route), detail)
	}
}

func routeLine(route provision.Route) string {
	if len(route.States) == 0 {
		return ""
	}
	return "Route: " + route.String() + "\n\n"
}

// refusal announces what the machine's present state forbids.
func (w warnings) refusal(what string, route provision.Route, node provision.Node) {
	if route.Refusal != "" {
		cause, advice := machine.Explain(route.Refusal, node)
		w.add(" cannot be "+what, "It is in %q, and %s. Unless that changes first, the apply fails for this node.\n\n%s", node.State, cause, advice)
	}
}

// unknownState reports whether a route could not be found.
func (w warnings) unknownState(err error) bool {
	if err != nil {
		w.add(" is in an unknown state", "The apply fails for this node: %s. Upgrade the provider.", err)
	}
	return err != nil
}
