package origin

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheRecordedServerCanTellThatAnObjectIsGone(t *testing.T) {
	for name, tc := range map[string]struct {
		recorded, missing, present string
		believed                   bool
	}{
		"the same URL":                 {recorded: "b", missing: "one", believed: true},
		"nothing recorded yet":         {missing: "one", believed: true},
		"another server":               {recorded: "a", missing: "one"},
		"the same server at a new URL": {recorded: "a", missing: "one", present: "two", believed: true},
		"an object of no resource":     {recorded: "a", missing: "spare", believed: true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, check := NewCheck(t.Context(), tc.recorded, func() []string { return []string{"one", "two"} })
			Use(ctx, "b")
			err := Doubt(ctx, "b", tc.missing, func(id string) bool { return id == tc.present })
			require.Equal(t, tc.recorded, check.URL(false))
			if tc.believed {
				require.NoError(t, err)
				require.Equal(t, "b", check.URL(true))
			} else {
				require.ErrorContains(t, err, "one is not at b, but was last seen at a")
				require.Equal(t, "a", check.URL(true))
			}
		})
	}
}

func TestAnObjectThatWasFoundAtANewURLCanThenBeGone(t *testing.T) {
	ctx, _ := NewCheck(t.Context(), "a", func() []string { return []string{"one"} })
	Found(ctx, "b", "one")
	require.NoError(t, Doubt(ctx, "b", "one", func(string) bool { return false }))
}

func TestALargeRoleAtAnotherServerCostsFewRequests(t *testing.T) {
	var ids []string
	for i := range 1000 {
		ids = append(ids, fmt.Sprint(i))
	}
	ctx, _ := NewCheck(t.Context(), "a", func() []string { return ids })
	probes := 0
	for _, id := range ids {
		require.Error(t, Doubt(ctx, "b", id, func(string) bool { probes++; return false }))
	}
	require.LessOrEqual(t, probes, mostProbes)
}
