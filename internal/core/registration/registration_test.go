package registration

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	os.Exit(m.Run())
}

func listingOf(names ...string) (listing Listing) {
	for _, name := range names {
		listing.Services = append(listing.Services, Service{Host: name})
	}
	return listing
}

func TestEachGoalIncludesTheOneBefore(t *testing.T) {
	listing := Listing{Services: []Service{
		{Host: "a"}, {Host: "b", Unmapped: true}, {Host: "c", Down: "dead", Disabled: "rma"}, {Host: "moved", Down: "dead"}, {Host: "moved"},
	}}
	for goal, want := range map[Goal]string{
		Registered: "- d: absent",
		Up:         "- c: down (dead), disabled (rma)\n- d: absent",
		Mapped:     "- b: unmapped (run nova-manage cell_v2 discover_hosts --by-service)\n- c: down (dead), disabled (rma)\n- d: absent",
	} {
		verdict, err := Judge([]string{"moved", "d", "c", "b", "a"}, goal, listing)
		require.NoError(t, err)
		require.Equal(t, want, verdict.Report(), goal)
	}
}

func TestNearMisses(t *testing.T) {
	for _, test := range []struct{ hosts, listed, near string }{
		{"a.lab.test", "A", "A"},
		{"a", "a.lab.test a.localdomain b.lab.test", "a.lab.test, a.localdomain"},
		{"a-ironic", "a", "a"},
		{"a", "a.lab.test-ironic", "a.lab.test-ironic"},
		{"a.lab.test", "node/a rabbit@a", "node/a, rabbit@a"},
		{"a", "a.1 a.2 a.3 a.4 a.5 a.6 a.7", "a.1, a.2, a.3, a.4, a.5 and 2 more"},
		{"a a-ironic", "a", ""},
		{"comp-1", "comp-2 comp-10", ""},
		{"192.0.2.1", "192.0.2.2", ""},
	} {
		verdict, err := Judge(strings.Fields(test.hosts), Up, listingOf(strings.Fields(test.listed)...))
		require.NoError(t, err)
		require.Len(t, verdict.Missing, 1, test)
		_, near, _ := strings.Cut(verdict.Missing[0].Why, "absent, but the registry has ")
		require.Equal(t, test.near, near, test)
	}
}

func TestAGapBlamesNoHost(t *testing.T) {
	listing := Listing{Services: []Service{{Host: "a"}, {Host: "b", Down: "dead"}}, Gap: "a cell is down"}
	_, err := Judge([]string{"a", "c"}, Up, listing)
	require.EqualError(t, err, "a cell is down")

	verdict, err := Judge([]string{"a", "b"}, Up, listing)
	require.NoError(t, err, "hosts in the cells that answer do not depend on the others")
	require.Equal(t, []string{"b"}, verdict.MissingHosts())
}

func TestSpellingAndOrderChangeNoVerdict(t *testing.T) {
	names := rapid.SliceOfDistinct(rapid.StringMatching(`[a-c]{1,2}(\.test)?`), rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		hosts, listed := names.Draw(t, "hosts"), names.Draw(t, "listed")
		respell := func(names []string) (spelt []string) {
			for _, name := range names {
				spellings := []string{name, strings.ToUpper(name), name + ".", " " + name + "\r\n"}
				spelt = append(spelt, rapid.SliceOfN(rapid.SampledFrom(spellings), 1, 2).Draw(t, "spellings")...)
			}
			return rapid.Permutation(spelt).Draw(t, "order")
		}
		typed := respell(hosts)
		verdict, err := Judge(typed, Up, listingOf(respell(listed)...))
		require.NoError(t, err)
		require.Equal(t, len(hosts), verdict.Total())
		require.Subset(t, typed, slices.Concat(verdict.Registered, verdict.MissingHosts()))
		for _, host := range verdict.Registered {
			require.Contains(t, listed, Key(host))
		}
		for _, host := range verdict.MissingHosts() {
			require.NotContains(t, listed, Key(host))
		}
	})
}

var (
	goodOutputs = []string{
		"a\nb.test", "\ufeffa\r\n\r\n  b.test \r\n\r\n", "a\rb.test\r", `["a","b.test"]`, "\ufeff\r\n[\r\n \"a\", \"\", null,\r\n \"b.test\"]\r\n",
	}
	badOutputs = map[string]string{
		" \r\n":                          "printed nothing",
		"null\n":                         "printed null",
		`["a", `:                         "not a JSON list",
		`[{"name": "a"}]`:                "not a JSON list",
		`{"items": []}`:                  "not a JSON list",
		"NAME STATUS\na Ready":           `"NAME STATUS" is not one name`,
		"a,b":                            "is not one name",
		`"a"`:                            "is not one name",
		"<html>":                         "is not one name",
		"a\x00\n\x00":                    "is not one name",
		"\x1b[32ma":                      `\x1b[32ma`,
		strings.Repeat("a", 5000):        "longer than the 255 bytes",
		strings.Repeat("a\n", 999) + "!": "[cut]",
	}
)

func TestParseOutput(t *testing.T) {
	for _, output := range goodOutputs {
		names, err := ParseOutput(output)
		require.NoError(t, err, output)
		require.Equal(t, []string{"a", "b.test"}, names, output)
	}
	names, err := ParseOutput("[]\n")
	require.NoError(t, err)
	require.Empty(t, names)

	for output, want := range badOutputs {
		_, err := ParseOutput(output)
		require.ErrorContains(t, err, want)
		require.Less(t, len(err.Error()), 1000)
	}
}

func FuzzParseOutput(f *testing.F) {
	for _, output := range goodOutputs {
		f.Add(output)
	}
	for output := range badOutputs {
		f.Add(output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		names, err := ParseOutput(output)
		windows, windowsErr := ParseOutput(strings.ReplaceAll(output, "\n", "\r\n\r\n"))
		require.Equal(t, err == nil, windowsErr == nil)
		require.Equal(t, names, windows)
		if len(names) == 0 {
			return
		}
		list, _ := json.Marshal(names)
		again, err := ParseOutput(string(list))
		require.NoError(t, err)
		require.Equal(t, names, again)

		verdict, err := Judge(names, Mapped, listingOf(names...))
		require.NoError(t, err)
		require.Empty(t, verdict.Missing)
	})
}
