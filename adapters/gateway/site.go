package gateway

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// A site knows the names under which Scrim is reached. It keeps out web pages,
// and with them DNS rebinding.
type site struct {
	public  *url.URL // nil when not configured
	hosts   map[string]bool
	origins map[string]bool
	// named says that the operator has listed the host names, so no other will do.
	named bool
}

func newSite(cfg Config) *site {
	s := &site{
		public:  cfg.publicEndpoint(),
		hosts:   map[string]bool{"localhost": true, hostName(cfg.address()): true},
		origins: map[string]bool{},
		named:   cfg.PublicURL != "" || len(cfg.AllowedHosts) > 0,
	}
	for _, host := range cfg.AllowedHosts {
		s.hosts[hostName(host)] = true
	}
	for _, origin := range cfg.AllowedOrigins {
		if u, ok := webURL(origin); ok {
			s.origins[originOf(u)] = true
		}
	}
	if s.public != nil {
		s.hosts[hostName(s.public.Host)] = true
		s.origins[originOf(s.public)] = true
	}
	return s
}

func hostName(hostPort string) string {
	return strings.ToLower((&url.URL{Host: hostPort}).Hostname())
}

// originOf spells u's origin as a browser does.
func originOf(u *url.URL) string {
	defaultPort := ":80"
	if u.Scheme == "https" {
		defaultPort = ":443"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

func (s *site) check(r *http.Request) *refusal {
	if !s.answersTo(r) {
		return badHost
	}
	for _, origin := range r.Header["Origin"] {
		// A page's own origin proves nothing unless its host cannot have been rebound.
		own := (origin == "http://"+r.Host || origin == "https://"+r.Host) && s.knows(r.Host)
		if !own && !s.origins[origin] {
			return badOrigin
		}
	}
	return nil
}

// knows reports whether a Host is a configured name or an address.
func (s *site) knows(host string) bool {
	name := hostName(host)
	if s.hosts[name] {
		return true
	}
	_, err := netip.ParseAddr(name)
	return err == nil
}

// answersTo judges the Host. Where no names are configured, a strange one is
// refused only on loopback with no proxy in between.
func (s *site) answersTo(r *http.Request) bool {
	if s.knows(r.Host) {
		return true
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	proxied := forwarded(r, "For")+forwarded(r, "Host")+forwarded(r, "Proto") != ""
	return !s.named && (proxied || local != nil && !local.IP.IsLoopback())
}

// endpoint returns the URL of /mcp as the client knows it. Forwarding headers
// are believed when there is no public-url: they shape only their sender's answer.
func (s *site) endpoint(r *http.Request) url.URL {
	if s.public != nil {
		return *s.public
	}
	u := url.URL{Scheme: "http", Host: cmp.Or(forwarded(r, "Host"), r.Host), Path: endpointPath}
	if r.TLS != nil || forwarded(r, "Proto") == "https" {
		u.Scheme = "https"
	}
	return u
}

// forwarded returns what the proxy nearest to the client said.
func forwarded(r *http.Request, what string) string {
	first, _, _ := strings.Cut(r.Header.Get("X-Forwarded-"+what), ",")
	return strings.TrimSpace(first)
}

// allowOrigin lets pages of origin read the answer. It reports whether the
// request was a CORS preflight, which it has then answered.
func allowOrigin(w http.ResponseWriter, r *http.Request, origin string) bool {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "WWW-Authenticate, "+strings.Join(sessionHeaders[:], ", "))
	header.Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", "Authorization, *") // the wildcard does not cover Authorization
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
