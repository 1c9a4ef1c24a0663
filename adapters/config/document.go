package config

import (
	"regexp"

	"github.com/go-json-experiment/json"

	"scrim/pipeline/policy"
)

// passwords finds a password in a URL, a MySQL DSN or a key=value connection string.
var passwords = regexp.MustCompile(`:[^:/]*@|(?i)password=('[^']*'|[^ &]*)`)

// Document returns the policy as the audit log stores it. Two configurations
// that would read or release anything differently give different documents.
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
		parts := []any{s.Type, passwords.ReplaceAllString(s.URL+" "+s.DSN, ""), s.Path, s.Command, s.Separator}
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
