package identity

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/oauth2"
)

// A SignIn is the console's side of the authorisation-code flow, with PKCE.
type SignIn struct {
	config   oauth2.Config
	provider *Provider
	// resource names Scrim to a provider that takes the audience from the request (RFC 8707). Others refuse it.
	resource []oauth2.AuthCodeOption
}

// A Grant is what a sign-in yields. Its token is still to be verified.
type Grant struct {
	Token   string `json:"token"`
	Refresh string `json:"refresh,omitzero"`
}

// SignIn returns the flow that sends people back to redirect.
func (v *Verifier) SignIn(ctx context.Context, redirect string) (*SignIn, error) {
	if v.provider == nil {
		return nil, errors.New("no identity provider is configured; sign in with a token")
	}
	endpoint, err := v.provider.Endpoint(ctx)
	if err != nil {
		return nil, err
	}
	client := v.cfg.Console
	if client.Secret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	config := oauth2.Config{ClientID: client.ID, ClientSecret: client.Secret, Scopes: client.Scopes, Endpoint: endpoint, RedirectURL: redirect}
	flow := &SignIn{config: config, provider: v.provider}
	if v.isResource(v.cfg.Audience) {
		flow.resource = []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("resource", v.cfg.Audience)}
	}
	return flow, nil
}

// URL returns the provider's page at which a person signs in.
func (s *SignIn) URL(state, verifier string) string {
	return s.config.AuthCodeURL(state, append(s.resource, oauth2.S256ChallengeOption(verifier))...)
}

// Exchange redeems the code with which the provider sent a person back.
func (s *SignIn) Exchange(ctx context.Context, code, verifier string) (Grant, error) {
	return granted(s.config.Exchange(s.trusting(ctx), code, append(s.resource, oauth2.VerifierOption(verifier))...))
}

// Renew replaces a grant whose token has expired.
func (s *SignIn) Renew(ctx context.Context, old Grant) (Grant, error) {
	return granted(s.config.TokenSource(s.trusting(ctx), &oauth2.Token{RefreshToken: old.Refresh}).Token())
}

func (s *SignIn) trusting(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, s.provider.Client())
}

// granted drops the library's error, which quotes the provider's answer.
func granted(token *oauth2.Token, err error) (Grant, error) {
	if err == nil {
		return Grant{token.AccessToken, token.RefreshToken}, nil
	}
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok && answer.Response.StatusCode < 500 {
		return Grant{}, invalid(fmt.Sprintf("the provider answered %d when asked for it; check auth.console", answer.Response.StatusCode))
	}
	return Grant{}, ErrProviderDown
}
