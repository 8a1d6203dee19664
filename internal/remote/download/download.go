// Package download fetches a small text, such as user data, or streams a disk image.
package download

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// MaxMiB is the largest text that is accepted.
const MaxMiB = 8

const (
	timeout      = time.Minute
	maxRedirects = 5
	// mostTries span about half a minute, which outlasts the restart of a web server.
	mostTries = 14
)

// Source says where a text is. Its JSON form is kept in saved plans.
type Source struct {
	URL     string            `json:"url"`
	CACert  string            `json:"ca_cert,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// ParseURL accepts an http or https URL. Its error does not quote the URL, which may hold a token.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the URL must be http:// or https:// and a host, such as \"https://images.example.org/user-data\"")
	}
	return address, nil
}

// ParseCA reads PEM certificates, as they are or in base64.
func ParseCA(text string) (*x509.CertPool, error) {
	pem, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		pem = []byte(text)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, errors.New("the CA must be a PEM certificate, as it is or in base64")
	}
	return pool, nil
}

// Text fetches the source. TLS is always verified.
func (s Source) Text(ctx context.Context) (string, error) {
	address, err := ParseURL(s.URL)
	if err != nil {
		return "", err
	}
	var text string
	tries := 0
	err = wait.While(ctx, func(err error) bool { return tries < mostTries && mayPass(err) }, func() (err error) {
		tries++
		text, err = s.fetch(ctx, address)
		return err
	})
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return "", fmt.Errorf("cannot fetch %s://%s%s: %w", address.Scheme, address.Host, address.Path, err)
	}
	return text, nil
}

// mayPass is true of a server's own error, and of a connection that has failed, unless for its certificate or an unknown name.
func mayPass(err error) bool {
	if lookup, failed := errors.AsType[*net.DNSError](err); failed {
		return !lookup.IsNotFound
	}
	network, failed := errors.AsType[net.Error](err)
	cut := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)) && !openstack.WantsClientCertificate(err)
	return cut || failed && network.Timeout() || openstack.IsTransient(err) || openstack.Status(err) == http.StatusInternalServerError
}

func (s Source) fetch(ctx context.Context, address *url.URL) (string, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	defer transport.CloseIdleConnections()
	if s.CACert != "" {
		pool, err := ParseCA(s.CACert)
		if err != nil {
			return "", err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: pool}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	for name, value := range s.Headers {
		req.Header.Set(name, strings.TrimSpace(value))
	}
	resp, err := (&http.Client{Transport: transport, Timeout: timeout, CheckRedirect: s.checkRedirect}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return "", &openstack.Failure{Status: resp.StatusCode, Message: "the server answered " + resp.Status}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxMiB<<20+1))
	switch {
	case err != nil:
		return "", err
	case len(body) > MaxMiB<<20:
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", MaxMiB)
	case !utf8.Valid(body):
		return "", errors.New("the file is not UTF-8 text, which Ironic requires")
	}
	return string(body), nil
}

func (s Source) checkRedirect(req *http.Request, via []*http.Request) error {
	switch {
	case len(via) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	case via[len(via)-1].URL.Scheme == "https" && req.URL.Scheme != "https":
		return errors.New("the server redirects from https to http")
	case req.URL.Host != via[0].URL.Host:
		for name := range s.Headers {
			req.Header.Del(name)
		}
	}
	return nil
}
