package benchmark

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// Each host is a port of its own that leads to one real sshd, so neither side can share a connection among hosts.
func BenchmarkFactsOf50Hosts(b *testing.B) {
	const hosts = 50
	r := newRunner(b)
	libvirt, err := lab.StartLibvirt(b.Context())
	require.NoError(b, err)
	defer libvirt.Close()
	sshd, err := libvirt.StartSSHD(b.Context(), "MaxStartups 100", "Subsystem sftp internal-sftp")
	require.NoError(b, err)
	defer sshd.Close()

	var ports, knownHosts, inventory []string
	for i := range hosts {
		relay, err := libvirt.Relay(sshd.Port)
		require.NoError(b, err)
		defer relay.Close()
		ports = append(ports, fmt.Sprint(relay.Port))
		knownHosts = append(knownHosts, fmt.Sprintf("[127.0.0.1]:%d %s\n", relay.Port, sshd.HostKey.Public))
		inventory = append(inventory, fmt.Sprintf("h%d ansible_host=127.0.0.1 ansible_port=%d\n", i, relay.Port))
	}
	workspace := r.workspace("facts.tf", "TF_VAR_ports=["+strings.Join(ports, ",")+"]")
	for name, content := range map[string]string{"key": sshd.UserKey.Private, "known_hosts": strings.Join(knownHosts, ""), "inventory": strings.Join(inventory, "")} {
		require.NoError(b, workspace.Write(name, content))
	}

	compare(b, 1.0/5, func() time.Duration { return r.terraform(workspace, "plan") }, func() time.Duration {
		// Pipelining and a named interpreter are Ansible at its fastest.
		ansible := exec.CommandContext(b.Context(), "ansible", "all", "-m", "setup", "--forks", "50", "-i", "inventory", "-u", "root", "--private-key", "key")
		ansible.Dir, ansible.Env = workspace.Dir, []string{
			"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "HOME=" + workspace.Dir, "ANSIBLE_PIPELINING=true", "ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3", "ANSIBLE_TIMEOUT=120",
			"ANSIBLE_SSH_ARGS=-F none -o UserKnownHostsFile=" + filepath.Join(workspace.Dir, "known_hosts"),
		}
		return r.time(ansible)
	})
}
