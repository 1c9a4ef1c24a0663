package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
)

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
		if c.class == classBinary { // text, digests and ids do not sort as their bytes do
			return orderByKey, nil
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
	case c.sortedBytes > 0:
		return fmt.Sprintf("LENGTH(%s) > %d", c.bytes, c.sortedBytes)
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
