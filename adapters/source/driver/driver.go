// Package driver is what the kinds of source have in common: the interface that
// each implements, errors that are safe to log, and the concurrency cap.
package driver

import (
	"context"
	"iter"

	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// A Driver reaches one source. It connects on first use, and again after a failure.
type Driver interface {
	// Table does not reach the source.
	Table(spec.Location, query.Layout) (query.Table, error)
	Ping(context.Context) error
	Close() error
}

// A Catalog is a Driver whose source can say what it holds.
type Catalog interface {
	// Locations lists the tables, views or sheets.
	Locations(context.Context) ([]Listing, error)
	Describe(context.Context, spec.Location) (Description, error)
	// Sample reads the layout's columns, or all if it has none. The rows can be gone through more than once.
	Sample(ctx context.Context, at spec.Location, layout query.Layout, rows int) (iter.Seq[record.Value], error)
}

// A Listing is a table, view or sheet that a source holds.
type Listing struct {
	spec.Location
	// In names its schema, even where the Location needs none.
	In   string
	View bool
	// Elsewhere says that it is in another database than the one that the connection names.
	Elsewhere bool
}

// A Description is what a source knows of one table, view, query, file or sheet.
type Description struct {
	View        bool
	Columns     []Column
	PrimaryKey  []string
	Unique      [][]string // sets of columns that no two rows share, the primary key included
	ForeignKeys []ForeignKey
}

// A Column is one top-level name of a row.
type Column struct {
	Name     string
	Type     query.Type
	Native   string // the database's own name for the type
	Document bool   // it holds JSON or an array, inside which fields can be declared
	Required bool
	Indexed  bool // an equality test on it alone needs no scan
}

// A ForeignKey says that Columns hold the References of a row in To.
type ForeignKey struct {
	Columns    []string
	To         spec.Location
	References []string
}

// ErrCannot is total.ErrCannot, from a source that is working.
var ErrCannot = Localf("%w", total.ErrCannot)

// Target returns the driver's own table that a link leads to.
func Target(link *total.Link) query.Table {
	table := link.To
	for {
		wrapper, ok := table.(interface{ Unwrap() query.Table })
		if !ok {
			return table
		}
		table = wrapper.Unwrap()
	}
}
