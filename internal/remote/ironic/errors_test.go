package ironic

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryShapeOfErrorBody(t *testing.T) {
	for body, want := range map[string]APIError{
		`{"error_message": "{\"faultcode\": \"Client\", \"faultstring\": \"no\", \"debuginfo\": null}"}`: {400, "no", true},
		`{"error_message": "{\"title\": \"Bad Request\", \"description\": \"no\"}"}`:                     {400, "no", true},
		`{"error_message": {"faultstring": "no\nTraceback (most recent call last):"}}`:                   {400, "no", true},
		`{"error_message": "no"}`:                   {400, "no", true},
		`{"error": {"message": "no", "code": 401}}`: {400, "no", true},
		`{"error": "no"}`:                           {400, `{"error": "no"}`, false},
		"<html>no</html>\r\n":                       {400, "<html>no</html>", false},
		"":                                          {400, "", false},
		"word " + strings.Repeat("x", 2*longestMessage): {400, "word [cut]", false},
	} {
		require.Equal(t, want, *parseError(400, []byte(body)), body)
	}
}

func TestOnlyTheMessageTellsConflictsApart(t *testing.T) {
	lock := &APIError{409, "Node a is locked by host b, please retry after the current operation is completed.", true}
	duplicate := &APIError{409, "A node with name a already exists.", true}
	refusal := &APIError{409, "Node a is associated with instance b.", true}
	require.Equal(t, []bool{true, false, false}, []bool{isTransient(lock), isTransient(duplicate), isTransient(refusal)})
	require.Equal(t, []bool{false, true, false}, []bool{IsDuplicate(lock), IsDuplicate(duplicate), IsDuplicate(refusal)})
}

func TestEndpoint(t *testing.T) {
	for given, want := range map[string]string{
		"http://h:6385": "http://h:6385/v1/", "HTTP://h:6385/v1/": "http://h:6385/v1/", "https://h/baremetal//": "https://h/baremetal/v1/",
		"http://[::1]:6385/v1": "http://[::1]:6385/v1/", "h:6385": "", "ftp://h": "", "http://u:secret@h": "", "http://h?x": "",
	} {
		got, err := Endpoint(given)
		require.Equal(t, want, got, given)
		require.Equal(t, want == "", err != nil, given)
	}
}
