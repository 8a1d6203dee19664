package openstack

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

// A request that hangs for this long is given up, and tried again.
const requestTimeout = 2 * time.Minute

// TLS says whom to trust, and which certificate to show.
type TLS struct {
	CAFile, CertFile, KeyFile string
	Insecure                  bool
}

// NewHTTP returns a client that has no credentials.
func NewHTTP(settings TLS, userAgent string) (_ *gophercloud.ProviderClient, err error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	if transport.TLSClientConfig, err = settings.config(); err != nil {
		return nil, err
	}
	client := &gophercloud.ProviderClient{HTTPClient: http.Client{
		Transport: transport,
		Timeout:   requestTimeout,
		// A followed redirect turns a write into a GET that looks like success, or takes a password elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	client.UserAgent.Prepend(userAgent)
	return client, nil
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: t.Insecure} //nolint:gosec // the user's explicit choice
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" || t.KeyFile != "" {
		keyFile := t.KeyFile
		if keyFile == "" {
			keyFile = t.CertFile // OpenStack's clients take both from one file
		}
		pair, err := tls.LoadX509KeyPair(t.CertFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// WantsClientCertificate reports whether a server ended the handshake over our certificate, or the lack of one.
func WantsClientCertificate(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}
