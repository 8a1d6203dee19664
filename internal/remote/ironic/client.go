// Package ironic is the client of the bare-metal API.
package ironic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Client talks to one Ironic, at one microversion. It is safe for concurrent use.
type Client struct {
	api openstack.API
	// version is what requests use, and offered the newest that the server has.
	version, offered Version
	shared           *shared
}

// shared is what keeps the requests of a fleet few.
type shared struct {
	readers, waiters *batcher
	nodes, ports     *refreshCache
	verbs            *queue
	writes           *writeWindow
	// awaited counts refusals by uniqueValue.
	awaited sync.Map
	// checked has a checked for each key of Once.
	checked sync.Map
}

type checked struct {
	sync.Mutex
	passed bool
}

func newClient(api openstack.API) *Client {
	c := &Client{api: api}
	costs := new(sync.Map)
	c.shared = &shared{
		readers: &batcher{client: c, costs: costs}, waiters: &batcher{client: c, costs: costs, spaced: true},
		nodes: newRefreshCache(nodes), ports: newRefreshCache(Ports), verbs: newQueue(), writes: newWriteWindow(),
	}
	return c
}

// speak sets the microversion of all requests.
func (c *Client) speak(version Version) {
	c.version = version
	c.api = c.api.With("X-OpenStack-Ironic-API-Version", version.String()).With("OpenStack-API-Version", "baremetal "+version.String())
}

// send makes one attempt. Only the given status means success, and then the answer is decoded into what is not nil.
func (c *Client) send(ctx context.Context, req openstack.Request, status int, into any) error {
	answer, err := c.api.Do(ctx, req)
	switch lost, isLost := errors.AsType[*openstack.Failure](err); {
	case isLost:
		return noAnswer(lost.Cause)
	case openstack.IsTemporary(err):
		return noAnswer(fmt.Errorf("the request needs a new Keystone token, and there is %w", err))
	case err != nil && answer.Status == http.StatusUnauthorized:
		return fmt.Errorf("%w, after %w", err, parseError(answer))
	case err != nil:
		return err
	case answer.Status != status:
		return parseError(answer)
	case into == nil:
		return nil
	}
	if err := readAnswer(answer.Body, into); err != nil {
		return noAnswer(err)
	}
	return nil
}

// getOnce is for a caller that has a loop of its own, or can do without the answer.
func (c *Client) getOnce(ctx context.Context, path string, query url.Values, into any) error {
	return c.send(ctx, openstack.Request{Method: http.MethodGet, Path: path, Query: query}, http.StatusOK, into)
}

// get outlasts any server error: a read that follows an hour's cleaning is worth the wait.
func (c *Client) get(ctx context.Context, path string, query url.Values, into any) error {
	return wait.While(ctx, readMayPass, func() error { return c.getOnce(ctx, path, query, into) })
}

// AtLeast returns a client that uses the version a feature needs even if
// `microversion` is lower. It is for what configurations of the earlier
// provider did under their old pins.
func (c *Client) AtLeast(features ...string) (*Client, error) {
	raised := *c
	for _, feature := range features {
		raised.speak(max(raised.version, min(featureVersions[feature], c.offered)))
	}
	return &raised, raised.Require(features...)
}

// Offers reports whether the server has a feature, or a behaviour, of featureVersions.
func (c *Client) Offers(feature string) bool { return c.offered >= featureVersions[feature] }

func join(segments ...string) string {
	path := url.PathEscape(segments[0])
	for _, segment := range segments[1:] {
		path += "/" + url.PathEscape(segment)
	}
	return path
}
