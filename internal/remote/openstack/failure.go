package openstack

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Failure is a request that had no usable answer. Status is 0 if its fate is unknown.
type Failure struct {
	Status int
	// Words are the service's own, and empty for the page of a proxy or of another service.
	Words   string
	Message string
	Cause   error
}

func (f *Failure) Error() string { return f.Message }
func (f *Failure) Unwrap() error { return f.Cause }

// Status returns that of the answer that err holds, or 0.
func Status(err error) int {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Status
	}
	return 0
}

// Says reports whether err is a service's own answer with this status and one of these phrases.
func Says(err error, status int, phrases ...string) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Status == status && failure.Words != "" && slices.ContainsFunc(phrases, func(phrase string) bool {
		return strings.Contains(strings.ToLower(failure.Words), strings.ToLower(phrase))
	})
}

// IsUntrusted reports whether a server's certificate was refused.
func IsUntrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

// IsTransient reports whether err is a lost answer, or a sign that any service is busy or restarting.
func IsTransient(err error) bool {
	switch Status(err) {
	case 0:
		return errors.As(err, new(*Failure)) && !IsUntrusted(err) && !errors.Is(err, http.ErrSchemeMismatch)
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusTooManyRequests, http.StatusRequestTimeout:
		return true
	}
	return false
}

// NameProxy adds to a failure the proxy that the environment sets for address, if there is one.
func NameProxy(err error, address string) error {
	parsed, invalid := url.Parse(address)
	if invalid != nil {
		return err
	}
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: parsed})
	if proxy == nil {
		return err
	}
	return fmt.Errorf("%w. Requests go through the proxy %s, which %s_proxy in the environment names: if the proxy cannot reach %s, add the host to no_proxy",
		err, proxy.Host, parsed.Scheme, parsed.Hostname())
}
