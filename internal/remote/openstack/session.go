package openstack

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"golang.org/x/sync/semaphore"
)

const tokenHeader, subjectHeader = "X-Auth-Token", "X-Subject-Token" //nolint:gosec // names, not secrets

// Session holds the token of one user. It is safe for concurrent use.
type Session struct {
	// URL is Keystone's. It is empty for a token that came with an endpoint instead.
	URL string

	cloud    Cloud
	auth     tokens.AuthOptions
	identity API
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
	if s.identity, err = NewAPI("Keystone", "", cloud.TLS, userAgent); err != nil {
		return nil, err
	}
	if cloud.Method == Token && cloud.settings["auth_url"] == "" {
		s.current.Store(&grant{token: s.auth.TokenID})
		return s, nil
	}
	if s.URL, err = cloud.identityURL(); err != nil {
		return nil, err
	}
	s.identity.URL = s.URL
	return s, nil
}

// API returns the way to a service that takes the session's tokens, and has its TLS settings.
func (s *Session) API(name, address string) API {
	api := s.identity
	api.Name, api.URL, api.Session = name, address, s
	return api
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
	if s.URL == "" {
		return s.expired("there is no auth_url to ask")
	}

	answer, err := s.logIn(ctx)
	if err != nil {
		return s.explain(err)
	}
	if answer.Status/100 != 2 {
		failure := s.explainAnswer(answer)
		if failure.refused {
			s.refusal = failure
		}
		return failure
	}
	var body struct{ Token tokens.ServiceCatalog }
	token := answer.Header.Get(subjectHeader)
	if err := Decode(answer.Body, &body); err != nil || token == "" {
		return s.explain(err)
	}
	s.current.Store(&grant{token, body.Token.Entries})
	return nil
}

func (s *Session) logIn(ctx context.Context) (Answer, error) {
	if s.cloud.Method == Token && s.auth.Scope == (tokens.Scope{}) {
		// A token traded for another would lose its scope, so it is only asked for its catalog.
		identity := s.identity.With(tokenHeader, s.auth.TokenID).With(subjectHeader, s.auth.TokenID)
		return identity.Do(ctx, Request{Method: http.MethodGet, Path: "auth/tokens"})
	}
	scope, err := s.auth.ToTokenV3ScopeMap()
	if err != nil {
		return Answer{}, err
	}
	body, err := s.auth.ToTokenV3CreateMap(scope)
	if err != nil {
		return Answer{}, err
	}
	return s.identity.Do(ctx, Request{Method: http.MethodPost, Path: "auth/tokens", Body: body})
}
