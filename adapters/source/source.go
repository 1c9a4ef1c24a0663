// Package source opens the systems that hold an organisation's data, and gives
// the fetch stage a query.Table for each declared record, behind the source's
// timeout, concurrency cap and circuit breaker.
package source

import (
	"errors"

	"github.com/rs/zerolog"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/file"
	"scrim/adapters/source/mcp"
	"scrim/adapters/source/nats"
	"scrim/adapters/source/rest"
	"scrim/adapters/source/spec"
	"scrim/adapters/source/sql"
	"scrim/pipeline/model/query"
)

// A Source is one configured system. It is safe for concurrent use.
type Source struct {
	kind   spec.Kind
	driver driver.Driver
	guard  *guard
}

// Open prepares a source without reaching it: one that is down fails each read
// until it is back. Errors begin with the configuration key at fault.
func Open(name string, c Config, log zerolog.Logger) (*Source, error) {
	err := c.Validate()
	if err != nil {
		return nil, err
	}
	c = c.WithDefaults()
	log = log.With().Str("source", name).Logger()
	s := &Source{kind: c.Type}
	s.guard = newGuard(c, s.Ping, log)
	switch c.Type {
	case spec.Postgres, spec.MySQL, spec.SQLite:
		s.driver, err = sql.Open(c)
	case spec.File:
		s.driver = file.Open(c, log)
	case spec.NATS:
		s.driver, err = nats.Open(c, s.guard.slots)
	case spec.MCP:
		s.driver, err = mcp.Open(c, s.guard.slots)
	default:
		s.driver, err = rest.Open(c, s.guard.slots)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Table returns the records at a location, without waiting for the source.
func (s *Source) Table(at Location, layout query.Layout) (query.Table, error) {
	if err := at.Validate(s.kind); err != nil {
		return nil, err
	}
	table, err := s.driver.Table(at, layout)
	if err != nil {
		return nil, err
	}
	if layout.Composites != nil {
		if _, ok := s.driver.(*sql.Database); !ok {
			return nil, errors.New("columns: only a database's ref can have them")
		}
		table = &compositeTable{table, layout.Composites}
	}
	return &guardedTable{table, layout.Key, s.guard, s.kind}, nil
}

// Close releases the source's connections, memory and child process.
func (s *Source) Close() error { return s.driver.Close() }

// Config is one entry under `sources:`.
type Config = spec.Config

// Location holds the keys of one entry under `records:` that depend on the
// type of its source.
type Location = spec.Location
