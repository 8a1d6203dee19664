package benchmark

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// The baseline is the time that the simulated machines themselves take: that of the slowest in each batch, added up.
// A server needs two minutes or more to restart. Each batch has one that takes that long, and the others are up to 19 s quicker.
func BenchmarkRolling100(b *testing.B) {
	const members, serial, slowest = 100, 20, 120
	for _, c := range []struct{ name, knob, variable, write string }{
		{"reboot", "sim_reboot_delay", "TF_VAR_reboot_trigger", `^PUT \S+/states/power`},
		{"flash", "sim_firmware_wait", "TF_VAR_bios", `^PUT .*"target":"service"`},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newRunner(b)
			compare(b, 1.1, func() time.Duration {
				f := r.newFleet(members, lab.Object{})
				defer f.deployed(members)
				workspace := f.workspace("rolling.tf", members)
				workspace.Env = append(workspace.Env, c.variable+"=1.0")
				f.terraform(workspace, "apply", "-auto-approve")
				for i := range members {
					_, err := f.Do(b.Context(), http.MethodPatch, fmt.Sprint("nodes/m-", i), []lab.Object{{"op": "add", "path": "/extra/" + c.knob, "value": slowest - i%serial}})
					require.NoError(b, err)
				}
				f.proxy.Forget()
				workspace.Env = append(workspace.Env, c.variable+"=2.0", fmt.Sprint("TF_VAR_serial=", serial))
				took := f.terraform(workspace, "apply", "-auto-approve")
				require.Len(b, f.proxy.Requests(c.write), members)
				return took
			}, func() time.Duration { return members / serial * slowest * time.Second })
		})
	}
}
