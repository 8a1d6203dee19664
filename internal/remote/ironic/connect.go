package ironic

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// shortestWait rides out a hiccup when no timeout is set, or it has passed.
const shortestWait = 10 * time.Second

// Connector connects on first use, because Ironic may be made by the same apply.
type Connector struct {
	config Config
	// upBy starts with the first use, and is shared so that resources do not each wait in turn.
	upBy func() time.Time

	turn   chan struct{}
	client *Client
}

// NewConnector does no I/O.
func NewConnector(config Config) *Connector {
	return &Connector{
		config: config,
		upBy:   sync.OnceValue(func() time.Time { return time.Now().Add(config.Timeout) }),
		turn:   make(chan struct{}, 1),
	}
}

// Client returns the client, once the API and a conductor are up.
func (c *Connector) Client(ctx context.Context) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(c.upBy()), shortestWait))
	defer cancel()

	var client *Client
	err := Retry(ctx, func() (err error) {
		client, err = c.try(ctx)
		return err
	})
	if err != nil {
		return nil, c.explain(err)
	}
	return client, nil
}

func (c *Connector) try(ctx context.Context) (*Client, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.client != nil {
		return c.client, nil
	}

	service, err := c.config.service()
	if err != nil {
		return nil, err
	}
	client := &Client{service: service}
	if client.version, err = client.negotiate(ctx, c.config.Version); err != nil {
		return nil, err
	}
	service.Microversion = client.version.String()

	// Unlike the version document, this needs valid credentials.
	drivers, err := client.drivers(ctx)
	if api, ok := errors.AsType[*APIError](err); ok && api.FromIronic && api.Status == http.StatusForbidden {
		tflog.Debug(ctx, "this user may not list drivers, so the provider does not wait for a conductor")
	} else if err != nil {
		return nil, err
	} else if len(drivers) == 0 && c.config.Timeout > 0 {
		return nil, wait.Again(errNoConductor)
	}
	tflog.Info(ctx, "connected to Ironic", map[string]any{"url": service.Endpoint, "microversion": service.Microversion})
	c.client = client
	return client, nil
}

var (
	errNotIronic   = errors.New("its answer is not Ironic's version document")
	errNoConductor = errors.New("the API answers, but no conductor is up")
)

func (c *Client) negotiate(ctx context.Context, pinned Version) (Version, error) {
	var root struct {
		Nodes   json.RawMessage `json:"nodes"`
		Version struct {
			Version string `json:"version"`
		} `json:"version"`
	}
	err := c.send(ctx, request{method: http.MethodGet, status: http.StatusOK, into: &root})
	_, isNetwork := errors.AsType[*url.Error](err)
	if _, isAPI := errors.AsType[*APIError](err); isAPI || isNetwork {
		return 0, err
	}
	if err != nil || root.Nodes == nil || root.Version.Version == "" {
		return 0, errNotIronic
	}
	offered, err := ParseVersion(root.Version.Version)
	c.offered = offered
	switch {
	case err != nil:
		return 0, err
	case pinned > offered:
		return 0, fmt.Errorf("`microversion` is %s, and this Ironic offers %s at most", pinned, offered)
	case pinned != 0:
		return pinned, nil
	}
	return min(offered, newestVersion), nil
}

func (c *Connector) explain(err error) error {
	api, isAPI := errors.AsType[*APIError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isAPI && (api.Status == http.StatusUnauthorized || api.Status == http.StatusForbidden):
		if c.config.Username == "" {
			return fmt.Errorf("%s asks for credentials: set ironic_username and ironic_password (%w)", c.config.URL, err)
		}
		return fmt.Errorf("%s refused the credentials of %q: check ironic_username and ironic_password (%w)", c.config.URL, c.config.Username, err)
	case isAPI && Rejected(err), errors.Is(err, errNotIronic):
		return fmt.Errorf("%s is not an Ironic API: check `url` (%w)", c.config.URL, err)
	case untrusted:
		return fmt.Errorf("the certificate of %s is not trusted: give its CA as ca_file (%w)", c.config.URL, err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the Ironic at %s is not up: check `url`, or set `timeout` to wait longer (%w)", c.config.URL, err)
	}
	return fmt.Errorf("cannot use the Ironic at %s: %w", c.config.URL, err)
}
