// Package keystone keeps a service of the catalog, and its endpoints. Keystone
// accepts duplicates of both, so a write is never repeated without a new read.
package keystone

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/catalog"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/origin"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// ErrNotFound is only Keystone's own word that this very service is gone.
var ErrNotFound = errors.New("the service is not in the catalog")

// Client talks to the Keystone that issues its tokens.
type Client struct{ api openstack.API }

// New sends nothing.
func New(session *openstack.Session) (*Client, error) {
	if session.URL == "" {
		return nil, errors.New("the service catalog needs Keystone, and the cloud has no auth_url")
	}
	return &Client{session.API("Keystone", session.URL)}, nil
}

// Settings are a service's own fields.
type Settings struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description"`
	Enabled     bool   `json:"enabled"`
}

// Service is a record of the catalog. Keystone stores and returns fields that it does not know, such as the marker.
type Service struct {
	ID string `json:"id,omitempty"`
	Settings
	Marker declared.Object `json:"terraform_ironic_claim,omitempty"`
	// Declared has the endpoints that an unfinished create may have made.
	Declared []catalog.Endpoint `json:"terraform_ironic_endpoints,omitzero"`
}

// claim is zero for a service that the provider did not make, and for a marker that it cannot read.
func (s Service) claim() marker.Claim {
	markers, _ := marker.Read(declared.Object{marker.ClaimKey: s.Marker})
	return *cmp.Or(markers.Claim, &marker.Claim{})
}

func retry(ctx context.Context, try func() error) error {
	return wait.While(ctx, openstack.MayPass, try)
}

func list[T any](ctx context.Context, c *Client, collection string, query url.Values) (all []T, err error) {
	answer, err := c.api.Call(ctx, openstack.Request{Method: http.MethodGet, Path: collection, Query: query}, collection, &all)
	var rest struct{ Truncated bool }
	if err == nil {
		err = json.Unmarshal(answer.Body, &rest)
	}
	if err == nil && rest.Truncated {
		// Keystone has no paging, and what it leaves out would be made again.
		return nil, fmt.Errorf("the list of %s is cut after %d entries: raise list_limit in keystone.conf", collection, len(all))
	}
	return all, err
}

func (c *Client) services(ctx context.Context) ([]Service, error) {
	return list[Service](ctx, c, "services", nil)
}

func (c *Client) endpoints(ctx context.Context, serviceID string) ([]catalog.Endpoint, error) {
	return list[catalog.Endpoint](ctx, c, "endpoints", url.Values{"service_id": {serviceID}})
}

func (c *Client) service(ctx context.Context, id string) (service Service, err error) {
	origin.Use(ctx, c.api.URL)
	_, err = c.api.Call(ctx, openstack.Request{Method: http.MethodGet, Path: "services/" + url.PathEscape(id)}, "service", &service)
	if openstack.Says(err, http.StatusNotFound, "Could not find service: "+id) {
		err = cmp.Or(origin.Doubt(ctx, c.api.URL, id, func(string) bool { return false }), ErrNotFound)
	} else if err == nil && service.ID != id {
		err = fmt.Errorf("the answer from %s is not the service %s", c.api.URL, id)
	}
	return service, err
}

// write creates a "service" or an "endpoint" that has no id, and updates one that has.
func (c *Client) write(ctx context.Context, kind, id string, fields any) (newID string, err error) {
	origin.Use(ctx, c.api.URL)
	var written struct{ ID string }
	req := openstack.Request{Method: http.MethodPost, Path: kind + "s", Body: map[string]any{kind: fields}}
	if id != "" {
		req.Method, req.Path = http.MethodPatch, req.Path+"/"+url.PathEscape(id)
	}
	_, err = c.api.Call(ctx, req, kind, &written)
	// A registration in the same apply may be about to look the service up.
	c.api.Session.ForgetCatalog()
	return written.ID, err
}

func (c *Client) remove(ctx context.Context, kind, id string) error {
	_, err := c.api.Call(ctx, openstack.Request{Method: http.MethodDelete, Path: kind + "s/" + url.PathEscape(id)}, "", nil)
	if openstack.Says(err, http.StatusNotFound, "Could not find "+kind+": "+id) {
		return nil
	}
	return err
}

// Read returns a service and all its endpoints.
func (c *Client) Read(ctx context.Context, id string) (service Service, endpoints []catalog.Endpoint, err error) {
	err = retry(ctx, func() (err error) {
		service, err = c.service(ctx, id)
		if err == nil {
			endpoints, err = c.endpoints(ctx, id)
		}
		return err
	})
	return service, endpoints, err
}

// Find returns the id of the one service that has this name or id.
func (c *Client) Find(ctx context.Context, ident string) (string, error) {
	var services []Service
	if err := retry(ctx, func() (err error) {
		services, err = c.services(ctx)
		return err
	}); err != nil {
		return "", err
	}
	var ids []string
	for _, service := range services {
		if strings.EqualFold(service.Name, ident) || service.ID == strings.ReplaceAll(ident, "-", "") {
			ids = append(ids, service.ID)
		}
	}
	switch len(ids) {
	case 0:
		return "", ErrNotFound
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%d services are named %q: import one by its id (%s)", len(ids), ident, strings.Join(ids, ", "))
}
