package ironic

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

func answered(status int, body string) *openstack.Failure {
	return parseError(openstack.Answer{Status: status, Body: []byte(body)})
}

func TestEveryShapeOfErrorBody(t *testing.T) {
	const own, foreign = "Ironic answered 400: no", "the server answered 400 Bad Request, and not in Ironic's words: "
	for body, want := range map[string]string{
		`{"error_message": "{\"faultcode\": \"Client\", \"faultstring\": \"no\", \"debuginfo\": null}"}`: own,
		`{"error_message": "{\"title\": \"Bad Request\", \"description\": \"no\"}"}`:                     own,
		`{"error_message": {"faultstring": "no\nTraceback (most recent call last):"}}`:                   own,
		`{"error_message": "no"}`:                   own,
		`{"error": {"message": "no", "code": 401}}`: own,
		`{"error": "no"}`:                           foreign + `"{\"error\": \"no\"}"`,
		"<html>no</html>\r\n":                       foreign + `"<html>no</html>"`,
		"":                                          foreign + `""`,
		"word " + strings.Repeat("x", 2*longestMessage): foreign + `"word [cut]"`,
	} {
		require.EqualError(t, answered(400, body), want, body)
		require.Equal(t, want == own, openstack.Says(answered(400, body), 400, "no"), body)
	}
}

func TestOnlyTheMessageTellsConflictsApart(t *testing.T) {
	lock := answered(409, `{"error_message": "Node a is locked by host b, please retry after the current operation is completed."}`)
	duplicate := answered(409, `{"error_message": "A node with name a already exists."}`)
	refusal := answered(409, `{"error_message": "Node a is associated with instance b."}`)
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
