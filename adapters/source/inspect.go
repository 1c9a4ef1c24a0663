package source

import (
	"context"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// ErrNoCatalog is returned for a service (rest, nats, mcp), which cannot say what it holds.
var ErrNoCatalog = driver.Localf("the source cannot list or describe its records")

// Ping reports whether the source can be reached and accepts Scrim's
// credentials. Like the rest of this file it is for operators' commands, so only
// ctx limits its time.
func (s *Source) Ping(ctx context.Context) error { return driver.Explain(s.driver.Ping(ctx)) }

// Locations lists the tables and views of a database, the sheets of a workbook,
// or the one empty Location of another file.
func (s *Source) Locations(ctx context.Context) ([]Location, error) {
	catalog, ok := s.driver.(driver.Catalog)
	if !ok {
		return nil, ErrNoCatalog
	}
	locations, err := catalog.Locations(ctx)
	return locations, driver.Explain(err)
}

// Describe returns all the columns at a location, declared or not, with its keys.
func (s *Source) Describe(ctx context.Context, at Location) (driver.Description, error) {
	catalog, ok := s.driver.(driver.Catalog)
	if !ok {
		return driver.Description{}, ErrNoCatalog
	}
	description, err := catalog.Describe(ctx, at)
	return description, driver.Explain(err)
}

// Sample returns up to n rows with all their columns, JSON and arrays parsed. A
// service needs a search to give any: without one, query.ErrSearchUnsupported.
func (s *Source) Sample(ctx context.Context, at Location, n int) ([]record.Value, error) {
	if catalog, ok := s.driver.(driver.Catalog); ok {
		rows, err := catalog.Sample(ctx, at, n)
		return rows, driver.Explain(err)
	}
	if at.Search == nil {
		return nil, query.ErrSearchUnsupported
	}
	table, err := s.Table(Location{Search: at.Search}, query.Layout{})
	if err != nil {
		return nil, err
	}
	page, err := table.Search(query.Patient(ctx), query.Search{Limit: n})
	return page.Rows[:min(n, len(page.Rows))], err
}
