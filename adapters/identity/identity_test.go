package identity_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"sort"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/go-cmp/cmp"

	"scrim/adapters/identity"
	"scrim/broker/keyring"
	"scrim/pipeline/model/policy"
	"scrim/test/testbed"
	"scrim/test/testbed/must"
)

type claims = map[string]any

func newRing(t *testing.T) *keyring.Ring {
	return must.Get(keyring.OpenOrCreate(filepath.Join(t.TempDir(), "keyring"), func() (bool, error) { return false, nil }))
}

func expect(t *testing.T, v *identity.Verifier, what, token string, want error) identity.Identity {
	t.Helper()
	got, err := v.Verify(t.Context(), token)
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
	return got
}

func encode(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

func TestAProvidersClaimsAreChecked(t *testing.T) {
	provider := testbed.StartOIDC(t)
	v := must.Get(identity.NewVerifier(identity.Config{Issuer: provider.Issuer}, newRing(t), nil))
	now := time.Now().Unix()
	for want, cases := range map[error][]claims{
		nil: {
			{}, {"scope": "openid mcp profile"}, {"scope": nil, "scp": "mcp"}, {"scope": nil, "scp": []string{"openid", "mcp"}},
			{"aud": []string{"account", testbed.OIDCAudience}}, {"nbf": now + 20}, {"exp": float64(now) + 3600.5}, {"case_id": []string{"CASE-1"}},
		},
		identity.ErrScope: {{"scope": "mcpx"}, {"scope": "MCP"}, {"scope": nil}, {"scope": nil, "scp": []string{"mcpx"}}},
		identity.ErrInvalid: {
			{"aud": nil}, {"aud": "urn:other"}, {"aud": []string{}}, {"aud": "x " + testbed.OIDCAudience}, {"aud": nil, "scope": nil},
			{"iss": nil}, {"iss": provider.Issuer + "/"}, {"exp": nil}, {"exp": now - 1}, {"exp": "never"}, {"nbf": now + 3600},
			{"sub": nil}, {"sub": ""}, {"case_id": []string{"CASE-1", "CASE-2"}}, {"case_id": claims{"id": 1}}, {"purpose": []string{"a", "b"}},
		},
	} {
		for _, c := range cases {
			token := provider.Token("alice", c)
			expect(t, v, fmt.Sprint(c), token, want)
			expect(t, v, fmt.Sprint(c, " again"), token, want)
		}
	}
}

func TestOnlyTheIssuersSignatureCounts(t *testing.T) {
	provider, foreign, keys := testbed.StartOIDC(t), testbed.StartOIDC(t), newRing(t)
	builtin := must.Get(identity.Issue(identity.Config{}, keys, policy.Caller{Principal: "alice"}, time.Hour))
	for name, c := range map[string]struct {
		cfg           identity.Config
		good, another string
	}{
		"provider": {identity.Config{Issuer: provider.Issuer}, provider.Token("alice", nil), builtin},
		"built-in": {identity.Config{}, builtin, provider.Token("alice", nil)},
	} {
		v := must.Get(identity.NewVerifier(c.cfg, keys, nil))
		expect(t, v, name, c.good, nil)
		parts := strings.Split(c.good, ".")
		payload := must.Get(base64.RawURLEncoding.DecodeString(parts[1]))
		guessed := must.Get(jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}, nil))
		for what, token := range map[string]string{
			"empty":                "",
			"too long":             strings.Repeat("a", 1<<20),
			"unsigned":             encode(`{"alg":"none"}`) + "." + parts[1] + ".",
			"without a signature":  parts[0] + "." + parts[1] + ".",
			"edited":               parts[0] + "." + encode(strings.ReplaceAll(string(payload), "alice", "admin")) + "." + parts[2],
			"with another secret":  must.Get(must.Get(guessed.Sign(payload)).CompactSerialize()),
			"the other kind's":     c.another,
			"a foreign provider's": foreign.Token("alice", claims{"iss": provider.Issuer}),
			"another keyring's":    must.Get(identity.Issue(identity.Config{}, newRing(t), policy.Caller{Principal: "alice"}, time.Hour)),
		} {
			expect(t, v, name+": "+what, token, identity.ErrInvalid)
		}
	}
}

func TestAGenuineTokenPassesUpToTheSizeLimit(t *testing.T) {
	const limit = 32 << 10
	provider := testbed.StartOIDC(t)
	v := must.Get(identity.NewVerifier(identity.Config{Issuer: provider.Issuer}, newRing(t), nil))
	padded := func(n int) string { return provider.Token("alice", claims{"padding": strings.Repeat("x", n)}) }
	over := sort.Search(limit, func(n int) bool { return len(padded(n)) > limit })
	expect(t, v, "the longest that fits", padded(over-1), nil)
	expect(t, v, "the shortest that does not", padded(over), identity.ErrInvalid)
}

func TestClaimsBecomeACaller(t *testing.T) {
	provider := testbed.StartOIDC(t)
	token := provider.Token("f81d4fae", claims{
		"preferred_username": "alice", "why": "investigation", "ticket": claims{"id": 9007199254740993},
		"realm_access":               claims{"roles": []string{"a", "b"}},
		"resource_access":            claims{"scrim.mcp": claims{"roles": []string{"c"}}},
		"https://acme.example/roles": "d",
		"urn:zitadel:roles":          claims{"f": claims{}, "e": claims{}},
		"region":                     []any{"EU", 7, true, nil, claims{}}, "unasked": "x",
	})
	for path, roles := range map[string][]string{
		"realm_access.roles": {"a", "b"}, "resource_access.scrim.mcp.roles": {"c"}, "https://acme.example/roles": {"d"},
		"urn:zitadel:roles": {"e", "f"}, "why.not": nil,
	} {
		names := identity.ClaimNames{Principal: "preferred_username", Roles: path, Purpose: "why", Case: "ticket.id"}
		v := must.Get(identity.NewVerifier(identity.Config{Issuer: provider.Issuer, Claims: names}, newRing(t), []string{"region", "sub", "absent"}))
		want := policy.Caller{
			Principal: "alice", Roles: roles, Purpose: "investigation", Case: "9007199254740993",
			Claims: map[string][]string{"region": {"EU", "7", "true"}, "sub": {"f81d4fae"}},
		}
		if diff := cmp.Diff(want, expect(t, v, path, token, nil).Caller); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func TestAProviderMayBeDownAndMayRotateItsKey(t *testing.T) {
	provider := testbed.StartOIDC(t)
	provider.Down.Store(true)
	v := must.Get(identity.NewVerifier(identity.Config{Issuer: provider.Issuer}, newRing(t), nil))
	old := provider.Token("alice", nil)
	expect(t, v, "never reached", old, identity.ErrProviderDown)

	provider.Down.Store(false)
	if endpoint, err := v.Provider().Endpoint(t.Context()); err != nil || !strings.HasPrefix(endpoint.AuthURL, provider.Issuer) {
		t.Errorf("endpoint: %v, %v", endpoint, err)
	}
	expect(t, v, "up", old, nil)
	provider.Down.Store(true)
	expect(t, v, "down, with a known key", provider.Token("bob", nil), nil)

	provider.Down.Store(false)
	provider.RotateKey()
	expect(t, v, "with a new key", provider.Token("alice", nil), nil)
	expect(t, v, "remembered, with a withdrawn key", old, identity.ErrInvalid)
}

func TestUnknownKeysDoNotFloodTheProvider(t *testing.T) {
	provider := testbed.StartOIDC(t)
	v := must.Get(identity.NewVerifier(identity.Config{Issuer: provider.Issuer}, newRing(t), nil))
	const tokens = 500
	for i := range tokens {
		expect(t, v, "unknown key", encode(fmt.Sprintf(`{"alg":"RS256","kid":"%d"}`, i))+".e30.AAAA", identity.ErrInvalid)
	}
	if asked := provider.Requests.Load(); asked == 0 || asked > tokens/5 {
		t.Errorf("the provider was asked %d times", asked)
	}
}

func TestBuiltInTokensLastUntilTheyExpireOrTheirKeyIsDestroyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := newRing(t)
		cfg := identity.Config{Audience: "urn:acme", Scope: "agent", Claims: identity.ClaimNames{Roles: "realm_access.roles", Principal: "name"}}
		v := must.Get(identity.NewVerifier(cfg, keys, []string{"region"}))
		caller := policy.Caller{Principal: "Zoë", Roles: []string{"a", "b"}, Case: "CASE-1", Claims: map[string][]string{"region": {"EU", "UK"}}}
		short, long := must.Get(identity.Issue(cfg, keys, caller, time.Minute)), must.Get(identity.Issue(cfg, keys, caller, time.Hour))
		if diff := cmp.Diff(caller, expect(t, v, "fresh", short, nil).Caller); diff != "" {
			t.Errorf("caller (-want +got):\n%s", diff)
		}

		time.Sleep(time.Minute - time.Nanosecond) // on the bubble's fake clock
		expect(t, v, "at its last moment", short, nil)
		time.Sleep(time.Nanosecond)
		expect(t, v, "expired", short, identity.ErrInvalid)

		old := must.Get(keys.Current(keyring.Tokens))
		must.Get(keys.Rotate(keyring.Tokens))
		expect(t, v, "after rotation", long, nil)
		if err := keys.Destroy(keyring.Tokens, old.ID); err != nil {
			t.Fatal(err)
		}
		expect(t, v, "after destruction", long, identity.ErrInvalid)
		expect(t, v, "under the new key", must.Get(identity.Issue(cfg, keys, caller, time.Hour)), nil)
	})
}

func TestMistakesAreNamed(t *testing.T) {
	keys := newRing(t)
	issue := func(cfg identity.Config, caller policy.Caller, lifetime time.Duration) error {
		_, err := identity.Issue(cfg, keys, caller, lifetime)
		return err
	}
	verify := func(cfg identity.Config) error {
		_, err := identity.NewVerifier(cfg, keys, nil)
		return err
	}
	alice := policy.Caller{Principal: "alice"}
	for want, err := range map[string]error{
		"auth.issuer is set": issue(identity.Config{Issuer: "https://id.example"}, alice, time.Hour),
		"needs a principal":  issue(identity.Config{}, policy.Caller{}, time.Hour),
		"a second or more":   issue(identity.Config{}, alice, -time.Hour),
		"sets itself":        issue(identity.Config{}, policy.Caller{Principal: "alice", Claims: map[string][]string{"exp": {"9"}}}, time.Hour),
		"must be a URL":      verify(identity.Config{Issuer: "id.example"}),
		"must use https":     verify(identity.Config{Issuer: "http://id.example"}),
		"one scope":          verify(identity.Config{Scope: "openid mcp"}),
		"no PEM certificate": verify(identity.Config{Issuer: "https://id.example", CAFile: "identity_test.go"}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
