package gateway

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"scrim/adapters/identity"
	"scrim/broker/keyring"
	"scrim/pipeline/model/policy"
	"scrim/test/testbed"
	"scrim/test/testbed/must"
)

// expect posts a call, and checks its status and that it was either made or recorded as refused.
func (r *rig) expect(t *testing.T, with headers, status int, recorded string) answer {
	t.Helper()
	got := r.post(callOf(1, "getRecord"), with)
	what := fmt.Sprintf("%.80v", with)
	equal(t, what+": status", got.status, status)
	equal(t, what+": events", strings.Join(r.refused(t), ","), recorded)
	equal(t, what+": made a call", len(r.calls()) == 1, recorded == "")
	if strings.Contains(got.body, planted) {
		t.Errorf("%s: the answer quotes the request: %s", what, got.body)
	}
	return got
}

func bearer(token string) headers { return headers{"Authorization": "Bearer " + token} }

func TestTheSDKsClientSignsInWithCodeAndPKCE(t *testing.T) {
	provider := testbed.StartOIDC(t, "/callback")
	provider.SignInAs("alice", map[string]any{"realm_access": map[string]any{"roles": []string{"investigator"}}})
	r := startWith(t, Config{}, identity.Config{Issuer: provider.Issuer, Claims: identity.ClaimNames{Roles: "realm_access.roles"}}, newRing(t))

	var asked url.Values
	oauth := must.Get(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		PreregisteredClient: &oauthex.ClientCredentials{ClientID: testbed.OIDCClient},
		RedirectURL:         "http://127.0.0.1:8765/callback",
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			asked = must.Get(url.Parse(args.URL)).Query()
			back, err := provider.Browse(args.URL)
			if err != nil {
				return nil, err
			}
			return &auth.AuthorizationResult{Code: back.Query().Get("code"), State: back.Query().Get("state"), Iss: back.Query().Get("iss")}, nil
		},
	}))

	session := connect(t, &mcp.StreamableClientTransport{Endpoint: r.url + "/mcp", OAuthHandler: oauth}, "")
	equal(t, "isError", must.Get(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "getRecord"})).IsError, false)

	equal(t, "what the client asked for", []string{asked.Get("code_challenge_method"), asked.Get("scope"), asked.Get("resource")},
		[]string{"S256", "mcp", r.url + "/mcp"})
	equal(t, "caller", r.calls()[0].Caller, policy.Caller{Principal: "alice", Roles: []string{"investigator"}})
	equal(t, "events", r.refused(t), []string{"UNAUTHENTICATED"})
}

func TestTokensAreJudgedAndRefusalsPointToTheMetadata(t *testing.T) {
	provider := testbed.StartOIDC(t)
	r := startWith(t, Config{}, identity.Config{Issuer: provider.Issuer}, newRing(t))
	challenge := `Bearer resource_metadata="` + r.url + `/.well-known/oauth-protected-resource/mcp", scope="mcp"`
	const invalid = `, error="invalid_token"`
	for _, c := range []struct {
		with             headers
		status           int
		recorded, reason string
	}{
		{bearer(provider.Token("alice", nil)), 200, "", ""},
		{headers{"Authorization": "bearer  " + provider.Token("alice", nil)}, 200, "", ""},
		{headers{"Authorization": ""}, 401, "UNAUTHENTICATED", ""},
		{headers{"Authorization": "Basic " + planted}, 401, "UNAUTHENTICATED", ""},
		{bearer(planted), 401, "UNAUTHENTICATED", invalid},
		{bearer(r.token), 401, "UNAUTHENTICATED", invalid},
		{bearer(provider.Token(planted, map[string]any{"aud": nil})), 401, "UNAUTHENTICATED", invalid},
		{bearer(provider.Token("alice", map[string]any{"exp": time.Now().Unix()})), 401, "UNAUTHENTICATED", invalid},
		{bearer(provider.Token("alice", map[string]any{"scope": "mcpx"})), 403, "INSUFFICIENT_SCOPE alice", `, error="insufficient_scope"`},
	} {
		if got := r.expect(t, c.with, c.status, c.recorded); c.status != http.StatusOK {
			equal(t, "challenge", got.header.Get("WWW-Authenticate"), challenge+c.reason)
		}
	}
}

func TestAProviderThatIsDownDoesNotSignClientsOut(t *testing.T) {
	provider := testbed.StartOIDC(t)
	provider.Down.Store(true)
	r := startWith(t, Config{}, identity.Config{Issuer: provider.Issuer}, newRing(t))
	token := bearer(provider.Token("alice", nil))
	r.expect(t, token, http.StatusServiceUnavailable, "UNAUTHENTICATED")
	provider.Down.Store(false)
	r.expect(t, token, http.StatusOK, "")
}

func TestMetadataHasTheExactPublicURL(t *testing.T) {
	const known = "/.well-known/oauth-protected-resource"
	proxy := headers{"Host": "scrim.example", "X-Forwarded-Proto": "https"}
	for _, c := range []struct {
		public       string
		with         headers
		origin, path string
	}{
		{"https://scrim.example", headers{"Host": "scrim.example"}, "https://scrim.example", "/mcp"},
		{"https://scrim.example/mcp/", headers{"X-Forwarded-Host": "other.example"}, "https://scrim.example", "/mcp"},
		{"https://acme.example:8443/scrim", headers{}, "https://acme.example:8443", "/scrim/mcp"},
		{"", proxy, "https://scrim.example", "/mcp"},
		{"", headers{"X-Forwarded-Host": "scrim.example:81, inner"}, "http://scrim.example:81", "/mcp"},
	} {
		r := startWith(t, Config{PublicURL: c.public}, identity.Config{Issuer: "https://id.example/realms/acme"}, newRing(t))
		with := maps.Clone(c.with)
		with["Authorization"] = ""
		equal(t, "challenge", r.expect(t, with, http.StatusUnauthorized, "UNAUTHENTICATED").header.Get("WWW-Authenticate"),
			`Bearer resource_metadata="`+c.origin+known+c.path+`", scope="mcp"`)
		equal(t, "metadata", decode[map[string]any](t, send(r.request(http.MethodGet, known+c.path, "", with)).body), map[string]any{
			"resource": c.origin + c.path, "resource_name": "Scrim", "authorization_servers": []any{"https://id.example/realms/acme"},
			"scopes_supported": []any{"mcp"}, "bearer_methods_supported": []any{"header"},
		})
		equal(t, "another resource", send(r.request(http.MethodGet, known+"/other", "", with)).status, http.StatusNotFound)
	}
}

func TestASessionIsItsUsersOnEveryReplicaAfterRotation(t *testing.T) {
	first := start(t)
	opened := first.post(initialize, nil).header
	session := opened.Get("Mcp-Session-Id")
	if session == "" || session != opened.Get("X-MCP-Session-Id") {
		t.Fatalf("headers: %v", opened)
	}
	old := must.Get(first.keys.Current(keyring.Tokens))
	must.Get(first.keys.Rotate(keyring.Tokens))
	equal(t, "destroying the old key", first.keys.Destroy(keyring.Tokens, old.ID), nil)

	replica := startWith(t, Config{}, identity.Config{}, must.Get(keyring.Open(first.keys.Path())))
	bob := "Bearer " + replica.issue(policy.Caller{Principal: "bob"})
	for _, name := range []string{"Mcp-Session-Id", "X-MCP-Session-Id"} {
		replica.expect(t, headers{name: session}, http.StatusOK, "")
		replica.expect(t, headers{name: session, "Authorization": bob}, http.StatusForbidden, "SESSION_MISMATCH bob")
		replica.expect(t, headers{name: planted}, http.StatusNotFound, "SESSION_MISMATCH alice")
	}
	own := replica.post(initialize, headers{"Authorization": bob}).header.Get("Mcp-Session-Id")
	replica.expect(t, headers{"Mcp-Session-Id": own, "X-MCP-Session-Id": session, "Authorization": bob}, http.StatusForbidden, "SESSION_MISMATCH bob")
}

func TestAClientChoosesACaseByHeader(t *testing.T) {
	r := start(t)
	for header, chosen := range map[string]bool{"CASE-1": false, "CASE-2": true, strings.Repeat("c", maxCaseBytes): true} {
		r.post(callOf(1, "getRecord"), headers{caseHeader: header})
		want := alice
		want.Case, want.CaseChosen = header, chosen
		equal(t, "caller", r.calls()[0].Caller, want)
	}
	r.post(callOf(1, "getRecord"), nil)
	equal(t, "the next caller with that token", r.calls()[0].Caller, alice)
	r.expect(t, headers{caseHeader: strings.Repeat("c", maxCaseBytes+1)}, http.StatusBadRequest, "MALFORMED_REQUEST alice")
}

func TestHostsAndOrigins(t *testing.T) {
	const no = "ORIGIN_REFUSED"
	plain := start(t)
	plain.expect(t, headers{"Host": "LocalHost:8080"}, 200, "")
	plain.expect(t, headers{"Host": "[::1]:8080"}, 200, "")
	plain.expect(t, headers{"Origin": plain.url}, 200, "")
	plain.expect(t, headers{"Origin": "http://localhost:1"}, 403, no)
	plain.expect(t, headers{"Origin": "null"}, 403, no)
	plain.expect(t, headers{"Host": "other.example"}, 403, no)
	plain.expect(t, headers{"Host": "other.example", "X-Forwarded-For": "192.0.2.1"}, 200, "")
	plain.expect(t, headers{"Host": "other.example", "X-Forwarded-For": "192.0.2.1", "Origin": "http://other.example"}, 403, no)

	named := startWith(t, Config{
		PublicURL: "https://scrim.example", AllowedHosts: []string{"scrim.internal"}, AllowedOrigins: []string{"https://Chat.example:443/"},
	}, identity.Config{}, newRing(t))
	named.expect(t, headers{"Host": "scrim.example", "Origin": "https://scrim.example"}, 200, "")
	named.expect(t, headers{"Host": "scrim.internal:8080"}, 200, "")
	named.expect(t, headers{"Host": "other.example", "X-Forwarded-Host": "scrim.example"}, 403, no)
	named.expect(t, headers{"Origin": "https://chat.example.org"}, 403, no)

	page := headers{"Origin": "https://chat.example"}
	equal(t, "CORS", named.expect(t, page, 200, "").header.Get("Access-Control-Allow-Origin"), "https://chat.example")
	page["Authorization"] = ""
	equal(t, "preflight", send(named.request(http.MethodOptions, "/mcp", "", page)).status, http.StatusNoContent)
}

func TestPlainHTTPClients(t *testing.T) {
	r := start(t)
	for _, accept := range []string{"", "*/*", "application/json"} {
		got := r.post(rpc(1, "tools/list", "{}"), headers{"Accept": accept})
		equal(t, "Accept: "+accept, []any{got.status, got.header.Get("Content-Type")}, []any{200, "application/json"})
	}
	equal(t, "a notification", r.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, nil).status, http.StatusAccepted)
	equal(t, "GET", send(r.request(http.MethodGet, "/mcp", "", nil)).status, http.StatusMethodNotAllowed)
	r.expect(t, headers{"Content-Type": "text/plain"}, http.StatusUnsupportedMediaType, "MALFORMED_REQUEST alice")

	equal(t, "a batch where there are none", r.post(batchOf(2), headers{versionHeader: "2025-06-18"}).status, http.StatusBadRequest)
	unsized := r.request(http.MethodPost, "/mcp", "", nil)
	unsized.Body, unsized.ContentLength = io.NopCloser(strings.NewReader(padded(MaxRequest+1))), -1
	equal(t, "a chunked body over the limit", send(unsized).status, http.StatusRequestEntityTooLarge)
	equal(t, "events", r.refused(t), []string{"MALFORMED_REQUEST alice", "REQUEST_TOO_LARGE alice"})
}

func TestStrayHeadersAreIgnoredWithoutSessions(t *testing.T) {
	r := start(t)
	for method, params := range map[string]string{"tools/call": `"name":"getRecord",`, "tools/list": ""} {
		with := maps.Clone(sessionlessHeaders)
		maps.Copy(with, headers{"Mcp-Method": method, "Mcp-Session-Id": "stale", "Last-Event-ID": "7"})
		equal(t, method, r.post(rpc(1, method, "{"+params+sessionlessMeta+"}"), with).status, http.StatusOK)
	}
}

func TestAnUnknownMethodHasItsCodeAtEachVersion(t *testing.T) {
	r := start(t)
	for _, version := range sessionVersions {
		got := r.post(rpc(1, planted, "{}"), headers{versionHeader: version})
		equal(t, version, []any{got.status, int(decode[response](t, got.body).Error.Code)}, []any{http.StatusOK, -32601})
		equal(t, "quoted", strings.Contains(got.body, planted), false)
	}
}

func TestSessionlessErrorsKeepTheirCodesAndQuoteNothing(t *testing.T) {
	r := start(t)
	call := rpc(1, "tools/call", `{"name":"getRecord",`+sessionlessMeta+`}`)
	with := maps.Clone(sessionlessHeaders)
	with["Mcp-Name"] = planted
	got := r.post(call, with).body
	equal(t, "code", decode[response](t, got).Error.Code, mcp.CodeHeaderMismatch)

	for version, echoed := range map[string]string{"2099-01-01": "2099-01-01", planted: ""} {
		with = maps.Clone(sessionlessHeaders)
		with[versionHeader] = version
		body := r.post(strings.Replace(call, sessionlessVersion, version, 1), with).body
		equal(t, "data", decode[map[string]any](t, body)["error"].(map[string]any)["data"], any(map[string]any{
			"code": "MALFORMED_REQUEST", "requested": echoed,
			"supported": []any{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"},
		}))
		got += body
	}

	listen := headers{versionHeader: sessionlessVersion, "Mcp-Method": "subscriptions/listen"}
	stream := r.post(rpc(1, "subscriptions/listen", `{"notifications":{"toolsListChanged":true},`+sessionlessMeta+`}`), listen).body
	equal(t, "listening is acknowledged", strings.Contains(stream, "data: {") && strings.Contains(stream, "acknowledged"), true)
	got += r.post(rpc(1, "subscriptions/listen", `{"notifications":"`+planted+`",`+sessionlessMeta+`}`), listen).body

	equal(t, "quoted", strings.Contains(got, planted), false)
	equal(t, "events", r.refused(t), slices.Repeat([]string{"MALFORMED_REQUEST alice"}, 4))
}

func TestHealthNeedsNoTokenAndGivesNoReason(t *testing.T) {
	r := start(t)
	get := func(path string) []any {
		got := send(r.request(http.MethodGet, path, "", headers{"Authorization": "", "Host": "pod.internal"}))
		return []any{got.status, got.body}
	}
	equal(t, "ready", get("/readyz"), []any{200, "ready\n"})
	r.setUnwritable(true)
	equal(t, "not ready", get("/readyz"), []any{503, "not ready\n"})
	equal(t, "alive", get("/healthz"), []any{200, "ok\n"})
}
