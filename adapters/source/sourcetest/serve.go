// Package sourcetest serves given rows from a real source of each kind, for
// the contract suite beside it and for tests of the whole product.
package sourcetest

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"scrim/adapters/source"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/test/testbed/must"
)

// A Kind is a type of source, or one format of the type "file".
type Kind string

// The kinds.
const (
	SQLite    Kind = "sqlite"
	Postgres  Kind = "postgres"
	MySQL     Kind = "mysql"
	REST      Kind = "rest"
	NATS      Kind = "nats"
	MCP       Kind = "mcp"
	CSV       Kind = "csv"
	JSONLines Kind = "jsonl"
	Workbook  Kind = "xlsx"
)

// Other servers for the kinds Postgres and MySQL, of which the usual one is MariaDB.
const (
	PgBouncer   Kind = "pgbouncer"
	OracleMySQL Kind = "oracle-mysql"
)

var usual = map[Kind]Kind{PgBouncer: Postgres, OracleMySQL: MySQL}

// Usual returns the kind for which k is another server, or else k.
func (k Kind) Usual() Kind { return cmp.Or(usual[k], k) }

// Each runs a test on each of kinds, and on the other servers for them, all at once.
func Each(t *testing.T, kinds []Kind, test func(*testing.T, Kind)) {
	t.Parallel()
	for _, kind := range slices.Concat(kinds, []Kind{PgBouncer, OracleMySQL}) {
		if slices.Contains(kinds, kind.Usual()) {
			t.Run(string(kind), func(t *testing.T) {
				t.Parallel()
				test(t, kind)
			})
		}
	}
}

// Kinds lists the usual kinds. Each can search.
var Kinds = []Kind{SQLite, Postgres, MySQL, REST, NATS, MCP, CSV, JSONLines, Workbook}

// Data is a table to serve.
//
// A row is an object with a member for each column, which is null or of the
// column's Type. Every kind gives these back as they are, except that a CSV file
// or workbook has null for empty text, and that a TypeNumber keeps its value
// (up to 15 digits, 6 after the point) but not its trailing zeros. A datetime
// is written 2006-01-02T15:04:05.
type Data struct {
	Layout query.Layout
	Rows   []record.Value
	// Repeats says that rows may share a key, so a database gets no primary key.
	Repeats bool
}

// Serve puts data in a new source, which lasts until the test ends. A database
// gets a collation that ignores case where it has one. A service lists a few rows
// a page, and has a parameter for each of the layout's Lookups.
func Serve(t testing.TB, kind Kind, data Data) (source.Config, source.Location) {
	t.Helper()
	switch kind.Usual() {
	case SQLite, Postgres, MySQL:
		return serveSQL(t, kind, data)
	case NATS:
		return serveNATS(t, data)
	case MCP:
		return serveMCP(t, data)
	case CSV:
		return File(t, "data.csv", data.csv(t)), source.Location{}
	case JSONLines:
		return File(t, "data.jsonl", data.jsonLines()), source.Location{}
	case Workbook:
		return File(t, "data.xlsx", data.workbook(t)), source.Location{}
	}
	return serveREST(t, data)
}

// Open opens a source until the test ends.
func Open(t testing.TB, c source.Config) *source.Source {
	t.Helper()
	s, err := source.Open("test", c, zerolog.Nop())
	must.OK(t, err)
	t.Cleanup(func() { must.OK(t, s.Close()) })
	return s
}

// Table opens a source and one table of it. Unless c sets a timeout, it is long
// enough for a busy machine.
func Table(t testing.TB, c source.Config, at source.Location, layout query.Layout) query.Table {
	t.Helper()
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	table, err := Open(t, c).Table(at, layout)
	must.OK(t, err)
	return table
}

// Layout declares columns without types, the first being the key.
func Layout(columns ...string) query.Layout {
	layout := query.Layout{Key: slices.Clone(columns[:1])}
	for _, name := range columns {
		layout.Columns = append(layout.Columns, query.Column{Name: name})
	}
	return layout
}

// Lookup returns, as JSON, the rows whose field has one of ids.
func Lookup(t testing.TB, table query.Table, field string, ids ...string) (string, error) {
	rows, err := table.Lookup(t.Context(), []query.Match{{Field: field, IDs: ids}}, 10_000)
	return JSON(rows), err
}

// JSON writes rows as an array.
func JSON(rows []record.Value) string { return string(record.AppendJSON(nil, record.ArrayValue(rows))) }

// Rows reads an array of rows.
func Rows(t testing.TB, text string) []record.Value {
	t.Helper()
	v, err := record.Parse([]byte(text))
	must.OK(t, err)
	return v.Items()
}

func tempFile(t testing.TB, name string) string { return filepath.Join(t.TempDir(), name) }

// Secret stands for data in tests: Fails checks that no error holds it.
const Secret = "patrick"

// Fails checks that err says want, and does not quote Secret or an address.
func Fails(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToLower(err.Error()), Secret) || strings.Contains(err.Error(), "127.0.0.1") {
		t.Errorf("got the error %q; want a value-free one with %q", err, want)
	}
}

// Finds checks the rows that have an id in the column "id".
func Finds(t testing.TB, table query.Table, id, want string) {
	t.Helper()
	if got, err := Lookup(t, table, "id", id); got != want || err != nil {
		t.Errorf("id %q:\n got %s, %v\nwant %s", id, got, err, want)
	}
}

// SearchAll returns the first page of a search, with the rows of all its pages.
func SearchAll(t testing.TB, table query.Table, s query.Search) (all query.Page, err error) {
	for n := 0; err == nil && (n == 0 || s.After != ""); n++ {
		var page query.Page
		page, err = table.Search(t.Context(), s)
		if s.After = page.Next; n == 0 {
			all = page
		} else {
			all.Rows = append(all.Rows, page.Rows...)
		}
		if n > 10_000 {
			t.Fatal("the pages never end")
		}
	}
	return all, err
}
