package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"scrim/test/testbed"
	"scrim/test/testbed/browser"
	"scrim/test/testbed/product"
)

// Each recipe in the manual is run as it is written, but for its issuer, with a token in that provider's shape.
func TestTheManualsRecipesForProviders(t *testing.T) {
	t.Parallel()
	provider := testbed.StartOIDC(t)
	manual, err := os.ReadFile("../../docs/identity.md")
	if err != nil {
		t.Fatal(err)
	}
	roles := []string{"support"}
	for heading, tokens := range map[string][]map[string]any{
		"Microsoft Entra ID": {
			{"aud": "APP", "scope": nil, "scp": "mcp", "oid": "person", "roles": roles},
			{"aud": "APP", "scope": nil, "oid": "alice", "roles": roles},
		},
		"Amazon Cognito": {{"aud": nil, "client_id": "AGENT_CLIENT", "token_use": "access", "scope": "scrim/mcp", "cognito:groups": roles}},
	} {
		recipe := regexp.MustCompile("(?s)### " + heading + "\n.*?```yaml\n(.*?)```").FindStringSubmatch(string(manual))[1]
		h := product.Demo(t)
		h.Edit("region: IE", "region: IE\n"+regexp.MustCompile(`issuer: \S+`).ReplaceAllString(recipe, "issuer: "+provider.Issuer))
		server := h.Serve()
		for _, claims := range tokens {
			server.Client(provider.Token("alice", claims)).Must("findRecords", `{"entity": {"name": "CUSTOMER"}}`)
		}
	}
}

func TestATokenForTheAdvertisedResourceAndACheckOfTheProvider(t *testing.T) {
	t.Parallel()
	provider, h := testbed.StartOIDC(t), product.Demo(t)
	h.Edit("region: IE", fmt.Sprintf("region: IE\nauth: {issuer: %s/}", provider.Issuer))
	server := h.Serve()
	token := provider.Token("alice", map[string]any{"aud": server.URL, "roles": "support"})
	server.Client(token).Must("findRecords", `{"entity": {"name": "CUSTOMER"}}`)
	surveyFindings(t, h, 0, nil)
	h.Edit(provider.Issuer+"/", provider.Issuer+"/realms/gone")
	surveyHas(t, surveyFindings(t, h, 1, nil), "PROVIDER_DOWN", "check auth.issuer")
}

func TestConsoleSignsInOverHTTPSBehindNginx(t *testing.T) {
	address, err := testbed.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	origin, provider, h := testbed.Nginx(t, address), testbed.StartOIDC(t, "/console/callback"), product.Demo(t)
	h.Write("scrim.yaml", regexp.MustCompile(`(?m)^listen: .*`).ReplaceAllString(h.Read("scrim.yaml"), "")+fmt.Sprintf(
		"\nlisten: %s\npublic-url: %s/mcp\nauth: {issuer: %q, console: {client-id: %s}}\n", address, origin, provider.Issuer, testbed.OIDCClient))
	h.Serve()

	tab := browser.Open(t, "ignore-certificate-errors")
	provider.SignInAs("maria", map[string]any{"roles": []string{"auditor"}})
	tab.Visit(origin + "/console/policy/history")
	tab.Follow("#provider")
	wantShown(t, tab.Text("body"), "maria", "Versions")
	if at := browser.Eval[string](tab, "location.href"); at != origin+"/console/policy/history" {
		t.Errorf("the sign-in ended at %s", at)
	}
	if status := tab.Follow(`form[action$="sign-out"] button`); status != http.StatusOK {
		t.Errorf("signing out has status %d", status)
	}
	tab.Visit(origin + "/console/policy/history")
	if strings.Contains(tab.Text("body"), "maria") {
		t.Error("the session outlasts signing out")
	}
}

func TestAProviderWithOnlyOAuthMetadataAndATrailingSlash(t *testing.T) {
	t.Parallel()
	signer, mux := testbed.StartOIDC(t), http.NewServeMux()
	provider := httptest.NewServer(mux)
	t.Cleanup(provider.Close)
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer": "%s/", "jwks_uri": "%s/keys"}`, provider.URL, signer.Issuer)
	})
	h := product.Demo(t)
	h.Write("scrim.yaml", h.Read("scrim.yaml")+fmt.Sprintf("auth: {issuer: %q}\n", provider.URL))
	token := signer.Token("ann", map[string]any{"iss": provider.URL + "/", "roles": []string{"investigator"}, "purpose": "investigation"})
	h.Serve().Client(token).Must("listEntityIds", `{}`)
}
