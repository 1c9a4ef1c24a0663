package identity

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-jose/go-jose/v4"
	lru "github.com/hashicorp/golang-lru/v2"

	"scrim/broker/keyring"
	"scrim/pipeline/model/policy"
)

const (
	maxTokenBytes = 32 << 10
	// remembered is how many verified tokens are kept. The least used go first.
	remembered = 10_000
	// clockSkew is how far an issuer's clock may be ahead. Expiry has no such grace.
	clockSkew = time.Minute
)

// The kinds of error that Verify wraps. None quotes the token.
var (
	ErrInvalid      = errors.New("the token is not valid")
	ErrScope        = errors.New("the token lacks the scope")
	ErrProviderDown = errors.New("the identity provider cannot be used; if that lasts, scrim check says why")
)

func invalid(why string) error { return fmt.Errorf("%w: %s", ErrInvalid, why) }

// An Identity is what a verified token says. Its lists and map are shared, and must not be changed.
type Identity struct {
	policy.Caller
	Expires time.Time
	// Reveals says that the token has RevealScope, which makes it a person's and never an agent's.
	Reveals bool

	keyID string
}

// A Verifier judges the tokens of the configured issuer. It is safe for concurrent use.
type Verifier struct {
	cfg       Config
	keys      *keyring.Ring
	provider  *Provider // nil for the built-in issuer
	claims    []string
	resources []string
	verified  *lru.Cache[[sha256.Size]byte, Identity]
}

// NewVerifier does not reach the provider. claims names the claims that callers
// carry for row rules. resources are the URLs of Scrim's endpoint, each of which
// serves as a token's audience (RFC 8707), so none may come from a request.
func NewVerifier(cfg Config, keys *keyring.Ring, claims []string, resources ...string) (*Verifier, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	verified, err := lru.New[[sha256.Size]byte, Identity](remembered)
	if err != nil {
		return nil, err
	}
	v := &Verifier{cfg: cfg.withDefaults(), keys: keys, claims: claims, resources: resources, verified: verified}
	if cfg.Issuer != "" {
		if v.provider, err = newProvider(cfg); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// Issuer is the provider's URL, and empty for the built-in issuer. Clients compare it
// letter for letter, so it is spelt as the provider does, if that answers soon.
func (v *Verifier) Issuer(ctx context.Context) string {
	if v.provider == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, _ = v.provider.Endpoint(ctx) // only to learn the spelling
	return v.issuerName()
}

func (v *Verifier) issuerName() string {
	if v.provider == nil {
		return builtinIssuer
	}
	return cmp.Or(v.provider.known.Load().issuer, v.cfg.Issuer)
}

// Scope is the scope that a token must carry.
func (v *Verifier) Scope() string { return v.cfg.Scope }

// Provider is the OpenID provider, and nil for the built-in issuer.
func (v *Verifier) Provider() *Provider { return v.provider }

// Verify checks a token's signature, issuer, audience, lifetime and scope. With
// ErrScope, the identity has its principal and nothing else.
func (v *Verifier) Verify(ctx context.Context, token string) (Identity, error) {
	if len(token) > maxTokenBytes {
		return Identity{}, invalid("it is too long")
	}
	digest := sha256.Sum256([]byte(token))
	if known, ok := v.verified.Get(digest); ok {
		if time.Now().Before(known.Expires) && v.trusts(known.keyID) {
			return known, nil
		}
		v.verified.Remove(digest)
	}

	payload, keyID, err := v.open(ctx, token)
	if err != nil {
		return Identity{}, err
	}
	identity, err := v.judge(payload, time.Now())
	if err == nil {
		identity.keyID = keyID
		v.verified.Add(digest, identity)
	}
	return identity, err
}

// trusts reports whether a key has not been withdrawn.
func (v *Verifier) trusts(keyID string) bool {
	if v.provider != nil {
		return v.provider.stillLists(keyID)
	}
	_, ok := tokenSecret(v.keys, keyID)
	return ok
}

// open returns a token's payload, and the id of the issuer's key that signed it.
func (v *Verifier) open(ctx context.Context, token string) (payload claims, keyID string, err error) {
	algorithms := []jose.SignatureAlgorithm{builtinAlgorithm}
	if v.provider != nil {
		algorithms = providerAlgorithms
	}
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return nil, "", invalid("it is not a JWT signed in the way that the configured issuer signs")
	}

	var candidates []jose.JSONWebKey
	named := signed.Signatures[0].Header.KeyID
	if v.provider != nil {
		if candidates, err = v.provider.keysFor(ctx, named); err != nil {
			return nil, "", err
		}
	} else if secret, ok := tokenSecret(v.keys, named); ok {
		candidates = []jose.JSONWebKey{{KeyID: named, Key: secret}}
	}
	for _, key := range candidates {
		if text, err := signed.Verify(key); err == nil {
			payload, err := parseClaims(text)
			return payload, key.KeyID, err
		}
	}
	return nil, "", invalid("it is not signed by a key of the configured issuer")
}

// judge decides on the claims of a token whose signature holds.
func (v *Verifier) judge(c claims, now time.Time) (Identity, error) {
	expires, hasExpiry := c.time("exp")
	starts, _ := c.time("nbf")
	issuer, _ := c.one("iss")
	switch {
	case issuer != v.issuerName():
		return Identity{}, invalid("its issuer is not auth.issuer")
	case !v.addressed(c):
		return Identity{}, invalid("its audience is not " + v.cfg.Audience + " or public-url; for tokens that have none, set auth.client-ids")
	case !hasExpiry:
		return Identity{}, invalid("it has no expiry")
	case !now.Before(expires):
		return Identity{}, invalid("it has expired; get a new one")
	case starts.After(now.Add(clockSkew)):
		return Identity{}, invalid("its lifetime has not begun; check the clocks")
	}

	caller, err := v.caller(c)
	if err != nil {
		return Identity{}, err
	}
	reveals := slices.Contains(c.scopes("scope"), RevealScope) || slices.Contains(c.scopes("scp"), RevealScope)
	if !reveals && !v.scoped(c, caller.Roles) {
		return Identity{Caller: policy.Caller{Principal: caller.Principal}}, fmt.Errorf("%w %s", ErrScope, v.cfg.Scope)
	}
	return Identity{Caller: caller, Expires: expires, Reveals: reveals}, nil
}

func (v *Verifier) caller(c claims) (policy.Caller, error) {
	names := v.cfg.Claims
	caller := policy.Caller{Roles: c.names(names.Roles)}
	for _, single := range []struct {
		name string
		into *string
	}{{names.Principal, &caller.Principal}, {names.Purpose, &caller.Purpose}, {names.Case, &caller.Case}} {
		var ok bool
		if *single.into, ok = c.one(single.name); !ok {
			return policy.Caller{}, invalid("its claim " + strconv.Quote(single.name) + " must hold one value")
		}
	}
	if caller.Principal == "" {
		return policy.Caller{}, invalid("it has no claim " + strconv.Quote(names.Principal) + " to name the caller")
	}
	for _, name := range v.claims {
		if values := c.texts(name); len(values) > 0 {
			if caller.Claims == nil {
				caller.Claims = map[string][]string{}
			}
			caller.Claims[name] = values
		}
	}
	return caller, nil
}
