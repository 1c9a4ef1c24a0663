package sql

import (
	"context"
	"math"
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// chunk is the most ids of one field in one statement, well inside every
// database's limit on parameters.
const chunk = 500

// Lookup implements query.Table.
func (t *table) Lookup(ctx context.Context, by []query.Match, limit int) ([]record.Value, error) {
	limit = min(limit, math.MaxInt32)
	if len(by) == 1 && len(by[0].IDs) == 1 && len(t.layout.Key) == 1 && by[0].Field == t.layout.Key[0] {
		return t.batcher.lookup(ctx, by[0].IDs[0], limit)
	}
	if !t.db.scans.Take(ctx) {
		return nil, query.ErrOverLimit
	}
	defer t.db.scans.Release()
	p, err := t.plan(ctx)
	if err != nil {
		return nil, err
	}
	var plain []query.Match
	for _, m := range by {
		if p.column(m.Field) != nil {
			plain = append(plain, query.Match{Field: m.Field, IDs: slices.Compact(slices.Sorted(slices.Values(m.IDs)))})
		}
	}
	if len(plain) == 0 {
		return nil, driver.Localf("%w by a field inside a JSON column; select it as a column in a query", query.ErrSearchUnsupported)
	}
	rows, err := t.readChunks(ctx, p, plain, limit)
	p.arrange(rows)
	return rows, err
}

func (t *table) readChunks(ctx context.Context, p *plan, by []query.Match, limit int) ([]record.Value, error) {
	long := slices.IndexFunc(by, func(m query.Match) bool { return len(m.IDs) > chunk })
	if long < 0 {
		return t.readMatches(ctx, p, by, limit)
	}
	var rows []record.Value
	part := slices.Clone(by)
	for ids := range slices.Chunk(by[long].IDs, chunk) {
		part[long].IDs = ids
		more, err := t.readChunks(ctx, p, part, limit-len(rows))
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// readMatches returns exactly the rows that match, so that no row comes in two chunks.
func (t *table) readMatches(ctx context.Context, p *plan, by []query.Match, limit int) ([]record.Value, error) {
	s := statement{dialect: t.db.dialect}
	where := always
	for _, m := range by {
		where = both(where, s.identifies(p.column(m.Field), m.IDs))
	}
	if where == never {
		return nil, nil
	}
	text := p.selection + " WHERE " + where.sql + " LIMIT " + s.bind(int64(limit)+1)
	text, args := s.finish(text)
	r, err := t.read(ctx, p, text, args, limit)
	if r.more() {
		return nil, query.ErrTooManyRows
	}
	if !where.exact {
		matches := driver.Matcher(by)
		r.rows = slices.DeleteFunc(r.rows, func(row record.Value) bool { return !matches(row) })
	}
	return r.rows, err
}

// readKeys returns the rows that have one of these values of a one-column key,
// and perhaps others, with the position of the key among their members.
func (t *table) readKeys(ctx context.Context, ids []string, limit int) (rows []record.Value, key int, err error) {
	p, err := t.plan(ctx)
	if err != nil {
		return nil, 0, err
	}
	c := *p.key[0]
	key = slices.Index(p.names, c.name)
	if !p.unique || c.class == classDynamic || c.narrow {
		rows, err = t.readMatches(ctx, p, []query.Match{{Field: c.name, IDs: ids}}, limit)
		p.arrange(rows)
		return rows, key, err
	}
	// A unique key bounds the result, so the statement needs no limit or second test.
	values := c.members(ids)
	if len(values) == 0 {
		return nil, key, nil
	}
	c.uniqueKey = true
	s := statement{dialect: t.db.dialect}
	text, args := s.finish(p.selection + " WHERE " + s.dialect.in(&s, &c, values))
	r, err := t.read(ctx, p, text, args, math.MaxInt)
	return r.rows, key, err
}

// arrange gives rows an order that does not depend on the database's plan: by
// key, and then by content.
func (p *plan) arrange(rows []record.Value) {
	slices.SortFunc(rows, func(a, b record.Value) int {
		for _, c := range p.key {
			if order := (query.Sort{}).Order(a.At(c.name), b.At(c.name)); order != 0 {
				return order
			}
		}
		return strings.Compare(string(record.AppendJSON(nil, a)), string(record.AppendJSON(nil, b)))
	})
}
