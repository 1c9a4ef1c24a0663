package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
)

// tokens keeps one access token. Unlike oauth2's own cache, it fetches under the
// caller's deadline and can drop a token that the source has refused.
type tokens struct {
	grant    clientcredentials.Config
	client   *http.Client
	current  atomic.Pointer[oauth2.Token]
	fetching driver.Slots
}

func newTokens(c spec.OAuth, transport http.RoundTripper) *tokens {
	t := &tokens{
		grant: clientcredentials.Config{ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenURL: c.TokenURL, Scopes: c.Scopes},
		client: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		fetching: make(driver.Slots, 1),
	}
	if c.Audience != "" {
		t.grant.EndpointParams = url.Values{"audience": {c.Audience}}
	}
	return t
}

func (t *tokens) get(ctx context.Context) (*oauth2.Token, error) {
	if token := t.current.Load(); token.Valid() {
		return token, nil
	}
	if !t.fetching.Take(ctx) {
		return nil, ctx.Err()
	}
	defer t.fetching.Release()
	if token := t.current.Load(); token.Valid() {
		return token, nil
	}
	token, err := t.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, driver.Downf("the token endpoint answered HTTP %d; check oauth.client-id, client-secret and scopes", refusal.Response.StatusCode)
	} else if err != nil {
		return nil, driver.Downf("no token from oauth.token-url: %w", driver.Explain(err))
	}
	t.current.Store(token)
	return token, nil
}

func (t *tokens) forget(token *oauth2.Token) { t.current.CompareAndSwap(token, nil) }
