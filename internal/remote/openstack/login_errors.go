package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// Error is a failure to get a token or an endpoint. It never wraps an HTTP
// answer, so Keystone's 404 cannot be taken for that of another service.
type Error struct {
	// Temporary is set if Keystone is down, and may come up.
	Temporary bool

	refused bool
	// garbled is set for a success that holds no token, which a proxy may send in a restart.
	garbled bool
	message string
	cause   error
}

func (e *Error) Error() string { return e.message }
func (e *Error) Unwrap() error { return e.cause }

// IsTemporary reports whether err is from a Keystone that may yet come up.
func IsTemporary(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Temporary
}

// LoginMayPass is IsTemporary for a caller that also waits out an answer with no token.
func LoginMayPass(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && (failure.Temporary || failure.garbled)
}

// explain takes whatever is not a refusal: err is nil for a success that holds no token.
func (s *Session) explain(err error) *Error {
	if lost, ok := errors.AsType[*Failure](err); ok {
		err = lost.Cause
	}
	_, isNetwork := errors.AsType[*url.Error](err)
	switch {
	case IsUntrusted(err):
		return &Error{message: fmt.Sprintf(
			"the certificate of the Keystone at %s is not trusted: give its CA as ca_file, as cacert in clouds.yaml, or as OS_CACERT (%v)", s.URL, err)}
	case WantsClientCertificate(err):
		return &Error{message: fmt.Sprintf("the Keystone at %s wants a client certificate that it trusts: set cert_file and key_file (%v)", s.URL, err)}
	case errors.Is(err, http.ErrSchemeMismatch):
		return s.notKeystone(err.Error())
	case isNetwork, errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled), errors.Is(err, io.ErrUnexpectedEOF):
		return &Error{Temporary: true, cause: err, message: fmt.Sprintf("no answer from Keystone: %v", err)}
	}
	failure := s.notKeystone("its answer holds no token")
	failure.garbled = true
	return failure
}

func (s *Session) explainAnswer(answer Answer) *Error {
	// Only Keystone's own words are quoted: the page of something else may echo the request.
	var body struct{ Error struct{ Message string } }
	_ = json.Unmarshal(answer.Body, &body)
	status, fromKeystone := answer.Status, body.Error.Message != ""
	words := fmt.Sprintf("it answered %d: %s", status, cmp.Or(s.redact(body.Error.Message), http.StatusText(status)))

	switch location := answer.Header.Get("Location"); {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return &Error{Temporary: true, message: "no token from Keystone: " + words}
	case location != "":
		return s.notKeystone("it redirects to " + location)
	case !fromKeystone && status != http.StatusUnauthorized:
		return s.notKeystone(words)
	case s.cloud.Method == Token && s.auth.Scope != (tokens.Scope{}) && status != http.StatusNotFound:
		return &Error{refused: true, message: fmt.Sprintf("the Keystone at %s refused the token for this scope: check the token and the scope in %s (%s)", s.URL, s.cloud.Source, words)}
	case s.cloud.Method == Token:
		return s.expired(fmt.Sprintf("the Keystone at %s was asked, and %s", s.URL, words))
	}
	who := fmt.Sprintf("the credentials of %q: check the user, password, domains and project", cmp.Or(s.auth.Username, s.auth.UserID))
	if s.cloud.Method == ApplicationCredential {
		who = fmt.Sprintf("the application credential %q: check it and its secret", cmp.Or(s.auth.ApplicationCredentialID, s.auth.ApplicationCredentialName))
	}
	return &Error{refused: true, message: fmt.Sprintf("the Keystone at %s refused %s in %s (%s)", s.URL, who, s.cloud.Source, words)}
}

func (s *Session) expired(detail string) *Error {
	return &Error{refused: true, message: fmt.Sprintf("the token in %s has expired or is not valid, and a fixed token cannot be renewed: "+
		"give a new token, a password or an application credential (%s)", s.cloud.Source, detail)}
}

func (s *Session) notKeystone(detail string) *Error {
	return &Error{message: fmt.Sprintf("%s is not a Keystone API: check auth_url in %s (%s)", s.URL, s.cloud.Source, detail)}
}

func (s *Session) redact(text string, more ...string) string {
	for _, secret := range append(more, s.auth.Password, s.auth.ApplicationCredentialSecret, s.auth.TokenID) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "******")
		}
	}
	return text
}
