// Package identity turns bearer tokens into callers. Tokens come from one
// issuer: an OpenID provider or, when none is configured, Scrim's own.
package identity

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"
)

// Config is the "auth" section. Its zero value selects the built-in issuer.
type Config struct {
	Issuer    string     `yaml:"issuer" doc:"The OpenID provider's issuer URL, as its tokens state it. Leave out for the built-in issuer."`
	Audience  string     `yaml:"audience" doc:"What a token's aud claim must contain, unless it has Scrim's own URL. Default: urn:scrim:mcp."`
	ClientIDs []string   `yaml:"client-ids" doc:"The clients whose tokens need no aud claim, for a provider that gives none, such as Cognito."`
	Scope     string     `yaml:"scope" doc:"The scope that clients ask for and a token must carry, such as api://APP/mcp for Entra ID. Default: mcp."`
	CAFile    string     `yaml:"ca-file" path:"true" doc:"PEM certificates to trust when reading from the provider, beside the system's."`
	Claims    ClaimNames `yaml:"claims" doc:"Where a token holds the caller's details."`
	Console   Client     `yaml:"console" doc:"How the console signs people in at the provider."`
}

// A Client is the console's registration at the provider.
type Client struct {
	ID     string   `yaml:"client-id" doc:"Its client id. Default: scrim-console."`
	Secret string   `yaml:"client-secret" doc:"Its secret. Leave out for a public client."`
	Scopes []string `yaml:"scopes" doc:"The scopes that it asks for. Default: openid and auth.scope."`
}

// ClaimNames locates a caller's details in a token. A dot steps into an object.
type ClaimNames struct {
	Principal string `yaml:"principal" doc:"The claim that names the caller. Default: sub."`
	Roles     string `yaml:"roles" doc:"The claim that lists the caller's roles, such as realm_access.roles. Default: roles."`
	Purpose   string `yaml:"purpose" doc:"The claim that states the purpose. Default: purpose."`
	Case      string `yaml:"case" doc:"The claim that names the case. Default: case_id."`
}

func (c Config) withDefaults() Config {
	c.Audience = cmp.Or(c.Audience, "urn:scrim:mcp")
	c.Scope = cmp.Or(c.Scope, "mcp")
	c.Console.ID = cmp.Or(c.Console.ID, "scrim-console")
	if len(c.Console.Scopes) == 0 {
		c.Console.Scopes = []string{"openid", c.Scope}
	}
	c.Claims.Principal = cmp.Or(c.Claims.Principal, "sub")
	c.Claims.Roles = cmp.Or(c.Claims.Roles, "roles")
	c.Claims.Purpose = cmp.Or(c.Claims.Purpose, "purpose")
	c.Claims.Case = cmp.Or(c.Claims.Case, "case_id")
	return c
}

// Validate reports what is wrong with the section, without reaching the provider.
func (c Config) Validate() error {
	if strings.ContainsAny(c.Scope, " \t\"\\") {
		return errors.New("auth.scope must be one scope, such as mcp")
	}
	if c.Issuer == "" {
		return nil
	}
	u, err := url.Parse(c.Issuer)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return errors.New("auth.issuer must be a URL such as https://id.example/realms/acme")
	}
	if !protected(u) {
		return errors.New("auth.issuer must use https, unless the provider is on this machine")
	}
	return nil
}

// protected reports whether nobody on the network can alter what is read from u.
func protected(u *url.URL) bool {
	local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "https" || u.Scheme == "http" && local
}
