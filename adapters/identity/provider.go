package identity

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	providerTimeout = 10 * time.Second
	// keySetAge is how long it takes to notice that the provider has withdrawn a key.
	keySetAge = 5 * time.Minute
	// Tokens that name unknown keys cannot make Scrim ask the provider faster than this.
	askEvery = 2 * time.Second
	askBurst = 5
)

// providerAlgorithms has no shared-secret algorithm, so a public key can never be used as one.
var providerAlgorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// A Provider is an OpenID or OAuth provider. It is first reached when it is needed, and
// while it is down its last known keys stay in use. Unlike the key sets of OpenID
// libraries, it neither asks again for every forged token nor keeps a withdrawn key for ever.
type Provider struct {
	issuer  string
	client  *http.Client
	asking  singleflight.Group
	allowed *rate.Limiter
	known   atomic.Pointer[knowledge]
	// renewing says that a goroutine is replacing old knowledge.
	renewing atomic.Bool
}

// knowledge is what the provider said when it last answered.
type knowledge struct {
	issuer   string // as the provider spells it
	endpoint oauth2.Endpoint
	keys     []jose.JSONWebKey
	asked    time.Time
	err      error // of the latest attempt
}

func newProvider(cfg Config) (*Provider, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if cfg.CAFile != "" {
		pem, err := os.ReadFile(cfg.CAFile)
		if err != nil {
			return nil, fmt.Errorf("auth.ca-file: %w", err)
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(pem) {
			return nil, errors.New("auth.ca-file holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	p := &Provider{
		issuer:  cfg.Issuer,
		client:  &http.Client{Transport: protectedOnly{transport}, Timeout: providerTimeout},
		allowed: rate.NewLimiter(rate.Every(askEvery), askBurst),
	}
	p.known.Store(new(knowledge))
	return p, nil
}

// Check reads the provider's metadata and keys, if one is configured, and says what keeps them from being used.
func (c Config) Check(ctx context.Context) error {
	if c.Issuer == "" {
		return nil
	}
	p, err := newProvider(c)
	if err != nil {
		return err
	}
	known, err := p.discover(ctx)
	if err == nil && len(known.keys) == 0 {
		err = errors.New("its jwks_uri lists no public signing key")
	}
	return err
}

// protectedOnly refuses redirects and discovered URLs that someone on the network could alter, as the configuration does for
// the issuer's URL.
type protectedOnly struct{ next http.RoundTripper }

func (t protectedOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if !protected(r.URL) {
		return nil, errors.New("the provider's URLs must use https")
	}
	return t.next.RoundTrip(r)
}

// Client is the HTTP client that trusts the provider's certificate.
func (p *Provider) Client() *http.Client { return p.client }

// Endpoint returns where people sign in and codes are exchanged, or why the
// provider cannot be used.
func (p *Provider) Endpoint(ctx context.Context) (oauth2.Endpoint, error) {
	known := p.known.Load()
	if known.keys == nil {
		if known = p.ask(ctx); known.keys == nil {
			return oauth2.Endpoint{}, known.err
		}
	}
	return known.endpoint, nil
}

// keysFor returns the keys that may have signed a token which names keyID.
func (p *Provider) keysFor(ctx context.Context, keyID string) ([]jose.JSONWebKey, error) {
	if keys := p.current().matching(keyID); keys != nil {
		return keys, nil
	}
	known := p.ask(ctx)
	if keys := known.matching(keyID); keys != nil {
		return keys, nil
	}
	return nil, known.err
}

func (p *Provider) stillLists(keyID string) bool {
	return slices.ContainsFunc(p.current().keys, func(key jose.JSONWebKey) bool { return key.KeyID == keyID })
}

func (k *knowledge) matching(keyID string) (keys []jose.JSONWebKey) {
	for _, key := range k.keys {
		if keyID == "" || key.KeyID == keyID {
			keys = append(keys, key)
		}
	}
	return keys
}

// current returns what is known, and has it renewed in the background if it is old.
func (p *Provider) current() *knowledge {
	known := p.known.Load()
	if known.keys != nil && time.Since(known.asked) > keySetAge && p.renewing.CompareAndSwap(false, true) {
		go func() {
			defer p.renewing.Store(false)
			p.ask(context.Background())
		}()
	}
	return known
}

// ask waits for the provider's answer, which everyone who waits shares.
func (p *Provider) ask(ctx context.Context) *knowledge {
	select {
	case <-p.asking.DoChan("", p.renew):
		return p.known.Load()
	case <-ctx.Done():
		return &knowledge{err: fmt.Errorf("%w: %w", ErrProviderDown, ctx.Err())}
	}
}

func (p *Provider) renew() (any, error) {
	if !p.allowed.Allow() {
		return nil, nil
	}
	next, err := p.discover(context.Background())
	if err != nil {
		next = *p.known.Load()
		next.err = fmt.Errorf("%w: %w", ErrProviderDown, err)
	}
	next.asked = time.Now()
	p.known.Store(&next)
	return nil, nil
}
