package gateway

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"
)

const (
	defaultListen = "127.0.0.1:8080"
	endpointPath  = "/mcp"
)

// Config holds the top-level keys that say where Scrim is reached over HTTP.
type Config struct {
	Listen         string   `yaml:"listen" doc:"The address to serve HTTP on. Default: 127.0.0.1:8080."`
	PublicURL      string   `yaml:"public-url" doc:"The URL that clients use, such as https://scrim.example/mcp. Default: the one that each request came by."`
	TLS            TLS      `yaml:"tls" doc:"Serve HTTPS. Leave out on a laptop, or behind a proxy that does."`
	AllowedOrigins []string `yaml:"allowed-origins" doc:"Web origins, such as https://chat.example, whose pages may call /mcp."`
	AllowedHosts   []string `yaml:"allowed-hosts" doc:"Host names that /mcp answers to, beside those of listen and public-url."`
}

// TLS names the server's certificate. The files are read again when they change.
type TLS struct {
	CertFile string `yaml:"cert-file" path:"true" doc:"The PEM certificate chain."`
	KeyFile  string `yaml:"key-file" path:"true" doc:"The PEM private key."`
}

// Validate reports what is wrong with the keys, without opening a file or port.
func (c Config) Validate() error {
	if _, _, err := net.SplitHostPort(c.address()); err != nil {
		return errors.New("listen must be a host and a port, such as " + defaultListen)
	}
	if _, ok := webURL(c.PublicURL); c.PublicURL != "" && !ok {
		return errors.New("public-url must be a URL such as https://scrim.example/mcp")
	}
	if (c.TLS.CertFile == "") != (c.TLS.KeyFile == "") {
		return errors.New("tls needs both cert-file and key-file")
	}
	for _, origin := range c.AllowedOrigins {
		if u, ok := webURL(origin); !ok || u.Path != "" || strings.Contains(u.Host, "*") {
			return errors.New("each of allowed-origins must be a scheme and a host, such as https://chat.example")
		}
	}
	for _, host := range c.AllowedHosts {
		if host == "" || strings.ContainsAny(host, "/* ") {
			return errors.New("each of allowed-hosts must be a host name, such as scrim.internal")
		}
	}
	return nil
}

func (c Config) address() string { return cmp.Or(c.Listen, defaultListen) }

// URL is what a client needs to reach the MCP endpoint of a listener at addr.
func (c Config) URL(addr net.Addr) string { return c.urlAt(addr.String()) }

// ConfiguredURL is URL for a process that is not the one that listens.
func (c Config) ConfiguredURL() string { return c.urlAt(c.address()) }

// Resources lists the URLs under which the endpoint is advertised, as far as they do not depend on a request's
// Host: public-url, or else the listener's address (by default the configured one), which on loopback has two names.
func (c Config) Resources(address string) []string {
	own := c.urlAt(cmp.Or(address, c.address()))
	if c.PublicURL != "" {
		return []string{own}
	}
	return []string{strings.Replace(own, "//localhost:", "//127.0.0.1:", 1), strings.Replace(own, "//127.0.0.1:", "//localhost:", 1)}
}

func (c Config) urlAt(address string) string {
	if public := c.publicEndpoint(); public != nil {
		return public.String()
	}
	u := url.URL{Scheme: "http", Host: address, Path: endpointPath}
	if c.TLS.CertFile != "" {
		u.Scheme = "https"
	}
	if u.Hostname() == "" || net.ParseIP(u.Hostname()).IsUnspecified() {
		u.Host = net.JoinHostPort("localhost", u.Port())
	}
	return u.String()
}

// publicEndpoint is public-url, which may be written with or without the final
// /mcp. It is nil when the key is left out.
func (c Config) publicEndpoint() *url.URL {
	u, ok := webURL(c.PublicURL)
	if !ok {
		return nil
	}
	u.Path = strings.TrimSuffix(u.Path, endpointPath) + endpointPath
	return u
}

// webURL parses an absolute HTTP URL that has no more than a path, and drops a final slash.
func webURL(text string) (*url.URL, bool) {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	ok := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" &&
		u.User == nil && u.RawQuery == "" && u.Fragment == ""
	return u, ok
}
