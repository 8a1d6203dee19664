package ssh_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

func TestNoVariableChangesWhatRuns(t *testing.T) {
	u := newUser(t)
	pool := ssh.NewPool(u.config)
	otherShells := t.TempDir()
	for _, name := range []string{"sh", "bash"} {
		require.NoError(t, os.Symlink("/bin/true", filepath.Join(otherShells, name)))
	}
	environment := map[string]string{
		"script": "/dev/null", "program": "true", "status": "0", "watcher": "none", "PATH": otherShells, "TMPDIR": "/missing", "IFS": "/", "ENV": "prod",
	}
	for _, first := range []string{"", "#!", "#!bash -e", "#!/bin/bash"} {
		script := ssh.Script{Text: first + "\necho \"$script $program $status $PATH $#\"; exit 1", Environment: environment}
		out, err := pool.Output(t.Context(), u.target, script, 1)
		require.True(t, ssh.Exited(err), "%q: %v", first, err)
		require.Equal(t, "/dev/null true 0 "+otherShells+" 0\n", out, first)
	}
	for name, value := range map[string]string{"SHELLOPTS": "noexec", "BASH_ENV": u.write("leave", "exit 0")} {
		_, err := pool.Output(t.Context(), u.target, ssh.Script{Text: "#!/bin/bash\nexit 1", Environment: map[string]string{name: value}}, 1)
		require.ErrorContains(t, err, name+" can keep bash from running a script")
	}
}
