package ironic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/origin"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// shortestWait rides out a hiccup when no timeout is set, or it has passed.
const shortestWait = 10 * time.Second

// Connector connects on first use, because Ironic may be made by the same apply.
type Connector struct {
	// config is replaced, during a turn, as more becomes known.
	config atomic.Pointer[Config]
	// upBy starts with the first use, and is shared so that resources do not each wait in turn.
	upBy func() time.Time

	turn   *semaphore.Weighted
	client *Client
}

// NewConnector does no I/O.
func NewConnector(config Config) *Connector {
	c := &Connector{
		upBy: sync.OnceValue(func() time.Time { return time.Now().Add(config.Timeout) }),
		turn: semaphore.NewWeighted(1),
	}
	c.config.Store(&config)
	return c
}

// Client returns the client, once Keystone, the API and a conductor are up.
func (c *Connector) Client(ctx context.Context) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(c.upBy()), shortestWait))
	defer cancel()

	var client *Client
	err := Retry(ctx, func() (err error) {
		client, err = c.try(ctx)
		return err
	})
	if err != nil {
		return nil, c.config.Load().explain(err)
	}
	origin.Use(ctx, client.api.URL)
	return client, nil
}

func (c *Connector) try(ctx context.Context) (*Client, error) {
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.turn.Release(1)
	if c.client != nil {
		return c.client, nil
	}

	config, err := c.complete(c.config.Load().Complete)
	if err != nil {
		return nil, err
	}
	c.client, err = c.connect(ctx, config)
	if config.IfAskedForToken != nil && asksForToken(err) {
		if config, err = c.complete(config.IfAskedForToken); err != nil {
			return nil, settingsError{fmt.Errorf("%s asks for a Keystone token, but %w", config.URL, err)}
		}
		c.client, err = c.connect(ctx, config)
	}
	switch {
	case openstack.IsTemporary(err):
		return nil, wait.Again(err)
	case openstack.WantsClientCertificate(err):
		// Not wrapped, or it would be waited out like any lost connection.
		return nil, fmt.Errorf("the server wants a client certificate that it trusts: set cert_file and key_file (%s)", err.Error())
	}
	return c.client, err
}

// settingsError says all there is to say.
type settingsError struct{ error }

func (c *Connector) complete(with func(Config) (Config, error)) (Config, error) {
	before := *c.config.Load()
	if with == nil {
		return before, nil
	}
	config, err := with(before)
	if err != nil {
		return before, settingsError{err}
	}
	config.Complete, config.IfAskedForToken = nil, nil
	c.config.Store(&config)
	return config, nil
}

// asksForToken knows the words of Keystone's middleware. Those of basic auth differ.
func asksForToken(err error) bool {
	return openstack.Says(err, http.StatusUnauthorized, "requires authentication")
}

// logIn gets the first token, and the URL if none is given.
func (c *Connector) logIn(ctx context.Context, config Config) (_ Config, err error) {
	if config.URL != "" {
		return config, config.Keystone.Renew(ctx, "")
	}
	if config.URL, err = config.Keystone.Endpoint(ctx, "baremetal"); err != nil {
		return config, err
	}
	if _, err := Endpoint(config.URL); err != nil {
		return config, settingsError{fmt.Errorf("the baremetal endpoint in the catalog of %s: %w", config.Keystone.URL, err)}
	}
	c.config.Store(&config)
	return config, nil
}

func (c *Connector) connect(ctx context.Context, config Config) (_ *Client, err error) {
	if config.Keystone != nil {
		if config, err = c.logIn(ctx, config); err != nil {
			return nil, err
		}
	}
	api, err := config.api()
	if err != nil {
		return nil, err
	}
	client := newClient(api)
	version, err := client.negotiate(ctx, config.Version)
	if err != nil {
		return nil, err
	}
	client.speak(version)

	// Unlike the version document, this needs valid credentials.
	drivers, err := client.drivers(ctx)
	switch {
	case IsForbidden(err):
		logs.Debug(ctx, "this user may not list drivers, so the provider does not wait for a conductor")
	case err != nil:
		return nil, err
	case len(drivers) == 0 && config.Timeout > 0:
		return nil, wait.Again(errNoConductor)
	}
	logs.Info(ctx, "connected to Ironic", logs.Fields{"url": api.URL, "microversion": version.String()})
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
	err := c.getOnce(ctx, "", nil, &root)
	_, isNetwork := errors.AsType[*url.Error](err)
	_, isKeystone := errors.AsType[*openstack.Error](err)
	if openstack.Status(err) != 0 || isNetwork || isKeystone {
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

func (c Config) explain(err error) error {
	status := openstack.Status(err)
	_, isSettings := errors.AsType[settingsError](err)
	_, isKeystone := errors.AsType[*openstack.Error](err)
	noToken := c.Keystone != nil && c.Keystone.Token() == ""
	switch {
	case noToken && errors.Is(err, context.DeadlineExceeded):
		return openstack.NameProxy(fmt.Errorf("the Keystone at %s is not up: check auth_url, or set `timeout` to wait longer (%w)", c.Keystone.URL, err), c.Keystone.URL)
	case isSettings, isKeystone, c.URL == "":
		return err
	case c.Keystone != nil && status == http.StatusUnauthorized:
		return fmt.Errorf("%s refused a new token from the Keystone at %s: check that Ironic uses this Keystone (%w)", c.URL, c.Keystone.URL, err)
	case asksForToken(err):
		return fmt.Errorf("%s asks for a Keystone token: set auth_strategy = \"keystone\", and name a `cloud` or source an openrc (%w)", c.URL, err)
	case isDenied(err):
		if c.Username == "" {
			return openstack.NameProxy(fmt.Errorf("%s asks for credentials: set ironic_username and ironic_password, or `cloud` (%w)", c.URL, err), c.URL)
		}
		return fmt.Errorf("%s refused the credentials of %q: check ironic_username and ironic_password (%w)", c.URL, c.Username, err)
	case status != 0 && Rejected(err), errors.Is(err, errNotIronic):
		return openstack.NameProxy(fmt.Errorf("%s is not an Ironic API: check `url` (%w)", c.URL, err), c.URL)
	case openstack.IsUntrusted(err):
		return fmt.Errorf("the certificate of %s is not trusted: give its CA as ca_file (%w)", c.URL, err)
	case errors.Is(err, context.DeadlineExceeded):
		return openstack.NameProxy(fmt.Errorf("the Ironic at %s is not up: check `url`, or set `timeout` to wait longer (%w)", c.URL, err), c.URL)
	}
	return openstack.NameProxy(fmt.Errorf("cannot use the Ironic at %s: %w", c.URL, err), c.URL)
}
