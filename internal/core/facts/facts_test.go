package facts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const sample = `Welcome to node-1!
fact nodename node-1.lab.test
fact kernel 6.1.0
fact fqdn 
fact name Debian GNU/Linux 12 (bookworm)
fact memory 2097152 kB
fact network
fact interface eth0 52:54:00:00:00:01
fact address 2: eth0    inet 192.0.2.1/24 brd 192.0.2.255 scope global eth0\       valid_lft forever
fact end
`

func TestParse(t *testing.T) {
	for _, output := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n\r\n")} {
		found, err := Parse(output)
		require.NoError(t, err)
		require.Equal(t, Facts{
			Nodename: "node-1.lab.test", Hostname: "node-1", FQDN: "node-1.lab.test", Kernel: "6.1.0", MemoryMiB: new(int64(2048)),
			OS:         OS{Name: "Debian GNU/Linux 12 (bookworm)"},
			Interfaces: map[string]Interface{"eth0": {"52:54:00:00:00:01", []string{"192.0.2.1/24"}}},
		}, found)
	}
	_, err := Parse(strings.TrimSuffix(sample, "fact end\n"))
	require.Error(t, err)
}

func TestSubsets(t *testing.T) {
	for entries, want := range map[string]string{
		"": "hardware network packages", "min": "", "!all": "", "!Packages": "hardware network", "!all network": "network", "all !network": "hardware packages",
	} {
		script, err := Script(strings.Fields(entries))
		require.NoError(t, err)
		for name, part := range subsets {
			require.Equal(t, strings.Contains(want, name), strings.Contains(script, part), "%s in %q", name, entries)
		}
	}
	_, err := Script([]string{"disks"})
	require.ErrorContains(t, err, "hardware, network, packages")
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, output string) {
		if found, err := Parse(output); err == nil {
			require.NotEmpty(t, found.FQDN)
		}
	})
}
