package openstack

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"golang.org/x/sync/semaphore"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

// Session holds the token of one user. It is safe for concurrent use.
type Session struct {
	// URL is Keystone's. It is empty for a token that came with an endpoint instead.
	URL string

	cloud    Cloud
	auth     tokens.AuthOptions
	client   *gophercloud.ProviderClient
	identity *gophercloud.ServiceClient
	current  atomic.Pointer[grant]

	turn *semaphore.Weighted
	// refusal is kept, because a wrong password sent once for each resource locks the account.
	refusal error
}

// grant is one answer of Keystone.
type grant struct {
	token   string
	catalog []tokens.CatalogEntry
}

// NewSession checks the settings, and sends nothing.
func NewSession(cloud Cloud, userAgent string) (_ *Session, err error) {
	s := &Session{cloud: cloud, turn: semaphore.NewWeighted(1)}
	s.current.Store(&grant{})
	if s.auth, err = cloud.credentials(); err != nil {
		return nil, err
	}
	if s.client, err = NewHTTP(cloud.TLS, userAgent); err != nil {
		return nil, err
	}
	if cloud.Method == Token && cloud.settings["auth_url"] == "" {
		s.current.Store(&grant{token: s.auth.TokenID})
		return s, nil
	}
	if s.URL, err = cloud.identityURL(); err != nil {
		return nil, err
	}
	s.identity = &gophercloud.ServiceClient{ProviderClient: s.client, Endpoint: s.URL + "/"}
	return s, nil
}

// Token returns the present token, which is empty before the first Renew.
func (s *Session) Token() string { return s.current.Load().token }

// Renew replaces a token that a service has refused, or gets the first in place of "".
// Callers with the same stale token share one request. It makes one attempt, and fails with an *Error.
func (s *Session) Renew(ctx context.Context, stale string) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return s.explain(err)
	}
	defer s.turn.Release(1)
	if s.refusal != nil || s.Token() != stale {
		return s.refusal
	}
	if s.identity == nil {
		return s.expired("there is no auth_url to ask")
	}

	started := time.Now()
	granted, err := s.login(ctx)
	logs.Debug(ctx, "Keystone request", logs.Fields{"url": s.URL, "granted": err == nil, "duration": time.Since(started).String()})
	if err != nil {
		failure := s.explain(err)
		if failure.refused {
			s.refusal = failure
		}
		return failure
	}
	s.current.Store(granted)
	return nil
}

var errNoToken = errors.New("its answer holds no token")

func (s *Session) login(ctx context.Context) (*grant, error) {
	var result interface {
		ExtractTokenID() (string, error)
		ExtractServiceCatalog() (*tokens.ServiceCatalog, error)
	}
	if s.cloud.Method == Token && s.auth.Scope == (tokens.Scope{}) {
		// A token traded for another would lose its scope, so it is only asked for its catalog.
		identity := *s.identity
		identity.MoreHeaders = map[string]string{"X-Auth-Token": s.auth.TokenID}
		result = tokens.Get(ctx, &identity, s.auth.TokenID)
	} else {
		result = tokens.Create(ctx, s.identity, &s.auth)
	}
	catalog, err := result.ExtractServiceCatalog()
	if err != nil {
		return nil, err
	}
	token, _ := result.ExtractTokenID()
	if token == "" {
		return nil, errNoToken
	}
	return &grant{token, catalog.Entries}, nil
}
