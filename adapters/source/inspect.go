package source

import (
	"context"
	"iter"
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/adapters/source/sql"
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
// or the one empty Location of another file. Partitions, and the tables of extensions, are left out.
func (s *Source) Locations(ctx context.Context) ([]driver.Listing, error) {
	catalog, ok := s.driver.(driver.Catalog)
	if !ok {
		return nil, ErrNoCatalog
	}
	locations, err := catalog.Locations(ctx)
	return locations, driver.Explain(err)
}

// Locate finds the sheet of a workbook's record that names none: the one with most of its columns.
// It returns any other location as it is.
func (s *Source) Locate(ctx context.Context, at Location, columns []string) (Location, error) {
	if s.kind != spec.File || at.Sheet != "" {
		return at, nil
	}
	sheets, err := s.Locations(ctx)
	if len(sheets) < 2 {
		return at, err
	}
	most := 0
	for _, sheet := range sheets {
		description, _ := s.Describe(ctx, sheet.Location) // a sheet of something else need not be readable
		held := 0
		for _, column := range description.Columns {
			if slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
				held++
			}
		}
		if held > most {
			at, most = sheet.Location, held
		}
	}
	return at, nil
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

// SampleRows is the usual size of a sample.
const SampleRows = 10_000

// serviceShare makes a service's sample smaller, since each record can cost it a request.
const serviceShare = 10

// Sample returns rows with the layout's columns or, if it has none, with all of them
// and their JSON and arrays parsed. A file gives every row, a database about n from all
// over the table, and a service the first tenth of n in its list: without a search,
// query.ErrSearchUnsupported.
func (s *Source) Sample(ctx context.Context, at Location, layout query.Layout, n int) (iter.Seq[record.Value], error) {
	if catalog, ok := s.driver.(driver.Catalog); ok {
		rows, err := catalog.Sample(ctx, at, layout, n)
		return rows, driver.Explain(err)
	}
	if at.Search == nil {
		return nil, query.ErrSearchUnsupported
	}
	if len(layout.Key) == 0 { // the records cannot be read again one by one
		at = Location{Search: at.Search}
	}
	table, err := s.Table(at, layout)
	if err != nil {
		return nil, err
	}
	var rows []record.Value
	search := query.Search{Limit: max(n/serviceShare, 1), AnyKeyOrder: true}
	for more := true; more && err == nil; {
		var page query.Page
		page, err = table.Search(query.Patient(ctx), search)
		rows, search.After = append(rows, page.Rows...), page.Next
		more = page.Next != "" && len(rows) < search.Limit
	}
	return slices.Values(rows), err
}

// Identifies reports whether every row at a location, not only those of a sample, has
// a value of its own in a column. d describes the location.
func (s *Source) Identifies(ctx context.Context, at Location, d driver.Description, column string) (bool, error) {
	required := slices.ContainsFunc(d.Columns, func(c driver.Column) bool { return c.Name == column && c.Required })
	if required && slices.ContainsFunc(d.Unique, func(names []string) bool { return slices.Equal(names, []string{column}) }) {
		return true, nil
	}
	db, ok := s.driver.(*sql.Database)
	if !ok { // a file's description comes from all its rows
		return false, nil
	}
	unique, err := db.Identifies(ctx, at, column)
	return unique, driver.Explain(err)
}
