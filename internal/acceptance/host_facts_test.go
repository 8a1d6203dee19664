package acceptance

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestHostFactsReportADeadHostApart(t *testing.T) {
	e := newSSHEnv(t)
	hosts := fmt.Sprintf(`hosts = { up = { address = "127.0.0.1", port = "%d" }, dead = { address = "127.0.0.1", port = %d } }`, e.host("up").Port, e.host("dead").Port)
	e.host("dead").Close()
	facts := func(lines ...string) *env {
		return e.config(e.provider(`host_key_policy = "accept-new"`), block(`data "ironic_host_facts" "all"`, append(lines, hosts)...),
			block(`output "all"`, `value = data.ironic_host_facts.all`))
	}
	local := func(command string) string {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", command).Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(out))
	}

	facts().apply().says("1 of 2 hosts are unreachable", "- dead:")
	all := e.output("all")
	require.Len(t, at(all, "facts"), 1)
	require.Contains(t, at(all, "unreachable/dead"), "refused")
	for fact, expected := range map[string]any{
		"kernel": local("uname -r"), "nodename": local("uname -n"), "os/id": "debian", "os/architecture": local("uname -m"),
		"cpus": local("grep -c ^processor /proc/cpuinfo"), "memory_mib": local(`awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo`),
		"packages/bash": local("dpkg-query -W -f '${Version}' bash"),
	} {
		require.Equal(t, expected, fmt.Sprint(at(all, "facts/up/"+fact)), fact)
	}
	require.Contains(t, at(all, "facts/up/interfaces/lo/addresses"), "127.0.0.1/8")

	facts(`gather_subset = ["!ALL", "network"]`, `max_fail_percentage = 50`).apply()
	require.Subset(t, at(e.output("all"), "facts/up"), lab.Object{"packages": nil, "cpus": nil, "kernel": local("uname -r")})
	facts(`max_fail_percentage = 49`).run(1, "plan").says("more than max_fail_percentage = 49")
}
