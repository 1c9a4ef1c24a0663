package identity_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"scrim/adapters/identity"
	"scrim/test/testbed"
)

func TestEachProvidersTokens(t *testing.T) {
	provider := testbed.StartOIDC(t)
	const resource = "https://scrim.example/mcp"
	roles := []string{"investigator"}
	for name, recipe := range map[string]struct {
		cfg    identity.Config
		usual  claims
		tokens map[error][]claims
	}{
		"Entra ID": {
			identity.Config{Audience: "APP", Scope: "api://APP/mcp"}, claims{"aud": "APP", "scope": nil, "oid": "object"},
			map[error][]claims{
				nil: {{"scp": "read mcp"}, {"roles": roles, "idtyp": "app"}, {"roles": roles, "oid": "alice"}},
				identity.ErrScope: {
					{"scp": "read", "roles": roles, "oid": "alice"}, {"scope": "mcp"}, {"idtyp": "app"},
					{"roles": roles}, {"roles": roles, "oid": "alice", "idtyp": "user"},
				},
				identity.ErrInvalid: {{"scp": "mcp", "aud": "OTHER"}, {"roles": roles, "idtyp": "app", "aud": "OTHER"}},
			},
		},
		"Cognito": {
			identity.Config{ClientIDs: []string{"agents"}, Scope: "scrim/mcp"}, claims{"aud": nil, "client_id": "agents", "scope": "openid scrim/mcp"},
			map[error][]claims{
				nil:                 {{}, {"aud": resource}},
				identity.ErrScope:   {{"scope": "other/mcp"}, {"scope": "mcp"}, {"scope": nil, "roles": roles, "idtyp": "app"}},
				identity.ErrInvalid: {{"client_id": "shop"}, {"client_id": nil}, {"aud": "https://shop.example"}, {"aud": "agents"}},
			},
		},
		"RFC 8707": {
			identity.Config{}, claims{},
			map[error][]claims{
				nil:                 {{"aud": resource}, {"aud": []string{"x", resource + "/"}}, {}},
				identity.ErrInvalid: {{"aud": "https://scrim.example"}, {"aud": resource + "/x"}, {"aud": nil, "client_id": "agents"}},
			},
		},
	} {
		recipe.cfg.Issuer = provider.Issuer
		v, err := identity.NewVerifier(recipe.cfg, nil, nil, resource)
		if err != nil {
			t.Fatal(err)
		}
		for want, tokens := range recipe.tokens {
			for _, own := range tokens {
				all := maps.Clone(recipe.usual)
				maps.Copy(all, own)
				expect(t, v, fmt.Sprint(name, own), provider.Token("alice", all), want)
			}
		}
	}
}

func TestDiscovery(t *testing.T) {
	signer := testbed.StartOIDC(t)
	const openID, oauth = "/.well-known/openid-configuration", "/.well-known/oauth-authorization-server"
	for _, c := range []struct{ configured, stated, servedAt, failure string }{
		{"", "/", openID, ""}, {"/", "", oauth, ""}, {"/acme", "/acme", oauth + "/acme", ""}, {"/acme", "/acme/", "/acme" + oauth, ""},
		{"/acme", "/other", "/acme" + openID, "calls itself"}, {"/acme", "/acme", openID, "has no metadata at"},
	} {
		mux := http.NewServeMux()
		server := httptest.NewServer(mux)
		t.Cleanup(server.Close)
		stated := server.URL + c.stated
		mux.HandleFunc(c.servedAt, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": "%s/keys"}`, stated, signer.Issuer)
		})
		cfg := identity.Config{Issuer: server.URL + c.configured}
		err := cfg.Check(t.Context())
		if (err != nil) != (c.failure != "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%+v: %v", c, err)
		}
		if v, _ := identity.NewVerifier(cfg, nil, nil); err == nil {
			if got := v.Issuer(t.Context()); got != stated {
				t.Errorf("%+v: clients are sent to %s", c, got)
			}
			expect(t, v, fmt.Sprint(c), signer.Token("alice", claims{"iss": stated}), nil)
		}
	}
}

func TestTheConsoleAsksForTheResourceOnlyIfThatIsTheAudience(t *testing.T) {
	provider := testbed.StartOIDC(t)
	const resource = "https://scrim.example/mcp"
	for audience, want := range map[string]string{"": "", resource: resource} {
		v, _ := identity.NewVerifier(identity.Config{Issuer: provider.Issuer, Audience: audience}, nil, nil, resource)
		flow, err := v.SignIn(t.Context(), "https://scrim.example/console/callback")
		if err != nil {
			t.Fatal(err)
		}
		if page, _ := url.Parse(flow.URL("state", "verifier")); page.Query().Get("resource") != want {
			t.Errorf("with the audience %q: %s", audience, page)
		}
	}
}
