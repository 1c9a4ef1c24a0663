package sql

import (
	"maps"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// where translates a filter.
func (s *statement) where(p *plan, f query.Filter) condition {
	if !f.Group() {
		c := p.column(f.Field)
		switch {
		case c == nil:
			return unknown
		case f.Operator == query.IsNull:
			return exactly(c.native + " IS NULL")
		case f.Operator == query.IsNotNull:
			return c.held(true)
		case f.Operator == query.Is:
			return s.identifies(c, []string{f.Value.Reveal()})
		case f.Operator == query.Among:
			return s.identifies(c, slices.Collect(maps.Keys(f.IDs)))
		}
		return s.dialect.test(s, c, f)
	}
	var parts []condition
	if f.Operator != query.Or {
		for _, part := range f.Conditions {
			parts = append(parts, s.where(p, part))
		}
		return allOf(parts)
	}
	// Fetch asks for many ids of one field as an OR, which is one list here.
	ids := map[string][]string{}
	for _, part := range f.Conditions {
		if part.Operator == query.Is && p.column(part.Field) != nil {
			ids[part.Field] = append(ids[part.Field], part.Value.Reveal())
		} else {
			parts = append(parts, s.where(p, part))
		}
	}
	for _, c := range p.columns {
		if ids[c.name] != nil {
			parts = append(parts, s.identifies(c, ids[c.name]))
		}
	}
	return anyOf(parts...)
}

func (c *column) held(exact bool) condition { return condition{c.native + " IS NOT NULL", exact} }

// keyed selects the rows in which a part of the key is neither null nor empty. It
// is an inequality, which planners expect nearly all rows to pass, and so choose no index for.
func (c *column) keyed() condition {
	switch {
	case c.class == classText:
		return exactly(c.bytes + " <> ''")
	case c.class == classBinary:
		return exactly(c.native + " <> ''")
	case c.class == classDynamic:
		return exactly("octet_length(" + c.native + ") <> 0")
	case c.required:
		return always
	}
	return c.held(true)
}

// identifies tests whether the record.ID of c is one of ids.
func (s *statement) identifies(c *column, ids []string) condition {
	if slices.ContainsFunc(ids, c.digests) {
		return c.held(false)
	}
	switch c.class {
	case classDynamic:
		return s.identifiesDynamic(c, ids)
	case classText:
		var texts []string
		for _, id := range ids {
			texts = append(texts, driver.Spellings(id)...)
		}
		return s.isText(c, texts)
	}
	return s.among(c, c.members(ids))
}

func (s *statement) among(c *column, values []cell) condition {
	if len(values) == 0 {
		return never
	}
	return exactly(s.dialect.in(s, c, values))
}

// compare translates a test of a column that has one type, other than a test
// for null, an id or a part of text.
func (s *statement) compare(c *column, f query.Filter) condition {
	operand := f.Value.Reveal()
	switch {
	case c.class == classBool:
		return s.compareBool(c, f)
	case f.Value.Kind() == record.Bool:
		return c.held(false)
	case c.class == classText:
		return s.compareText(c, f)
	case c.class == classBinary:
		if _, isTime := query.Instant(operand); f.Operator != query.Eq || f.Value.Kind() == record.Number || isTime || c.digests(operand) {
			return c.held(false)
		}
		return s.among(c, c.blobs(driver.Forms(operand)))
	case c.class == classUUID && f.Operator == query.Eq:
		return s.among(c, c.members([]string{operand}))
	case c.class == classUUID:
		return s.compareText(c, f)
	}
	return s.compareOrdered(c, f)
}

// compareOrdered is compare for a column of numbers or times.
func (s *statement) compareOrdered(c *column, f query.Filter) condition {
	operand := f.Value.Reveal()
	pivot, ok := c.nearest(operand)
	switch {
	case ok && c.class.temporal():
		return s.around(c, f, pivot)
	case ok:
		return s.withSpecials(c, f, s.around(c, f, pivot))
	case c.class.numeric() && !record.IsNumber(operand) && f.Operator == query.Ne:
		return s.withSpecials(c, f, c.held(true))
	case c.class.numeric() && !record.IsNumber(operand):
		return s.withSpecials(c, f, never)
	}
	return c.held(false)
}

// around compares c with a pivot so close to the operand that the column can
// hold nothing between the two. Only the pivot itself is then in doubt, and
// Holds decides it.
func (s *statement) around(c *column, f query.Filter, pivot cell) condition {
	v, _ := c.released(pivot) // a pivot is a number or a time
	at := f.Holds(v)
	var operator string
	switch f.Operator {
	case query.Eq:
		if !at {
			return never
		}
	case query.Ne:
		if at {
			return c.held(true)
		}
		operator = "<>"
	case query.Lt, query.Le:
		operator = "<"
	default:
		operator = ">"
	}
	if at {
		operator += "="
	}
	return exactly(c.native + " " + operator + " " + s.dialect.value(s, c, pivot))
}

// withSpecials corrects a comparison for NaN and the infinities, which the
// database orders as numbers and Holds as text.
func (s *statement) withSpecials(c *column, f query.Filter, finite condition) condition {
	var pass, fail []cell
	for _, special := range c.specials {
		if f.Holds(record.StringValue(special)) {
			pass = append(pass, textCell(special))
		} else {
			fail = append(fail, textCell(special))
		}
	}
	if fail != nil {
		finite = both(finite, exactly("NOT "+s.dialect.in(s, c, fail)))
	}
	return anyOf(finite, s.among(c, pass))
}

// compareBool asks Holds about both values, so it serves every operator.
func (s *statement) compareBool(c *column, f query.Filter) condition {
	var values []cell
	for _, v := range booleans {
		if f.Holds(record.BoolValue(v.Data[0] == '1')) {
			values = append(values, v)
		}
	}
	test := s.among(c, values)
	if c.loose && (f.Value.Kind() != record.Bool || f.Operator == query.Ne || isTextTest(f.Operator)) {
		return anyOf(test, condition{sql: c.native + " NOT IN (0, 1)"})
	}
	return test
}

var comparisons = map[query.Operator]string{query.Eq: " = ", query.Ne: " <> ", query.Gt: " > ", query.Ge: " >= ", query.Lt: " < ", query.Le: " <= "}

func isTextTest(o query.Operator) bool { return comparisons[o] == "" }
