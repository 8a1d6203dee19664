package openstack

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/excerpt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

const longestAnswerMiB = 64

// API is a service that takes a session's tokens.
type API struct {
	Session *Session
	// Name is for messages. URL has no slash at its end.
	Name, URL string
	Headers   map[string]string
}

// Request is one call of an API.
type Request struct {
	Method, Path string
	Query        url.Values
	Body         any
	// Key names the field of the answer that is decoded Into. An answer without it is not usable.
	Key  string
	Into any
	// Whole, if set, gets the whole answer.
	Whole any
}

// Failure is a request that had no usable answer. Status is 0 if it had none at all.
type Failure struct {
	Status int
	// Words are the service's own, and empty for a proxy's page.
	Words string

	message string
	cause   error
}

func (f *Failure) Error() string { return f.message }
func (f *Failure) Unwrap() error { return f.cause }

// Says reports whether err is a service's own answer with this status and phrase.
func Says(err error, status int, phrase string) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Status == status && failure.Words != "" && strings.Contains(failure.Words, phrase)
}

// MayPass reports whether time may cure an error of Send.
func MayPass(err error) bool {
	if login, ok := errors.AsType[*Error](err); ok {
		return login.Temporary || login.garbled
	}
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		return false
	}
	switch failure.Status {
	case 0:
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !untrusted && !WantsClientCertificate(err) && !errors.Is(err, http.ErrSchemeMismatch)
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	}
	// A 4xx in a proxy's words is also what a backend that is still starting looks like.
	return failure.Status/100 != 4 || failure.Words == "" && failure.Status != http.StatusForbidden
}

// Send makes one attempt, and repeats it once with a new token: a request that got 401 had no effect.
func (a API) Send(ctx context.Context, req Request) error {
	if a.Session.Token() == "" {
		if err := a.Session.Renew(ctx, ""); err != nil {
			return err
		}
	}
	token := a.Session.Token()
	err := a.send(ctx, req, token)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Status == http.StatusUnauthorized {
		if err = a.Session.Renew(ctx, token); err == nil {
			err = a.send(ctx, req, a.Session.Token())
		}
	}
	if Says(err, http.StatusForbidden, "") {
		auth := a.Session.auth
		return fmt.Errorf("%q, of %s, is not an admin: give credentials that have the admin role on a project (%w)",
			cmp.Or(auth.Username, auth.UserID, auth.ApplicationCredentialID, "the token's user"), a.Session.cloud.Source, err)
	}
	return err
}

func (a API) send(ctx context.Context, req Request, token string) error {
	address := a.URL + "/" + req.Path
	options := &gophercloud.RequestOpts{
		JSONBody: req.Body, KeepResponseBody: true, MoreHeaders: map[string]string{"X-Auth-Token": token},
		OkCodes: []int{http.StatusOK, http.StatusCreated, http.StatusNoContent},
	}
	maps.Copy(options.MoreHeaders, a.Headers)
	started := time.Now()
	resp, err := a.Session.client.Request(ctx, req.Method, strings.TrimSuffix(address+"?"+req.Query.Encode(), "?"), options)
	var body []byte
	if unexpected, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		body, err = unexpected.Body, nil
	} else if err == nil {
		defer resp.Body.Close()
		body, err = io.ReadAll(io.LimitReader(resp.Body, longestAnswerMiB<<20+1))
	}
	if err != nil {
		return &Failure{cause: err, message: fmt.Sprintf("no answer from %s: %v", a.Name, err)}
	}
	logs.Debug(ctx, a.Name+" request", logs.Fields{
		"method": req.Method, "path": req.Path, "status": resp.StatusCode, "duration": time.Since(started).String(),
	})
	if len(body) > longestAnswerMiB<<20 {
		return fmt.Errorf("the answer of %s to %s %s is longer than the limit of %d MiB", a.Name, req.Method, address, longestAnswerMiB)
	}
	if resp.StatusCode/100 == 2 && req.decode(resp.StatusCode, body) {
		return nil
	}

	// A page may echo the request.
	failure, answer := newFailure(resp, a.Session.redact(strings.ReplaceAll(string(body), token, "******")))
	failure.message = fmt.Sprintf("%s answered %s %s with %d%s", a.Name, req.Method, address, resp.StatusCode, answer)
	return failure
}

func (r Request) decode(status int, body []byte) (usable bool) {
	if r.Key == "" {
		return status == http.StatusNoContent
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil || string(fields[r.Key]) == "null" {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(fields[r.Key]))
	decoder.UseNumber()
	return decoder.Decode(r.Into) == nil && (r.Whole == nil || json.Unmarshal(body, r.Whole) == nil)
}

func newFailure(resp *http.Response, body string) (_ *Failure, answer string) {
	failure := &Failure{Status: resp.StatusCode}
	// Keystone's one key is "error", and Nova's names the kind of fault.
	var faults map[string]struct{ Message string }
	if json.Unmarshal([]byte(body), &faults) == nil && len(faults) == 1 {
		for _, fault := range faults {
			failure.Words = fault.Message
		}
	}
	switch location := resp.Header.Get("Location"); {
	case failure.Words != "":
		return failure, ": " + excerpt.Quote(failure.Words)
	case location != "":
		return failure, " and a redirect to " + location
	case strings.TrimSpace(body) == "":
		return failure, " and an empty body"
	}
	return failure, " and the unexpected body " + excerpt.Quote(body)
}
