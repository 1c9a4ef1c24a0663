// Package spec is the configuration of sources: how each is reached, and where
// a record lies in it.
//
// A field's `for` tag lists the types of source that take it; without one, all do.
package spec

import (
	"cmp"
	"time"
)

// Kind is the type of a source.
type Kind string

// The types of source.
const (
	REST     Kind = "rest"
	Postgres Kind = "postgres"
	MySQL    Kind = "mysql"
	SQLite   Kind = "sqlite"
	File     Kind = "file"
	NATS     Kind = "nats"
	MCP      Kind = "mcp"
)

// Kinds lists every type of source.
var Kinds = []Kind{REST, Postgres, MySQL, SQLite, File, NATS, MCP}

// Config is one entry under `sources:`.
type Config struct {
	Type Kind `yaml:"type" enum:"rest,postgres,mysql,sqlite,file,nats,mcp" doc:"The kind of source: rest, postgres, mysql, sqlite, file, nats or mcp."`

	URL       string            `yaml:"url,omitempty" for:"rest,nats,mcp" doc:"The base URL of an API, the URL of a NATS server, or the endpoint of an MCP server."`
	DSN       string            `yaml:"dsn,omitempty" for:"postgres,mysql" doc:"The database's URL or connection string."`
	Path      string            `yaml:"path,omitempty" path:"true" for:"sqlite,file" doc:"The SQLite database, or a .csv, .tsv, .jsonl or .xlsx file."`
	Command   []string          `yaml:"command,omitempty" for:"mcp" doc:"The program and arguments that start an MCP server on stdio."`
	Directory string            `yaml:"directory,omitempty" path:"true" for:"mcp" doc:"The folder in which the command runs."`
	Env       map[string]string `yaml:"env,omitempty" for:"mcp" doc:"Environment variables for the command, which inherits only PATH, HOME and the like."`

	Headers     map[string]string `yaml:"headers,omitempty" for:"rest,mcp" doc:"Headers sent with every request, such as Authorization."`
	BasicAuth   *BasicAuth        `yaml:"basic-auth,omitempty" for:"rest,mcp" doc:"HTTP basic authentication."`
	OAuth       *OAuth            `yaml:"oauth,omitempty" for:"rest,mcp" doc:"OAuth 2 client credentials."`
	TLS         *TLS              `yaml:"tls,omitempty" for:"rest,mcp,nats,mysql" doc:"A private certificate authority, and a client certificate."`
	Credentials string            `yaml:"credentials,omitempty" path:"true" for:"nats" doc:"A NATS .creds file."`

	Separator string `yaml:"separator,omitempty" for:"file" doc:"The character between cells; found from the header by default."`

	Timeout       time.Duration `yaml:"timeout,omitempty" doc:"How long one read may take, waiting included (default 3s)."`
	Concurrency   int           `yaml:"concurrency,omitempty" doc:"How many reads may be under way at once (default 128)."`
	Connections   int           `yaml:"connections,omitempty" for:"postgres,mysql,sqlite" doc:"The most connections to the database (default 10)."`
	MaxReplyBytes int           `yaml:"max-reply-bytes,omitempty" for:"rest,mcp,nats" doc:"The largest reply that is read (default 16 MiB)."`
	Breaker       Breaker       `yaml:"breaker,omitempty" doc:"The circuit breaker, which stops asking a source that keeps failing."`
}

// BasicAuth is a user name and password.
type BasicAuth struct {
	Username string `yaml:"username" doc:"The user's name."`
	Password string `yaml:"password" doc:"The password; write ${NAME} to read it from the environment."`
}

// OAuth is the client credentials grant.
type OAuth struct {
	TokenURL     string   `yaml:"token-url" doc:"The token endpoint."`
	ClientID     string   `yaml:"client-id" doc:"The client's id."`
	ClientSecret string   `yaml:"client-secret" doc:"The client's secret; write ${NAME} to read it from the environment."`
	Scopes       []string `yaml:"scopes,omitempty" doc:"The scopes to ask for."`
	Audience     string   `yaml:"audience,omitempty" doc:"The audience to ask for, where the issuer needs one."`
}

// TLS names PEM files.
type TLS struct {
	CA   string `yaml:"ca,omitempty" path:"true" doc:"The authority that signed the source's certificate, in place of the system's."`
	Cert string `yaml:"cert,omitempty" path:"true" doc:"Scrim's client certificate."`
	Key  string `yaml:"key,omitempty" path:"true" doc:"The key of the client certificate."`
}

// Breaker sets when a source is left alone.
type Breaker struct {
	Failures int           `yaml:"failures,omitempty" doc:"How many failures in a row open it (default 5)."`
	Cooldown time.Duration `yaml:"cooldown,omitempty" doc:"How long it stays open before the source is tried again (default 10s)."`
	Disabled bool          `yaml:"disabled,omitempty" doc:"Always ask the source."`
}

// WithDefaults returns c with every limit set.
func (c Config) WithDefaults() Config {
	c.Timeout = cmp.Or(c.Timeout, 3*time.Second)
	c.Concurrency = cmp.Or(c.Concurrency, 128)
	c.Connections = cmp.Or(c.Connections, 10)
	c.MaxReplyBytes = cmp.Or(c.MaxReplyBytes, 16<<20)
	c.Breaker.Failures = cmp.Or(c.Breaker.Failures, 5)
	c.Breaker.Cooldown = cmp.Or(c.Breaker.Cooldown, 10*time.Second)
	return c
}

// Columnar reports whether the source holds columns, of which only the declared are read, and not whole documents.
func (c Config) Columnar() bool {
	return c.DSN != "" || c.Type == SQLite || c.Type == File && FormatOf(c.Path) != JSONLines
}
