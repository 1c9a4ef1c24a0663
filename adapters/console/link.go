package console

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"scrim/adapters/gateway"
	"scrim/adapters/identity"
	"scrim/broker"
	"scrim/pipeline/model/policy"
)

// Address returns the console's URL, from that of Scrim's root or MCP endpoint.
func Address(scrim string) string {
	return strings.TrimSuffix(gateway.Root(scrim), strings.TrimSuffix(root, "/")) + root
}

// Link returns an address that signs in with a token, once. It does not hold the
// token, so what stays in a browser's history or a proxy's log opens nothing.
func Link(ctx context.Context, b *broker.Broker, scrim, token string) (string, error) {
	if u, err := url.Parse(scrim); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("the address must be a URL such as https://scrim.example")
	}
	code, err := (&sessions{broker: b}).issue(ctx, byLink, identity.Grant{Token: token})
	return Address(scrim) + "sign-in/link?code=" + code, err
}

// Roles returns the wanted roles if each opens the console, or all that do if none is wanted.
func Roles(p *policy.Policy, wanted []string) ([]string, error) {
	opening := slices.DeleteFunc(p.Spec.Security.Roles.Names(), func(role string) bool {
		return !slices.ContainsFunc(anyPerson, func(c policy.Capability) bool { return p.Can([]string{role}, c) })
	})
	switch {
	case len(opening) == 0:
		return nil, errors.New("no role opens the console; add one to security-policy.roles, such as `auditor: [VIEW_AUDIT, EXPORT_AUDIT]`")
	case len(wanted) == 0:
		return opening, nil
	case slices.ContainsFunc(wanted, func(role string) bool { return !slices.Contains(opening, role) }):
		return nil, fmt.Errorf("only these roles open the console: %s", strings.Join(opening, ", "))
	}
	return wanted, nil
}
