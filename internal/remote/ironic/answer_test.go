package ironic

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPythonsInfinityAndNaNAreReadAsText(t *testing.T) {
	var got map[string]any
	require.NoError(t, readAnswer(strings.NewReader(`{"a": [Infinity, -Infinity, NaN, 1], "NaN": "to \"Infinity\\", "b": NaN}`), &got))
	require.Equal(t, map[string]any{"a": []any{"Infinity", "-Infinity", "NaN", 1.0}, "NaN": `to "Infinity\`, "b": "NaN"}, got)
	require.Error(t, readAnswer(strings.NewReader(`<h1>NaN</h1>`), &got))
}
