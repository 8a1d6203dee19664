package ironic

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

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

	// Keystone, if set, supplies tokens, and the URL if that is empty.
	Keystone *openstack.Session
	// Complete, if set, adds settings at the first use: they may be in files that the same apply writes.
	Complete func(Config) (Config, error)
	// IfAskedForToken, if set, adds settings once Ironic has turned out to use Keystone.
	IfAskedForToken func(Config) (Config, error)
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

func (c Config) api() (openstack.API, error) {
	endpoint, err := Endpoint(c.URL)
	if err != nil {
		return openstack.API{}, err
	}
	api, err := openstack.NewAPI("Ironic", endpoint, openstack.TLS{CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile, Insecure: c.Insecure}, c.UserAgent)
	if err != nil {
		return api, err
	}
	// A token that another request has fetched may itself be about to expire.
	api.Session, api.Renewals = c.Keystone, 2
	// A page holds a thousand nodes, with all that their users store in them.
	api.LimitMiB = 1024
	if c.Username != "" {
		api = api.With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password)))
	}
	return api, nil
}
