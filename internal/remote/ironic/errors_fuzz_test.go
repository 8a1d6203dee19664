package ironic

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

func FuzzErrorBody(f *testing.F) {
	f.Add(`{"error_message": "{\"faultstring\": \"Node n could not be found.\"}"}`)
	f.Add(`{"error_message": {"title": "no", "description": "\nTraceback"}}`)
	f.Add(`{"error": {"message": "no"}}`)
	f.Add("<h1>Node n could not be found.</h1>\xff" + strings.Repeat("é ", longestPage))
	client := newClient(openstack.API{})
	f.Fuzz(func(t *testing.T, body string) {
		parsed := answered(http.StatusNotFound, body)
		require.True(t, utf8.ValidString(parsed.Message))
		require.LessOrEqual(t, len(parsed.Message), longestMessage+len("Ironic answered 404:  [cut]"))
		if !json.Valid([]byte(body)) {
			require.False(t, errors.Is(client.markNotFound(t.Context(), parsed, nodes, "n"), ErrNotFound), "a page must not drop a node from the state")
		}
	})
}

func FuzzErrorMessageSurvivesItsEnvelope(f *testing.F) {
	f.Add(`Node "a" is locked by host {b}`)
	f.Fuzz(func(t *testing.T, message string) {
		if message == "" || !utf8.ValidString(message) || len(message) > longestMessage || strings.Contains(message, "\nTraceback") {
			return
		}
		inner, _ := json.Marshal(map[string]string{"faultstring": message})
		body, _ := json.Marshal(map[string]string{"error_message": string(inner)})
		require.Equal(t, strings.TrimSpace(message), answered(http.StatusConflict, string(body)).Words)
	})
}
