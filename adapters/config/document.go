package config

import (
	"maps"
	"regexp"

	"github.com/go-json-experiment/json"

	"scrim/pipeline/model/policy"
)

// passwords finds a password in a URL, a MySQL DSN or a key=value connection string.
var passwords = regexp.MustCompile(`:[^:/]*@|(?i)password=('[^']*'|[^ &]*)`)

var secretNames = regexp.MustCompile(`(?i)auth|key|token|secret|pass|cookie`)

// public returns the headers or variables that are not credentials, such as a tenant.
func public(settings map[string]string) map[string]string {
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(name, _ string) bool { return secretNames.MatchString(name) })
	return settings
}

// Document returns the policy as the audit log stores it. Two configurations
// give the same one only if they differ in no more than credentials and tuning.
//
// With an outside broker, sources count as they are written, before ${…} is
// replaced, so that processes without the sources' secrets agree on it.
func (c *Config) Document(digest policy.Committer) ([]byte, error) {
	sources := c.Sources
	if c.Broker.URL != "" {
		sources = c.written
	}
	described := map[string]string{}
	for _, entry := range sources {
		s := entry.Value
		parts := []any{s.Type, passwords.ReplaceAllString(s.URL+" "+s.DSN, ""), s.Path, s.Command, s.Directory, s.Separator, public(s.Headers), public(s.Env)}
		if s.BasicAuth != nil {
			parts = append(parts, s.BasicAuth.Username)
		}
		if s.OAuth != nil {
			parts = append(parts, s.OAuth.ClientID, s.OAuth.Audience, s.OAuth.Scopes)
		}
		for _, e := range c.Policy.Entities {
			for _, r := range e.Records {
				location, crossReference := c.Location(r)
				if r.Source == entry.Name {
					parts = append(parts, e.Name, location)
				}
				if r.Join != nil && r.Join.Via.Source == entry.Name {
					parts = append(parts, e.Name, crossReference)
				}
			}
		}
		text, err := json.Marshal(parts, json.Deterministic(true))
		if err != nil {
			return nil, err
		}
		described[entry.Name] = string(text)
	}
	return c.Policy.Document(described, digest)
}
