package sql

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A cursor continues a search after the last row of a page.
type cursor struct {
	Ordering ordering
	Total    int
	After    []cell // that row's value for each term of the order
}

// Search implements query.Table.
func (t *table) Search(ctx context.Context, q query.Search) (query.Page, error) {
	if !t.db.scans.Take(ctx) {
		return query.Page{}, query.ErrOverLimit
	}
	defer t.db.scans.Release()
	page, err := t.search(ctx, q, true)
	if errors.Is(err, errSortMemory) && q.After == "" {
		return t.search(ctx, q, false) // and fetch sorts
	}
	return page, err
}

func (t *table) search(ctx context.Context, q query.Search, maySort bool) (query.Page, error) {
	p, err := t.plan(ctx)
	if err != nil {
		return query.Page{}, err
	}
	s := &statement{dialect: t.db.dialect}
	where := s.where(p, q.Where)
	if !where.fits() {
		where = unknown
	}
	for _, c := range p.key {
		where = both(where, c.keyed())
	}
	at := cursor{Ordering: orderByKey}
	if q.After == "" && maySort {
		at.Ordering, err = t.ordering(ctx, s, p, q, where)
	} else if q.After != "" && json.Unmarshal([]byte(q.After), &at) != nil {
		err = driver.ErrPosition
	}
	if err != nil {
		return query.Page{}, err
	}
	return t.searchFrom(ctx, s, p, q, where, at)
}

func (t *table) searchFrom(ctx context.Context, s *statement, p *plan, q query.Search, where condition, at cursor) (query.Page, error) {
	terms := p.terms(q, at.Ordering)
	page := query.Page{Sorted: at.Ordering != orderByKey, Unique: p.unique}
	page.Exact = where.exact && page.Sorted && page.Unique

	skip := 0
	if q.After != "" && len(at.After) != len(terms) {
		return query.Page{}, driver.ErrPosition
	}
	firstExact := q.After == "" && page.Exact
	if firstExact {
		skip = q.Skip
	}
	r, err := t.readPage(ctx, s, p, window{where, terms, at.After, skip, q.Limit})
	if err == nil && r.more() {
		at.After = nil
		for _, term := range terms {
			at.After = append(at.After, r.last[slices.Index(p.columns, term.column)])
		}
		if !p.unique {
			r.rows, err = t.withTies(ctx, s, p, r, terms, both(where, s.level(terms, at.After)))
		}
	}
	if err != nil {
		return query.Page{}, err
	}
	if firstExact && q.Count {
		if at.Total = skip + len(r.rows); r.more() || skip > 0 && len(r.rows) == 0 {
			at.Total, err = t.count(ctx, s, p, where)
		}
	}
	page.Rows, page.Total = r.rows, at.Total
	if r.more() && err == nil {
		var next []byte
		next, err = json.Marshal(at)
		page.Next = string(next)
	}
	return page, err
}

// A window is one page of the rows that pass a condition.
type window struct {
	where       condition
	terms       []term
	after       []cell
	skip, limit int
}

func (t *table) readPage(ctx context.Context, s *statement, p *plan, w window) (result, error) {
	if first := w.terms[0]; first.nullable && (w.after == nil || w.after[0].As != storedNull) {
		// An index cannot always give nulls last, but they matter only once the values run out.
		values := w
		values.where, values.terms = both(w.where, first.column.held(true)), slices.Clone(w.terms)
		values.terms[0].nullable = false
		if r, err := t.readPage(ctx, s, p, values); err != nil || r.more() {
			return r, err
		}
	}
	if w.after != nil {
		w.where = both(w.where, s.after(w.terms, w.after))
	}
	text, args := s.finish(p.selection + " WHERE " + w.where.sql + s.orderBy(w.terms) + limitClause(w.limit+1) + " OFFSET " + s.bind(int64(w.skip)))
	return t.read(ctx, p, text, args, w.limit)
}

// maxTies is the most rows of one key that a search reads.
const maxTies = 100_000

// withTies completes a page that ends among rows of one key, since the next
// page starts after all of them.
func (t *table) withTies(ctx context.Context, s *statement, p *plan, r result, terms []term, level condition) ([]record.Value, error) {
	tied := func(row record.Value) bool {
		return !slices.ContainsFunc(terms, func(t term) bool {
			next, _ := t.column.released(r.next[slices.Index(p.columns, t.column)]) // a fault shows when that row is read
			return query.Sort{}.Order(row.At(t.column.name), next) != 0
		})
	}
	if !tied(r.rows[len(r.rows)-1]) {
		return r.rows, nil
	}
	text, args := s.finish(p.selection + " WHERE " + level.sql + limitClause(maxTies+1))
	ties, err := t.read(ctx, p, text, args, maxTies)
	if ties.more() {
		return nil, query.ErrTooManyRows
	}
	p.arrange(ties.rows)
	return append(slices.DeleteFunc(r.rows, tied), ties.rows...), err
}

func (t *table) count(ctx context.Context, s *statement, p *plan, where condition) (int, error) {
	text, args := s.finish("SELECT COUNT(*) FROM " + p.from + " WHERE " + where.sql)
	rows, err := t.db.strings(ctx, text, args...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(rows[0][0])
}
