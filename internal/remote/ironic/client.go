// Package ironic is the client of the bare-metal API.
package ironic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"golang.org/x/sync/semaphore"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Client talks to one Ironic, at one microversion. It is safe for concurrent use.
type Client struct {
	service *gophercloud.ServiceClient
	// keystone is nil unless requests need a token.
	keystone *openstack.Session
	// version is what requests use, and offered the newest that the server has.
	version, offered Version
	shared           *shared
}

// shared is what keeps the requests of a fleet few.
type shared struct {
	readers, waiters *batcher
	nodes, ports     *refreshCache
	verbs            *queue
	writes           *semaphore.Weighted
	// awaited counts refusals by uniqueValue.
	awaited sync.Map
}

func newClient(service *gophercloud.ServiceClient, keystone *openstack.Session) *Client {
	c := &Client{service: service, keystone: keystone}
	costs := new(sync.Map)
	c.shared = &shared{
		readers: &batcher{client: c, costs: costs}, waiters: &batcher{client: c, costs: costs, spaced: true},
		nodes: newRefreshCache(nodes), ports: newRefreshCache(Ports), verbs: newQueue(), writes: semaphore.NewWeighted(mostWrites),
	}
	return c
}

type request struct {
	method string
	path   string
	query  url.Values
	body   any
	status int
	into   any
}

// A token that another request has fetched may itself be about to expire.
const mostRenewals = 2

// send makes one attempt, and repeats it only with a new token: a request that got 401 had no effect.
func (c *Client) send(ctx context.Context, req request) error {
	if c.keystone == nil {
		return c.sendWith(ctx, req, nil)
	}
	for renewals := 0; ; renewals++ {
		token := c.keystone.Token()
		err := c.sendWith(ctx, req, map[string]string{"X-Auth-Token": token})
		if api, ok := errors.AsType[*APIError](err); !ok || api.Status != http.StatusUnauthorized || renewals == mostRenewals {
			return err
		}
		if failure := c.keystone.Renew(ctx, token); openstack.IsTemporary(failure) {
			return noAnswerError{fmt.Errorf("it wants a new token, and there is %w", failure)}
		} else if failure != nil {
			return fmt.Errorf("%w, after %w", failure, err)
		}
	}
}

// sendWith never logs bodies or headers, which hold secrets.
func (c *Client) sendWith(ctx context.Context, req request, headers map[string]string) error {
	address := c.service.Endpoint + req.path
	if len(req.query) > 0 {
		address += "?" + req.query.Encode()
	}
	started := time.Now()
	resp, err := c.service.Request(ctx, req.method, address, &gophercloud.RequestOpts{
		JSONBody: req.body, KeepResponseBody: req.into != nil, OkCodes: []int{req.status}, MoreHeaders: headers,
	})
	if err == nil && req.into != nil {
		err = readAnswer(resp.Body, req.into)
		_ = resp.Body.Close()
	}
	fields := map[string]any{"method": req.method, "path": req.path, "duration": time.Since(started).String()}
	if resp != nil {
		fields["status"] = resp.StatusCode
	}
	logs.Debug(ctx, "Ironic request", fields)

	if unexpected, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		if location := unexpected.ResponseHeader.Get("Location"); location != "" {
			unexpected.Body = []byte("a redirect to " + location)
		}
		return parseError(unexpected.Actual, unexpected.Body)
	}
	if err != nil {
		return noAnswerError{err}
	}
	return nil
}

// get outlasts any server error: a read that follows an hour's cleaning is worth the wait.
func (c *Client) get(ctx context.Context, path string, query url.Values, into any) error {
	return wait.Until(ctx, func() error {
		err := c.getOnce(ctx, path, query, into)
		if isTransient(err) || isServerError(err) {
			return wait.Again(err)
		}
		return err
	})
}

// AtLeast returns a client that uses the version a feature needs even if
// `microversion` is lower. It is for what configurations of the earlier
// provider did under their old pins.
func (c *Client) AtLeast(features ...string) (*Client, error) {
	raised, service := *c, *c.service
	for _, feature := range features {
		raised.version = max(raised.version, min(featureVersions[feature], c.offered))
	}
	service.Microversion, raised.service = raised.version.String(), &service
	return &raised, raised.Require(features...)
}

func join(segments ...string) string {
	path := url.PathEscape(segments[0])
	for _, segment := range segments[1:] {
		path += "/" + url.PathEscape(segment)
	}
	return path
}
