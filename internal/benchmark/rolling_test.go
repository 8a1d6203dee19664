package benchmark

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// The baseline is the time that the simulated machines themselves take: that of the slowest in each batch, added up.
// A server needs two minutes or more to restart. Each batch has one that takes that long, and the others are up to 19 s quicker.
func BenchmarkRolling100(b *testing.B) {
	const members, serial, slowest = 100, 20, 120
	for _, c := range []struct{ name, knob, change, count string }{
		{"reboot", "sim_reboot_delay", "TF_VAR_reboot_trigger=new", "sim_reboot_count"},
		{"flash", "sim_firmware_wait", "TF_VAR_bios=2.0", "sim_firmware_count"},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newRunner(b)
			compare(b, 1.1, func() time.Duration {
				f := r.newFleet(members, lab.Object{})
				defer f.deployed(members)
				workspace := f.workspace("rolling.tf", members)
				f.terraform(workspace, "apply", "-auto-approve")
				for i := range members {
					_, err := f.Do(b.Context(), http.MethodPatch, fmt.Sprint("nodes/m-", i), []lab.Object{{"op": "add", "path": "/extra/" + c.knob, "value": slowest - i%serial}})
					require.NoError(b, err)
				}
				f.proxy.Forget()
				workspace.Env = append(slices.Clone(workspace.Env), c.change, fmt.Sprint("TF_VAR_serial=", serial))
				took := f.terraform(workspace, "apply", "-auto-approve")

				page, err := f.Do(b.Context(), http.MethodGet, "nodes?fields=driver_internal_info", nil)
				require.NoError(b, err)
				for _, node := range page["nodes"].([]any) {
					require.Equal(b, "1", fmt.Sprint(declared.At(declared.At(node, "driver_internal_info"), c.count)), c.count)
				}
				return took
			}, func() time.Duration { return members / serial * slowest * time.Second })
		})
	}
}
