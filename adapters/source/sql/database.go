// Package sql reads PostgreSQL, MySQL, MariaDB and SQLite.
//
// One builder writes every statement, from what a dialect says of each column.
// A test is either given query.Filter.Holds' exact meaning, whatever the column's
// collation, or is weakened and reported as such.
package sql

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
)

// An engine runs statements on a pool of read-only connections. Its errors are
// safe to log, and it stops the statement in the database when ctx ends.
type engine interface {
	// run calls row for each row, whose cells are valid only during that call.
	run(ctx context.Context, text string, args []any, row func([]cell) error) error
	// columnsOf names a statement's columns and their types.
	columnsOf(ctx context.Context, text string) ([]definition, error)
	// version changes whenever the data may have, and is "" if that cannot be told.
	version() string
	close()
}

// A dialect is how one database's SQL differs from the others'.
type dialect interface {
	quote(name string) string
	// column decides how a column is read, compared and ordered.
	column(d definition, declared query.Column) *column
	catalog() catalogQueries
	// placeholder is the mark of the nth parameter, from 1.
	placeholder(n int) string
	// value binds a cell for comparison with c.native.
	value(s *statement, c *column, v cell) string
	// text binds text for comparison with c.bytes.
	text(s *statement, c *column, text string) string
	// in tests c.native against one or more values.
	in(s *statement, c *column, values []cell) string
	// test translates one leaf of a filter.
	test(s *statement, c *column, f query.Filter) condition
	// nullsLast is an ORDER BY term for an expression that can be null.
	nullsLast(expression string, descending bool) string
}

// A Database is one SQL source.
type Database struct {
	engine  engine
	dialect dialect
	// scans caps the reads that may be slow, which are all but those of one key, so that
	// they leave a quarter of the connections to the others.
	scans driver.Slots
}

func newDatabase(e engine, d dialect, connections int) *Database {
	return &Database{e, d, make(driver.Slots, max(1, connections*3/4))}
}

// Open prepares a pool without connecting.
func Open(c spec.Config) (*Database, error) {
	switch c.Type {
	case spec.Postgres:
		return openPostgres(c)
	case spec.MySQL:
		return openMySQL(c)
	}
	return openSQLite(c)
}

// Table implements driver.Driver.
func (db *Database) Table(at spec.Location, layout query.Layout) (query.Table, error) {
	probes, err := lru.New[string, int](64)
	t := &table{db: db, at: at, layout: layout, describing: make(driver.Slots, 1), probes: probes}
	if layout.Keyless() {
		t.layout.Key = nil
		return keylessTable{t}, err
	}
	t.batcher = newBatcher(t.readKeys)
	return t, err
}

// Ping implements driver.Driver.
func (db *Database) Ping(ctx context.Context) error {
	_, err := db.relations(ctx)
	return err
}

// Close implements driver.Driver.
func (db *Database) Close() error {
	db.engine.close()
	return nil
}

// strings runs a statement with a small result, and returns it as text.
func (db *Database) strings(ctx context.Context, text string, args ...any) ([][]string, error) {
	var rows [][]string
	err := db.engine.run(ctx, text, args, func(cells []cell) error {
		row := make([]string, len(cells))
		for i, c := range cells {
			row[i] = string(c.Data)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}
