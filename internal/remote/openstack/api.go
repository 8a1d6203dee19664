package openstack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

// A request that hangs for this long is given up, and tried again.
const requestTimeout = 2 * time.Minute

// API is the way to one service. Every request to Ironic, the inspector, Nova and Keystone goes through Do.
type API struct {
	// Name is for messages and logs.
	Name, URL string
	// Session is nil unless requests need a token. Renewals is how many new ones a request may get.
	Session  *Session
	Renewals int
	// LimitMiB is the length of the longest answer.
	LimitMiB int

	client  *http.Client
	headers http.Header
}

// NewAPI returns one that has no credentials, and sends nothing.
func NewAPI(name, address string, settings TLS, userAgent string) (_ API, err error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	if transport.TLSClientConfig, err = settings.config(); err != nil {
		return API{}, err
	}
	client := &http.Client{
		Transport: transport,
		Timeout:   requestTimeout,
		// A followed redirect turns a write into a GET that looks like success, or takes a password elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	headers := http.Header{"Accept": {"application/json"}, "User-Agent": {userAgent + " " + gophercloud.DefaultUserAgent}}
	return API{Name: name, URL: address, Renewals: 1, LimitMiB: 64, client: client, headers: headers}, nil
}

// With returns a copy that sends one more header.
func (a API) With(header, value string) API {
	a.headers = maps.Clone(a.headers)
	a.headers.Set(header, value)
	return a
}

// Close ends the connections that are idle.
func (a API) Close() { a.client.CloseIdleConnections() }

// Request is one call of an API. Its Body is sent as JSON.
type Request struct {
	Method, Path string
	Query        url.Values
	Body         any
}

// Answer is what the service, or something in front of it, has said.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
	// token is the one that the request had.
	token string
}

// Do makes one attempt, and repeats it only with a new token: a request that got 401 had no effect.
// An answer of any status is no error, and none at all is a *Failure. A failed renewal is an *Error, beside the 401.
func (a API) Do(ctx context.Context, req Request) (Answer, error) {
	if a.Session == nil {
		return a.attempt(ctx, req)
	}
	if a.Session.Token() == "" {
		if err := a.Session.Renew(ctx, ""); err != nil {
			return Answer{}, err
		}
	}
	for renewals := 0; ; renewals++ {
		answer, err := a.With(tokenHeader, a.Session.Token()).attempt(ctx, req)
		if answer.Status != http.StatusUnauthorized || renewals >= a.Renewals {
			return answer, err
		}
		if err := a.Session.Renew(ctx, answer.token); err != nil {
			return answer, err
		}
	}
}

// attempt never logs bodies or headers, which hold secrets.
func (a API) attempt(ctx context.Context, req Request) (Answer, error) {
	started := time.Now()
	answer, err := a.roundTrip(ctx, req)
	fields := logs.Fields{"method": req.Method, "path": req.Path, "duration": time.Since(started).String()}
	if answer.Status != 0 {
		fields["status"] = answer.Status
	}
	logs.Debug(ctx, a.Name+" request", fields)

	switch {
	case err != nil:
		return Answer{}, &Failure{Cause: err, Message: fmt.Sprintf("no answer from %s: %v", a.Name, err)}
	case len(answer.Body) > a.LimitMiB<<20:
		return Answer{}, fmt.Errorf("the answer of %s to %s %s is longer than the limit of %d MiB", a.Name, req.Method, a.address(req), a.LimitMiB)
	}
	return answer, nil
}

func (a API) address(req Request) string { return strings.TrimSuffix(a.URL, "/") + "/" + req.Path }

func (a API) roundTrip(ctx context.Context, req Request) (_ Answer, err error) {
	var body []byte
	if req.Body != nil {
		a = a.With("Content-Type", "application/json")
		if body, err = json.Marshal(req.Body); err != nil {
			return Answer{}, err
		}
	}
	address := strings.TrimSuffix(a.address(req)+"?"+req.Query.Encode(), "?")
	request, err := http.NewRequestWithContext(ctx, req.Method, address, bytes.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	request.Header = a.headers.Clone()
	resp, err := a.client.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer resp.Body.Close()
	answer := Answer{Status: resp.StatusCode, Header: resp.Header, token: a.headers.Get(tokenHeader)}
	answer.Body, err = io.ReadAll(io.LimitReader(resp.Body, int64(a.LimitMiB)<<20+1))
	if answer.Status/100 != 2 {
		return answer, nil // a refusal that is cut short is still a refusal
	}
	return answer, err
}
