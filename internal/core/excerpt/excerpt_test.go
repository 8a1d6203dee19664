package excerpt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNamesListsFiveAndCountsTheOthers(t *testing.T) {
	require.Equal(t, "a, b", Names([]string{"b", "a", "b"}))
	require.Equal(t, "a, b, c, d, e", Names(strings.Fields("e d c b a")))
	require.Equal(t, "a, b, c, d, e and 2 more", Names(strings.Fields("g f e d c b a a")))
}
