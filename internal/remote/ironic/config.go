package ironic

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

// A request that hangs for this long is given up, and tried again.
const requestTimeout = 2 * time.Minute

// Config says how to reach an Ironic.
type Config struct {
	URL string
	// Username and Password are sent as HTTP basic auth, if Username is set.
	Username, Password string
	// Version 0 is negotiated.
	Version Version
	// Timeout is how long the API and a conductor may take to come up.
	Timeout time.Duration

	CAFile, CertFile, KeyFile string
	Insecure                  bool
	UserAgent                 string
}

// Endpoint returns the base of the v1 API, from a URL with or without /v1.
func Endpoint(text string) (string, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return "", errors.New("the URL must be http:// or https:// and a host, such as \"http://ironic:6385\"")
	case address.User != nil:
		return "", errors.New("the URL must not hold credentials: give them as ironic_username and ironic_password")
	case address.RawQuery != "" || address.Fragment != "":
		return "", errors.New("the URL must not have a query or a fragment")
	}
	base := strings.TrimRight(address.EscapedPath(), "/")
	if strings.HasSuffix(strings.ToLower(base), "/v1") {
		base = base[:len(base)-len("/v1")]
	}
	return address.Scheme + "://" + address.Host + base + "/v1/", nil
}

func (c Config) service() (*gophercloud.ServiceClient, error) {
	endpoint, err := Endpoint(c.URL)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	if transport.TLSClientConfig, err = c.tls(); err != nil {
		return nil, err
	}
	provider := &gophercloud.ProviderClient{HTTPClient: http.Client{
		Transport: transport,
		Timeout:   requestTimeout,
		// A followed redirect turns a write into a GET that looks like success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	provider.UserAgent.Prepend(c.UserAgent)
	service := &gophercloud.ServiceClient{ProviderClient: provider, Endpoint: endpoint, Type: "baremetal"}
	if c.Username != "" {
		service.MoreHeaders = map[string]string{
			"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password)),
		}
	}
	return service, nil
}

func (c Config) tls() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: c.Insecure} //nolint:gosec // the user's explicit choice
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile != "" || c.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
