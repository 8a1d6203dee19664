package baremetal

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	planner "github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/permit"
)

type snapshot = planner.Snapshot

// warnings speaks of one machine in a plan, by the rules of impact.Notice.
type warnings struct {
	diags *diag.Diagnostics
	name  string
}

func (w warnings) add(summary, format string, args ...any) {
	w.diags.AddWarning(fmt.Sprintf("Node %s%s", w.name, summary), fmt.Sprintf(format, args...))
}

// announce warns of all that a plan has found, and returns its permit.
func announce(diags *diag.Diagnostics, result planner.Result) impact.Impact {
	permit.Warn(diags, result.Warnings()...)
	return result.Impact
}
