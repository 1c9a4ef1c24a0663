package identity

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/oauth2"
)

const maxDocumentBytes = 1 << 20

// metadata is what OpenID Connect Discovery and RFC 8414 both say of a provider.
type metadata struct {
	Issuer        string `json:"issuer"`
	KeySet        string `json:"jwks_uri"`
	Authorisation string `json:"authorization_endpoint"`
	Token         string `json:"token_endpoint"`
}

// metadataURLs lists where a provider may describe itself. RFC 8414 puts the
// well-known name before the issuer's path, though many providers put it after.
func metadataURLs(issuer string) []string {
	const openID, oauth = "/.well-known/openid-configuration", "/.well-known/oauth-authorization-server"
	issuer = strings.TrimSuffix(issuer, "/")
	u, _ := url.Parse(issuer) // checked by Config.Validate
	origin, path := u.Scheme+"://"+u.Host, u.EscapedPath()
	if path == "" {
		return []string{issuer + openID, issuer + oauth}
	}
	return []string{issuer + openID, origin + oauth + path, issuer + oauth, origin + openID + path}
}

// sameURL overlooks a final slash, which people and providers add and drop.
func sameURL(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func (p *Provider) discover(ctx context.Context) (knowledge, error) {
	var missed []string
	for _, address := range metadataURLs(p.issuer) {
		var m metadata
		status, found, err := p.read(ctx, address, &m)
		switch {
		case err != nil:
			return knowledge{}, err
		case status >= http.StatusInternalServerError:
			return knowledge{}, fmt.Errorf("%s answered with status %d", address, status)
		case !found || m.Issuer == "":
			missed = append(missed, fmt.Sprintf("%s (status %d)", address, status))
		case !sameURL(m.Issuer, p.issuer):
			return knowledge{}, fmt.Errorf("it calls itself %q; if that is the provider you mean, write that as auth.issuer", m.Issuer)
		case m.KeySet == "":
			return knowledge{}, fmt.Errorf("%s has no jwks_uri, so its tokens cannot be verified", address)
		default:
			keys, err := p.readKeys(ctx, m.KeySet)
			return knowledge{issuer: m.Issuer, endpoint: oauth2.Endpoint{AuthURL: m.Authorisation, TokenURL: m.Token}, keys: keys}, err
		}
	}
	return knowledge{}, fmt.Errorf("it has no metadata at %s; check auth.issuer", strings.Join(missed, " or "))
}

// read decodes the JSON document at an address, and reports whether there was one.
func (p *Provider) read(ctx context.Context, address string, document any) (status int, found bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, false, err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return 0, false, err
	}
	defer response.Body.Close()
	found = response.StatusCode == http.StatusOK && json.UnmarshalRead(io.LimitReader(response.Body, maxDocumentBytes), document) == nil
	return response.StatusCode, found, nil
}

// readKeys fetches the provider's signing keys.
func (p *Provider) readKeys(ctx context.Context, address string) ([]jose.JSONWebKey, error) {
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	status, found, err := p.read(ctx, address, &set)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("its jwks_uri answered with status %d and no key set", status)
	}
	keys := []jose.JSONWebKey{}
	for _, text := range set.Keys {
		// A set also lists encryption keys, and may list kinds that are not known here.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}
