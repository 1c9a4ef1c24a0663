package gateway

import (
	"net/http"
	"net/url"
	"strings"

	"scrim/audit/event"
)

// A HostCheck lets another handler on the gateway's listener check the Host header,
// and record refusals, as the gateway does.
type HostCheck struct {
	site     *site
	refusals *recorder
}

// HostCheck returns that of a configuration, which must be valid.
func (g *Gateway) HostCheck(cfg Config) HostCheck { return HostCheck{newSite(cfg), g.refusals} }

// Prefix is the path that a proxy puts before Scrim's own, if public-url has one.
func (h HostCheck) Prefix() string {
	if h.site.public == nil {
		return ""
	}
	return strings.TrimSuffix(h.site.public.Path, endpointPath)
}

// Admit returns the scheme and host by which the client knows Scrim. It records
// a request for a host that Scrim does not answer to, and returns false.
func (h HostCheck) Admit(r *http.Request) (url.URL, bool) {
	if !h.site.answersTo(r) {
		h.Refuse(badHost.code, "")
		return url.URL{}, false
	}
	endpoint := h.site.endpoint(r)
	return url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host}, true
}

// Refuse records a refusal or, in a flood, counts it. principal is empty unless
// a verified token named one.
func (h HostCheck) Refuse(code event.Code, principal string) { h.refusals.record(code, principal) }

// Root returns the URL of Scrim's root, from that or from its MCP endpoint.
func Root(address string) string {
	return strings.TrimSuffix(strings.TrimRight(address, "/"), endpointPath)
}
