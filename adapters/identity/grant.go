package identity

import (
	"slices"
	"strings"
)

// RevealScope is the scope of a token that may be shown real values. It serves in place of the configured one, except at /mcp.
const RevealScope = "reveal"

// addressed reports whether a token was issued for Scrim. One with no audience, as
// Cognito's have none, must have been issued to a client that the operator listed.
func (v *Verifier) addressed(c claims) bool {
	if c["aud"] == nil {
		client, _ := c.one("client_id")
		return client != "" && slices.Contains(v.cfg.ClientIDs, client)
	}
	return slices.ContainsFunc(c.texts("aud"), func(audience string) bool { return audience == v.cfg.Audience || v.isResource(audience) })
}

func (v *Verifier) isResource(address string) bool {
	return slices.ContainsFunc(v.resources, func(resource string) bool { return sameURL(resource, address) })
}

// scoped reports whether a token that is addressed to Scrim has the scope.
//
// Entra ID is asked for api://APP/mcp and issues "scp": "mcp". It gives an application's own
// token no scope at all, but the roles that an administrator has granted it for the audience.
func (v *Verifier) scoped(c claims, roles []string) bool {
	want := v.cfg.Scope
	switch {
	case slices.Contains(c.scopes("scope"), want), slices.Contains(c.scopes("scp"), want):
		return true
	case c["aud"] == nil || c["scope"] != nil:
		return false
	case c["scp"] != nil:
		return strings.Contains(want, "://") && slices.Contains(c.scopes("scp"), want[strings.LastIndex(want, "/")+1:])
	}
	return len(roles) > 0 && c.isApplication()
}

// isApplication tells Entra ID's token for an application from a person's ID token, which has roles and no scope too.
func (c claims) isApplication() bool {
	if kind, _ := c.one("idtyp"); kind != "" {
		return kind == "app"
	}
	object, _ := c.one("oid")
	subject, _ := c.one("sub")
	return object != "" && object == subject
}

func (c claims) scopes(name string) []string { return strings.Fields(strings.Join(c.texts(name), " ")) }
