package openstack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/excerpt"
)

// Call is Do for Nova and Keystone, which put what they return under a key.
// An answer without that key is not usable. The key "" expects no content.
func (a API) Call(ctx context.Context, req Request, key string, into any) (Answer, error) {
	answer, err := a.Do(ctx, req)
	if err != nil || answer.decode(key, into) {
		return answer, err
	}
	// A page may echo the request.
	words, quoted := answer.describe(a.Session.redact(string(answer.Body), answer.token))
	err = &Failure{Status: answer.Status, Words: words,
		Message: fmt.Sprintf("%s answered %s %s with %d%s", a.Name, req.Method, a.address(req), answer.Status, quoted)}
	if Says(err, http.StatusForbidden, "") {
		auth := a.Session.auth
		err = fmt.Errorf("%q, of %s, is not an admin: give credentials that have the admin role on a project (%w)",
			cmp.Or(auth.Username, auth.UserID, auth.ApplicationCredentialID, "the token's user"), a.Session.cloud.Source, err)
	}
	return answer, err
}

func (a Answer) decode(key string, into any) (usable bool) {
	if key == "" {
		return a.Status == http.StatusNoContent
	}
	var fields map[string]json.RawMessage
	return a.Status/100 == 2 && json.Unmarshal(a.Body, &fields) == nil && string(fields[key]) != "null" && Decode(fields[key], into) == nil
}

// Decode keeps numbers as they were written.
func Decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (a Answer) describe(body string) (words, quoted string) {
	// Keystone's one key is "error", and Nova's names the kind of fault.
	var faults map[string]struct{ Message string }
	if json.Unmarshal([]byte(body), &faults) == nil && len(faults) == 1 {
		for _, fault := range faults {
			words = fault.Message
		}
	}
	switch location := a.Header.Get("Location"); {
	case words != "":
		return words, ": " + excerpt.Quote(words)
	case location != "":
		return "", " and a redirect to " + location
	case strings.TrimSpace(body) == "":
		return "", " and an empty body"
	}
	return "", " and the unexpected body " + excerpt.Quote(body)
}

// MayPass reports whether time may cure an error of Call.
func MayPass(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	switch {
	case !ok:
		return LoginMayPass(err)
	case failure.Status == 0:
		return IsTransient(err) && !WantsClientCertificate(err)
	case IsTransient(err), failure.Status == http.StatusUnauthorized:
		return true
	}
	// A 4xx in a proxy's words is also what a backend that is still starting looks like.
	return failure.Status/100 != 4 || failure.Words == "" && failure.Status != http.StatusForbidden
}
