package testbed

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/crypto"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// OIDCClient is the public client that an OIDC provider knows. It must use
// PKCE, and may be sent back to any port of 127.0.0.1.
const OIDCClient = "scrim-mcp"

// OIDCAudience is the audience of an OIDC provider's access tokens.
const OIDCAudience = "urn:scrim:mcp"

// OIDC is a real OpenID provider (zitadel/oidc) on loopback. Its login page
// signs in, with no form, whoever SignInAs last named.
type OIDC struct {
	Issuer string
	// Down makes it answer 503 to everything.
	Down atomic.Bool
	// Requests counts all that it was asked.
	Requests atomic.Int64

	t     testing.TB
	store *oidcStore
}

// StartOIDC starts a provider that sends people back to the given paths, such
// as "/callback". It stops with the test.
func StartOIDC(t testing.TB, redirectPaths ...string) *OIDC {
	t.Helper()
	mux := http.NewServeMux()
	p := &OIDC{t: t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.Requests.Add(1); p.Down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	p.Issuer = "http://" + server.Listener.Addr().String()

	var redirects []string
	for _, path := range redirectPaths {
		redirects = append(redirects, "http://127.0.0.1"+path)
	}
	p.store = &oidcStore{people: map[string]map[string]any{}}
	p.store.Storage = storage.NewStorageWithClients(anyUser{}, map[string]*storage.Client{
		OIDCClient: storage.NativeClient(OIDCClient, redirects...),
	})
	p.RotateKey()

	config := &op.Config{CodeMethodS256: true, GrantTypeRefreshToken: true}
	_, _ = rand.Read(config.CryptoKey[:])
	provider, err := op.NewProvider(config, p.store, op.StaticIssuer(p.Issuer), op.WithAllowInsecure())
	if err != nil {
		t.Fatal(err)
	}
	mux.Handle("/", provider)
	mux.HandleFunc("/login/", op.NewIssuerInterceptor(provider.IssuerFromRequest).HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := r.FormValue("authRequestID")
		if err := p.store.CheckUsernamePassword(p.store.signingIn(), "", request); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		http.Redirect(w, r, op.AuthCallbackURL(provider)(r.Context(), request), http.StatusFound)
	}))
	server.Start()
	t.Cleanup(server.Close)
	return p
}

// SignInAs says who logs in next, and what their access tokens also claim.
func (p *OIDC) SignInAs(subject string, claims map[string]any) {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	p.store.next, p.store.people[subject] = subject, claims
}

// Browse follows an authorisation URL as a browser would, and returns the URL
// to which the provider sends it back.
func (p *OIDC) Browse(authorisationURL string) (*url.URL, error) {
	browser := http.Client{CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(r.URL.String(), p.Issuer+"/") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := browser.Get(authorisationURL)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return response.Location()
}

// Token signs an access token for subject without a login. claims replace the
// usual ones, and a nil value removes one.
func (p *OIDC) Token(subject string, claims map[string]any) string {
	p.t.Helper()
	all := map[string]any{
		"iss": p.Issuer, "sub": subject, "aud": OIDCAudience, "scope": "mcp", "exp": time.Now().Add(time.Hour).Unix(),
	}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	signer, err := op.SignerFromKey(p.store.key.Load())
	if err != nil {
		p.t.Fatal(err)
	}
	token, err := crypto.Sign(all, signer)
	if err != nil {
		p.t.Fatal(err)
	}
	return token
}

// RotateKey signs with a new key from now on, and withdraws the old one.
func (p *OIDC) RotateKey() {
	p.t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		p.t.Fatal(err)
	}
	p.store.key.Store(&oidcKey{id: rand.Text(), key: key})
}

// oidcStore makes the library's example storage issue JWTs, as Keycloak does.
type oidcStore struct {
	*storage.Storage
	key atomic.Pointer[oidcKey]

	mu     sync.Mutex
	next   string
	people map[string]map[string]any
}

func (s *oidcStore) signingIn() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.next
}

func (s *oidcStore) GetClientByClientID(ctx context.Context, id string) (op.Client, error) {
	client, err := s.Storage.GetClientByClientID(ctx, id)
	return jwtClient{client}, err
}

func (s *oidcStore) AuthRequestByCode(ctx context.Context, code string) (op.AuthRequest, error) {
	request, err := s.Storage.AuthRequestByCode(ctx, code)
	return audienceMapped{request}, err
}

func (s *oidcStore) GetPrivateClaimsFromRequest(_ context.Context, request op.TokenRequest, _ []string) (map[string]any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	claims := map[string]any{"scope": strings.Join(request.GetScopes(), " ")}
	maps.Copy(claims, s.people[request.GetSubject()])
	return claims, nil
}

func (s *oidcStore) SigningKey(context.Context) (op.SigningKey, error) { return s.key.Load(), nil }

func (s *oidcStore) KeySet(context.Context) ([]op.Key, error) {
	private := s.key.Load()
	return []op.Key{&oidcKey{id: private.id, key: private.key.(*rsa.PrivateKey).Public()}}, nil
}

type jwtClient struct{ op.Client }

func (jwtClient) AccessTokenType() op.AccessTokenType { return op.AccessTokenTypeJWT }
func (jwtClient) IsScopeAllowed(scope string) bool    { return scope == "mcp" }

type audienceMapped struct{ op.AuthRequest }

func (audienceMapped) GetAudience() []string { return []string{OIDCAudience, OIDCClient} }

// An oidcKey is either half of a key pair.
type oidcKey struct {
	id  string
	key any
}

func (k *oidcKey) ID() string                                { return k.id }
func (k *oidcKey) Key() any                                  { return k.key }
func (*oidcKey) Use() string                                 { return "sig" }
func (*oidcKey) Algorithm() jose.SignatureAlgorithm          { return jose.RS256 }
func (*oidcKey) SignatureAlgorithm() jose.SignatureAlgorithm { return jose.RS256 }

// anyUser knows everyone, with an empty password.
type anyUser struct{}

func (anyUser) GetUserByID(id string) *storage.User       { return &storage.User{ID: id, Username: id} }
func (anyUser) GetUserByUsername(id string) *storage.User { return &storage.User{ID: id, Username: id} }
func (anyUser) ExampleClientID() string                   { return "service" }
