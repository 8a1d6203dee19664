// Package nova reads the compute API's services, and their mapping to cells.
package nova

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

const (
	// Before this version a broken cell looks like an empty one.
	version = "2.69"
	// The last version that has /os-hosts.
	hostsVersion = "2.42"
	mostPages    = 1000
)

// Client makes one attempt at each request.
type Client struct{ api openstack.API }

var versioned = regexp.MustCompile(`(?i)/v2(\.\d+)?(/[^/]+)?$`)

// New finds Nova in the session's catalog.
func New(ctx context.Context, session *openstack.Session) (*Client, error) {
	endpoint, err := session.Endpoint(ctx, "compute")
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(endpoint)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil {
		return nil, errors.New("the compute endpoint must be http:// or https:// and a host, with no credentials, such as \"https://nova:8774/v2.1\"")
	}
	// The legacy /v2 ignores microversions.
	endpoint = strings.TrimRight(endpoint, "/")
	if !versioned.MatchString(endpoint) {
		endpoint += "/v2.1"
	}
	return &Client{session.API("Nova", versioned.ReplaceAllString(endpoint, "/v2.1$2"))}, nil
}

func (c *Client) get(ctx context.Context, version, path string, query url.Values, key string, into any) error {
	api := c.api.With("X-OpenStack-Nova-API-Version", version)
	_, err := api.Call(ctx, openstack.Request{Method: http.MethodGet, Path: path, Query: query}, key, into)
	if openstack.Says(err, http.StatusNotAcceptable, "") {
		return fmt.Errorf("the provider needs version %s of the compute API (%w)", version, err)
	}
	return err
}

// Service is an entry of /os-services.
type Service struct {
	Host, Binary, Status, State string
	DisabledReason              string `json:"disabled_reason"`
	ForcedDown                  bool   `json:"forced_down"`
	// UpdatedAt is empty until the first heartbeat.
	UpdatedAt string `json:"updated_at"`
}

// InBrokenCell reports whether the entry only stands in for one that Nova could not read.
func (s Service) InBrokenCell() bool { return s.Status == "UNKNOWN" }

// Services lists those of every binary. It is not paged.
func (c *Client) Services(ctx context.Context) (services []Service, err error) {
	err = c.get(ctx, version, "os-services", nil, "services", &services)
	return services, err
}

// HypervisorHosts returns the computes that are mapped to a cell, and have a hypervisor.
func (c *Client) HypervisorHosts(ctx context.Context) (map[string]bool, error) {
	hosts, query := map[string]bool{}, url.Values{}
	for range mostPages {
		var page []struct {
			ID      string
			Service struct{ Host string }
		}
		// Nova takes unmapped hosts out of a full page and then gives it no next link, so only an empty page is the last.
		err := c.get(ctx, version, "os-hypervisors/detail", query, "hypervisors", &page)
		if err != nil || len(page) == 0 || page[len(page)-1].ID == query.Get("marker") {
			return hosts, err
		}
		for _, hypervisor := range page {
			hosts[hypervisor.Service.Host] = true
		}
		query.Set("marker", page[len(page)-1].ID)
	}
	return nil, fmt.Errorf("the list of hypervisors is longer than the limit of %d pages", mostPages)
}

// IsMapped asks about one compute, which need not have a hypervisor.
func (c *Client) IsMapped(ctx context.Context, host string) (bool, error) {
	err := c.get(ctx, hostsVersion, "os-hosts/"+url.PathEscape(host), nil, "host", new(any))
	switch {
	case openstack.Says(err, http.StatusNotFound, "is not mapped to any cell"):
		return false, nil
	case openstack.Says(err, http.StatusNotFound, "Compute host "+host+" could not be found"):
		// Nova looks for the hypervisor only after it has found the mapping.
		return true, nil
	}
	return err == nil, err
}
