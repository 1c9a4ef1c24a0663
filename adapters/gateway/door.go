package gateway

import (
	"net/http"
	"net/url"
	"strings"

	"scrim/audit/event"
)

// A Door gives another handler on the gateway's listener the same Host check,
// and the same record of strangers who were turned away.
type Door struct {
	site     *site
	refusals *recorder
}

// Door returns the door of a configuration, which must be valid.
func (g *Gateway) Door(cfg Config) Door { return Door{newSite(cfg), g.refusals} }

// Prefix is the path that a proxy puts before Scrim's own, if public-url has one.
func (d Door) Prefix() string {
	if d.site.public == nil {
		return ""
	}
	return strings.TrimSuffix(d.site.public.Path, endpointPath)
}

// Admit returns the scheme and host by which the client knows Scrim. It records
// a request for a host that Scrim does not answer to, and returns false.
func (d Door) Admit(r *http.Request) (url.URL, bool) {
	if !d.site.answersTo(r) {
		d.Refuse(badHost.code, "")
		return url.URL{}, false
	}
	endpoint := d.site.endpoint(r)
	return url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host}, true
}

// Refuse records a refusal or, in a flood, counts it. principal is empty unless
// a verified token named one.
func (d Door) Refuse(code event.Code, principal string) { d.refusals.record(code, principal) }

// Root returns the URL of Scrim's root, from that or from its MCP endpoint.
func Root(address string) string {
	return strings.TrimSuffix(strings.TrimRight(address, "/"), endpointPath)
}
