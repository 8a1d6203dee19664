package catalog

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

// endpoints reads words such as "a1": the region a, and the URL 1.
func endpoints(text string) (all []Endpoint) {
	for i, word := range strings.Fields(text) {
		all = append(all, Endpoint{ID: strconv.Itoa(i), Interface: "public", Region: word[:1], URL: word[1:]})
	}
	return all
}

func TestPlan(t *testing.T) {
	for _, test := range []struct{ name, live, owned, want, changes string }{
		{"nothing to do", "a1", "a1", "A1", ""},
		{"a new place", "a1", "a1", "a1 b1", "+b1"},
		{"a new URL", "a1", "a1", "a2", "~a2"},
		{"a place given up", "a1 b1", "a1 b1", "a1", "-b1"},
		{"another's place", "a1 b1", "a1", "", "-a1 ?b1"},
		{"a create whose answer was lost", "a1", "", "a1", ""},
		{"a create that arrived twice", "a1 a1", "", "a1", "-a1"},
		{"a double that the plan showed", "a2 a1", "a1 a2", "a1", "-a2"},
		{"a double since the plan", "a2 a1", "a1", "a3", "~a3 ?a2"},
		{"a URL changed since the plan", "a2", "a1", "a3", "~a3"},
	} {
		changes, err := Plan(endpoints(test.live), endpoints(test.owned), endpoints(test.want))
		require.NoError(t, err, test.name)
		var words []string
		for i, list := range [][]Endpoint{changes.Create, changes.Update, changes.Delete, changes.Foreign} {
			for _, e := range list {
				words = append(words, "+~-?"[i:i+1]+e.Region+e.URL)
			}
		}
		require.Equal(t, test.changes, strings.Join(words, " "), test.name)
	}
	_, err := Plan(endpoints("a1"), nil, endpoints("a2"))
	require.ErrorContains(t, err, "public in a, with the URL 1")
}

func TestOnePassConvergesAndSparesOtherPlaces(t *testing.T) {
	word := rapid.StringMatching(`[a-d][12]`)
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, words *rapid.Generator[[]string]) []Endpoint {
			return endpoints(strings.Join(words.Draw(t, name), " "))
		}
		live, owned := draw("live", rapid.SliceOfN(word, 0, 5)), draw("owned", rapid.SliceOfN(word, 0, 5))
		want := draw("want", rapid.SliceOfNDistinct(word, 0, 3, func(word string) byte { return word[0] }))
		changes, err := Plan(live, owned, want)
		if err != nil {
			t.Skip()
		}
		after := slices.Concat(changes.Create, changes.Update)
		for _, e := range live {
			if !slices.ContainsFunc(slices.Concat(changes.Update, changes.Delete), func(changed Endpoint) bool { return changed.ID == e.ID }) {
				after = append(after, e)
			} else {
				require.True(t, slices.ContainsFunc(owned, e.SamePlace) || slices.ContainsFunc(want, e.SameURL), "%v is foreign", e)
			}
		}
		again, err := Plan(after, owned, want)
		require.NoError(t, err)
		require.Empty(t, slices.Concat(again.Create, again.Update, again.Delete))
	})
}

func TestRegion(t *testing.T) {
	regions := []string{"east", "RegionOne", "East"}
	for name, want := range map[string]string{"regionone": "RegionOne", "East": "East", "": ""} {
		got, err := Region(name, regions)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := Region("RegoinOne", regions)
	require.ErrorContains(t, err, "The regions are: East, RegionOne, east")
}
