package sql

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// planLife is how long a table's definition is trusted while nothing fails.
const planLife = time.Minute

type table struct {
	db     *Database
	at     spec.Location
	layout query.Layout

	current    atomic.Pointer[plan]
	describing driver.Slots
	batcher    *batcher
	probes     *lru.Cache[string, int]
}

// A plan joins what is declared of a table with what the database says of it.
type plan struct {
	made      time.Time
	from      string
	selection string // SELECT ... FROM ...
	names     []string
	columns   []*column
	key       []*column
	unique    bool
	types     map[string]query.Type
}

// column returns the plain column that a field names, or nil for a field inside a document.
func (p *plan) column(field string) *column {
	if i := slices.Index(p.names, field); i >= 0 && p.columns[i].class != classDocument {
		return p.columns[i]
	}
	return nil
}

func (t *table) plan(ctx context.Context) (*plan, error) {
	stale := t.current.Load()
	if stale != nil && time.Since(stale.made) < planLife {
		return stale, nil
	}
	if !t.describing.Take(ctx) {
		return nil, ctx.Err()
	}
	defer t.describing.Release()
	if p := t.current.Load(); p != nil && p != stale {
		return p, nil
	}
	s, err := t.db.survey(ctx, t.at)
	if err != nil {
		return nil, err
	}
	p, err := t.db.plan(s, t.layout)
	t.current.Store(p)
	return p, err
}

func (db *Database) plan(s survey, layout query.Layout) (*plan, error) {
	p := &plan{made: time.Now(), from: s.from, types: map[string]query.Type{}}
	var actual, reads, key []string
	for _, def := range s.columns {
		actual = append(actual, def.name)
	}
	for _, declared := range layout.Columns {
		i := driver.FindName(actual, declared.Name)
		if i < 0 {
			return nil, driver.Localf("no such column %q; remove it from fields or correct its name", declared.Name)
		}
		c := db.dialect.column(s.columns[i], declared)
		c.name, c.required = declared.Name, s.columns[i].required
		c.short = shortNumbers.MatchString(s.columns[i].native)
		c.keys = slices.Contains(layout.Key, c.name) || slices.Contains(layout.Lookups, c.name)
		if declared.Document {
			c.class = classDocument
		} else if c.kind != "" {
			p.types[c.name] = c.kind
		}
		if slices.Contains(layout.Key, c.name) {
			key = append(key, actual[i])
		}
		p.names, p.columns, reads = append(p.names, c.name), append(p.columns, c), append(reads, c.read)
	}
	for _, name := range layout.Key {
		c := p.column(name)
		if c == nil {
			return nil, driver.Localf("key %q is not a plain column; select it as one in a query", name)
		}
		p.key = append(p.key, c)
	}
	p.unique = slices.ContainsFunc(s.unique, func(columns []string) bool {
		return !slices.ContainsFunc(columns, func(name string) bool { return !slices.Contains(key, name) })
	})
	p.selection = "SELECT " + strings.Join(reads, ", ") + " FROM " + p.from
	return p, nil
}

// Types implements query.Table.
func (t *table) Types(ctx context.Context) (map[string]query.Type, error) {
	p, err := t.plan(ctx)
	if err != nil {
		return nil, err
	}
	return p.types, nil
}

// read is Database.read, and has the table described again after a failure,
// which a changed definition may have caused.
func (t *table) read(ctx context.Context, p *plan, text string, args []any, keep int) (result, error) {
	r, err := t.db.read(ctx, p, text, args, keep)
	if err != nil && ctx.Err() == nil {
		t.current.CompareAndSwap(p, nil)
	}
	return r, err
}

type result struct {
	rows []record.Value
	// If there were more rows than were to be kept, the two on either side of the cut.
	last, next []cell
}

func (r result) more() bool { return r.next != nil }

func cloneCells(cells []cell) []cell {
	clone := make([]cell, len(cells))
	for i, v := range cells {
		clone[i] = cell{v.As, slices.Clone(v.Data)}
	}
	return clone
}

// read returns the first keep rows of a result.
func (db *Database) read(ctx context.Context, p *plan, text string, args []any, keep int) (r result, err error) {
	reader := rowReader{plan: p}
	err = db.engine.run(ctx, text, args, func(cells []cell) error {
		if len(r.rows) == keep {
			r.next = cloneCells(cells)
			return nil
		}
		row, err := reader.row(cells)
		if r.rows = append(r.rows, row); len(r.rows) == keep {
			r.last = cloneCells(cells)
		}
		return err
	})
	if err != nil {
		return result{}, err
	}
	return r, nil
}

// each visits the rows of a result of any size.
func (db *Database) each(ctx context.Context, p *plan, text string, args []any, visit func(row record.Value)) error {
	reader := rowReader{plan: p}
	return db.engine.run(ctx, text, args, func(cells []cell) error {
		row, err := reader.row(cells)
		if err == nil {
			visit(row)
		}
		return err
	})
}

type rowReader struct {
	*plan
	text []byte
}

func (r *rowReader) row(cells []cell) (_ record.Value, err error) {
	values := make([]record.Value, len(cells))
	for i, v := range cells {
		var kind record.Kind
		if r.text, kind, err = r.columns[i].render(r.text[:0], v); err == nil {
			values[i], err = r.columns[i].value(kind, string(r.text))
		}
		if err != nil {
			return record.Value{}, err
		}
	}
	return record.ObjectValue(r.names, values), nil
}

func limitClause(rows int) string { return " LIMIT " + strconv.Itoa(rows) }
