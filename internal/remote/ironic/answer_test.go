package ironic

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPythonsInfinityAndNaNAreReadAsText(t *testing.T) {
	var got map[string]any
	require.NoError(t, readAnswer([]byte(`{"a": [Infinity, -Infinity, NaN, 1], "NaN": "to \"Infinity\\", "b": NaN}`), &got))
	require.Equal(t, map[string]any{"a": []any{"Infinity", "-Infinity", "NaN", 1.0}, "NaN": `to "Infinity\`, "b": "NaN"}, got)
	require.Error(t, readAnswer([]byte(`<h1>NaN</h1>`), &got))
}
