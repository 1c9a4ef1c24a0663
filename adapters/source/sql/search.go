package sql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"scrim/adapters/source/driver"
	"scrim/pipeline/query"
	"scrim/pipeline/record"
)

// A cursor continues a search after the last row of a page.
type cursor struct {
	Ordering ordering
	Total    int
	After    []cell // that row's value for each term of the order
}

// ordering is how a search is ordered, which its first page decides.
type ordering uint8

const (
	orderPlain    ordering = iota // the database's order of the columns is the one asked for
	orderCollated                 // it needs SQLite's collation of ours
	orderByKey                    // the database cannot give it
)

// A term is one column of an ORDER BY.
type term struct {
	column     *column
	expression string
	descending bool
	nullable   bool
	anyOrder   bool
}

// Search implements query.Table.
func (t *table) Search(ctx context.Context, q query.Search) (query.Page, error) {
	p, err := t.plan(ctx)
	if err != nil {
		return query.Page{}, err
	}
	s := &statement{dialect: t.db.dialect}
	where := s.where(p, q.Where)
	for _, c := range p.key {
		if !c.required {
			where = both(where, c.held(true))
		}
	}
	var at cursor
	if q.After == "" {
		at.Ordering, err = t.ordering(ctx, s, p, q, where)
	} else if json.Unmarshal([]byte(q.After), &at) != nil {
		err = errCursor
	}
	if err != nil {
		return query.Page{}, err
	}
	terms := p.terms(q, at.Ordering)
	page := query.Page{Sorted: at.Ordering != orderByKey, Unique: p.unique}
	page.Exact = where.exact && page.Sorted && page.Unique

	rest, skip := where, 0
	switch {
	case q.After != "" && len(at.After) != len(terms):
		return query.Page{}, errCursor
	case q.After != "":
		rest = both(where, s.after(terms, at.After))
	case page.Exact:
		skip = q.Skip
	}
	text, args := s.finish(p.selection + " WHERE " + rest.sql + s.orderBy(terms) + limitClause(q.Limit+1) + " OFFSET " + s.bind(int64(skip)))
	r, err := t.read(ctx, p, text, args, q.Limit)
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
	if page.Exact && q.Count && q.After == "" {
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

var errCursor = driver.Localf("the position belongs to another search; start this one again")

func (t *table) count(ctx context.Context, s *statement, p *plan, where condition) (int, error) {
	text, args := s.finish("SELECT COUNT(*) FROM " + p.from + " WHERE " + where.sql)
	rows, err := t.db.strings(ctx, text, args...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(rows[0][0])
}

// terms returns the order of a search: its sort, where that can be had, and the key.
func (p *plan) terms(q query.Search, o ordering) []term {
	var terms []term
	tests := driver.Required(q.Where)
	add := func(c *column, descending, anyOrder bool) {
		if c == nil || slices.ContainsFunc(terms, func(t term) bool { return t.column == c }) {
			return
		}
		t := term{column: c, expression: c.native, descending: descending, anyOrder: anyOrder}
		t.nullable = !c.required && !slices.Contains(p.key, c) &&
			!slices.ContainsFunc(tests, func(f query.Filter) bool { return f.Field == c.name && f.Operator != query.IsNull })
		switch {
		case anyOrder && p.unique:
			// No two keys are equal under the column's own collation, so none is skipped.
		case o == orderCollated:
			t.expression += " COLLATE " + sqliteCollation
		case c.class == classText || c.class == classDynamic:
			t.expression = c.bytes
		}
		terms = append(terms, t)
	}
	if o != orderByKey {
		for _, by := range q.Sort {
			add(p.column(by.Field), by.Descending, false)
		}
	}
	for _, c := range p.key {
		add(c, false, q.AnyKeyOrder || o == orderByKey)
	}
	return terms
}

func (s *statement) orderBy(terms []term) string {
	parts := make([]string, len(terms))
	for i, t := range terms {
		if parts[i] = t.expression + direction(t.descending); t.nullable {
			parts[i] = s.dialect.nullsLast(t.expression, t.descending)
		}
	}
	return " ORDER BY " + strings.Join(parts, ", ")
}

func (s *statement) bindFor(t term, v cell) string {
	if t.column.class == classText && t.expression == t.column.bytes {
		return s.dialect.text(s, t.column, string(v.Data))
	}
	return s.dialect.value(s, t.column, v)
}

// level selects the rows that sort equal to the one with these values.
func (s *statement) level(terms []term, values []cell) condition {
	all := always
	for i, t := range terms {
		if values[i].As == storedNull {
			all = both(all, exactly(t.column.native+" IS NULL"))
		} else {
			all = both(all, exactly(t.expression+" = "+s.bindFor(t, values[i])))
		}
	}
	return all
}

// after selects the rows that follow the one with these values.
func (s *statement) after(terms []term, values []cell) condition {
	if len(terms) == 0 {
		return never
	}
	t, rest := terms[0], s.after(terms[1:], values[1:])
	isNull := exactly(t.column.native + " IS NULL")
	if values[0].As == storedNull {
		return both(isNull, rest)
	}
	value, operator := s.bindFor(t, values[0]), " >"
	if t.descending {
		operator = " <"
	}
	later := exactly(t.expression + operator + " " + value)
	if rest != never { // in the form that lets an index start at the value
		later = both(exactly(t.expression+operator+"= "+value), anyOf(later, rest))
	}
	if t.nullable {
		return anyOf(later, isNull)
	}
	return later
}

// ordering finds out whether the database orders the matching rows as Sort.Order does.
func (t *table) ordering(ctx context.Context, s *statement, p *plan, q query.Search, where condition) (ordering, error) {
	if slices.ContainsFunc(q.Sort, func(by query.Sort) bool { return p.column(by.Field) == nil }) {
		return orderByKey, nil
	}
	result := orderPlain
	for _, term := range p.terms(q, orderPlain) {
		c := term.column
		if term.anyOrder {
			continue
		}
		from := " FROM " + p.from + " WHERE " + where.sql + " AND "
		if odd := s.misplaced(c); odd != "" {
			if n, err := t.probe(ctx, s, "SELECT 1"+from+odd+" LIMIT 1"); n > 0 || err != nil {
				return orderByKey, err
			}
		}
		if c.class != classText && c.class != classDynamic {
			continue
		}
		// Times held as text sort by code point only if all are written alike.
		n, err := t.probe(ctx, s, fmt.Sprintf(
			`SELECT DISTINCT LENGTH(%[1]s), SUBSTR(%[1]s, 11, 1), CASE WHEN %[1]s LIKE '%%Z' THEN 'Z' `+
				`WHEN %[1]s LIKE '%%+__:__' OR %[1]s LIKE '%%-__:__' THEN SUBSTR(%[1]s, LENGTH(%[1]s) - 5) END`+
				`%[2]s%[3]s >= %[4]s AND %[3]s < %[5]s AND (%[1]s LIKE '____-__-__' OR %[1]s LIKE '____-__-___%%:%%') LIMIT 2`,
			c.text, from, c.bytes, s.dialect.text(s, c, "0000-"), s.dialect.text(s, c, ":")))
		if err != nil || n > 1 && c.class == classText {
			return orderByKey, err
		}
		if n > 1 {
			result = orderCollated
		}
	}
	return result, nil
}

// misplaced selects the rare values that the database sorts elsewhere than
// Sort.Order does, and is "" for a column that can hold none.
func (s *statement) misplaced(c *column) string {
	switch {
	case c.loose:
		return c.native + " NOT IN (0, 1)"
	case c.specials != nil && c.class.numeric():
		return s.dialect.in(s, c, []cell{textCell("-Infinity")})
	case c.class == classDynamic:
		return "(" + c.bytes + " >= x'' OR " + c.bytes + " IN (9e999, -9e999))"
	}
	return ""
}

// probe counts the rows of a statement. It remembers the last answers for as
// long as the engine can tell that nothing has changed.
func (t *table) probe(ctx context.Context, s *statement, text string) (int, error) {
	text, args := s.finish(text)
	version := t.db.engine.version()
	question := fmt.Sprintf("%s %s %#v", version, text, args)
	if n, ok := t.probes.Get(question); ok {
		return n, nil
	}
	rows, err := t.db.strings(ctx, text, args...)
	if err == nil && version != "" {
		t.probes.Add(question, len(rows))
	}
	return len(rows), err
}
