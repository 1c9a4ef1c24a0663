package sql

import (
	"slices"
	"strconv"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// sqlite lets any column hold any type, so its tests have two parts: a range
// that an index can serve, and Holds itself, called as an SQL function.
type sqlite struct{}

// affinity is the type to which SQLite converts a column's values when it can.
type affinity uint8

const (
	affinityNone affinity = iota
	affinityText
	affinityNumeric
)

// quote uses backticks, as SQLite reads an unknown name in double quotes as text.
func (sqlite) quote(name string) string { return quoteWith("`", name) }
func (sqlite) placeholder(int) string   { return "?" }

func (sqlite) nullsLast(expression string, descending bool) string {
	return expression + direction(descending) + " NULLS LAST"
}

func (d sqlite) column(def definition, declared query.Column) *column {
	name := d.quote(def.name)
	// The plus hides the declared type, from which the driver would parse times.
	c := &column{class: classDynamic, native: name, read: "+" + name, text: name, bytes: name + " COLLATE BINARY", affinity: affinityNumeric}
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(def.native, part) })
	}
	switch {
	case has("int"):
		c.kind = query.TypeInteger
	case has("char", "clob", "text"):
		c.kind, c.affinity = query.TypeString, affinityText
	case has("blob") || def.native == "" || def.native == "any":
		c.affinity = affinityNone
	case has("bool"):
		c.kind = query.TypeBoolean
	case has("datetime", "timestamp"):
		c.kind = query.TypeDateTime
	case has("date"):
		c.kind = query.TypeDate
	case has("real", "float", "double", "num", "dec", "money"):
		c.kind = query.TypeNumber
	default:
		c.kind, c.nestable = query.TypeString, has("json")
	}
	if declared.Type == query.TypeBoolean || declared.Type == query.TypeDateTime || declared.Type == query.TypeInteger && c.kind == query.TypeBoolean {
		c.kind = declared.Type
	}
	c.loose = c.kind == query.TypeBoolean
	return c
}

func (sqlite) value(s *statement, _ *column, v cell) string     { return s.bind(v.argument()) }
func (sqlite) text(s *statement, _ *column, text string) string { return s.bind(text) }

func (d sqlite) in(s *statement, c *column, values []cell) string {
	return c.native + " IN " + list(values, func(v cell) string { return d.value(s, c, v) })
}

// arguments tells one of our SQL functions the value, and how it is released.
func (c *column) arguments() string {
	keys := "0" // TRUE could be a column's name
	if c.keys {
		keys = "1"
	}
	return c.native + ", " + strconv.Itoa(slices.Index(sqliteKinds, c.kind)*3+int(c.affinity)) + ", " + keys
}

func (d sqlite) test(s *statement, c *column, f query.Filter) condition {
	operand := f.Value.Reveal()
	holds := "scrim_holds(" + c.arguments() + ", '" + string(f.Operator) + "', " + strconv.Itoa(int(f.Value.Kind())) + ", " + s.bind([]byte("="+operand)) + ")"
	if storage, test := d.plainTest(s, c, f); test != "" {
		holds = "CASE WHEN " + storage + " THEN " + test + " ELSE " + holds + " END"
	}
	if isTextTest(f.Operator) || f.Operator == query.Ne || f.Value.Kind() == record.Bool || c.loose {
		return exactly(holds)
	}
	narrowed := anyOf(d.numbers(s, c, f), d.texts(s, c, f))
	narrowed.exact = true
	return both(narrowed, exactly(holds))
}

// plainTest returns a test in SQLite's own terms, which is several times
// quicker than calling Holds, and the values for which it means the same.
func (sqlite) plainTest(s *statement, c *column, f query.Filter) (values, test string) {
	operand := f.Value.Reveal()
	_, isTime := query.Instant(operand)
	n, err := strconv.ParseInt(operand, 10, 53)
	switch text := c.kind == query.TypeString && f.Value.Kind() == record.String && isASCII(operand) && storable(operand); {
	case isTextTest(f.Operator) && text:
		p := patternOf(f)
		return "typeof(" + c.native + ") = 'text' AND length(" + c.native + ") = octet_length(" + c.native + ")", p.on(c.native, s.bind(p.like))
	case isTextTest(f.Operator):
	case err == nil && record.IsNumber(operand) && !c.loose && c.affinity != affinityText:
		return c.native + " BETWEEN -9e15 AND 9e15", c.native + comparisons[f.Operator] + s.bind(n)
	case text && !isTime && c.affinity == affinityText:
		return "typeof(" + c.native + ") = 'text'", c.bytes + comparisons[f.Operator] + s.bind(operand)
	}
	return "", ""
}

// numbers narrows a comparison among the values stored as numbers.
func (d sqlite) numbers(s *statement, c *column, f query.Filter) condition {
	if c.affinity == affinityText || !record.IsNumber(f.Value.Reveal()) {
		return never
	}
	low, high := bracket(f.Value.Reveal())
	switch {
	case f.Operator == query.Eq && string(low.Data) == string(high.Data):
		return exactly(c.native + " = " + d.value(s, c, low))
	case f.Operator == query.Eq:
		return exactly(c.native + " BETWEEN " + d.value(s, c, low) + " AND " + d.value(s, c, high))
	case f.Operator == query.Gt || f.Operator == query.Ge:
		return exactly(c.native + " >= " + d.value(s, c, low))
	}
	return exactly(c.native + " <= " + d.value(s, c, high))
}

// texts narrows a comparison among the values stored as text or bytes, which sort after numbers.
func (d sqlite) texts(s *statement, c *column, f query.Filter) condition {
	operand := f.Value.Reveal()
	_, isTime := query.Instant(operand)
	blobs := exactly("likelihood(" + c.bytes + " >= x'', 0.0)") // or the planner would expect many, and scan
	switch {
	case c.digests(operand):
		return unknown
	case !c.holdsText() && record.IsNumber(operand) && (f.Value.Kind() == record.Number || f.Operator == query.Eq):
		return never // text that reads as a number was stored as one
	case f.Value.Kind() == record.Number:
		return exactly(c.bytes + " >= ''")
	case isTime && (f.Operator == query.Gt || f.Operator == query.Ge || !c.holdsText()):
		return s.nearTime(c, f)
	case isTime:
		return anyOf(s.nearTime(c, f), blobs)
	case f.Operator == query.Eq:
		return s.among(c, c.stored(driver.Forms(operand)))
	case c.affinity != affinityText || c.kind != query.TypeString || !isASCII(operand) || !storable(operand):
		return unknown
	case f.Operator == query.Gt || f.Operator == query.Ge:
		return exactly(c.bytes + " >= " + s.bind(operand))
	}
	return anyOf(exactly(c.bytes+" <= "+s.bind(operand)), blobs)
}

// stored returns the values, other than numbers, that are released as one of texts.
func (c *column) stored(texts []string) (values []cell) {
	for _, text := range texts {
		values = append(values, textCell(text))
		if c.kind == query.TypeDate || c.kind == query.TypeDateTime {
			values = append(values, textCell(strings.Replace(text, "T", " ", 1)))
		}
	}
	return append(values, c.blobs(texts)...)
}

func (s *statement) identifiesDynamic(c *column, ids []string) condition {
	var values []cell
	plain := !c.holdsText() && !c.loose // every id is an integer that only itself equals
	for _, id := range ids {
		n, err := strconv.ParseInt(id, 10, 64)
		whole := err == nil && strconv.FormatInt(n, 10) == id
		if plain = plain && whole && n > -1<<53 && n < 1<<53; whole {
			values = append(values, cell{storedInteger, []byte(id)})
		}
		if whole && !c.holdsText() && n > -1<<53 && n < 1<<53 {
			continue
		}
		values = append(values, c.stored(driver.Spellings(id))...)
		if f, err := strconv.ParseFloat(id, 64); err == nil && c.affinity != affinityText && record.IsNumber(id) {
			values = append(values, floatCell(f))
		}
		if i := slices.Index([]string{"false", "true"}, id); i >= 0 && c.loose {
			values = append(values, booleans[i])
		}
	}
	if plain || len(values) == 0 {
		return s.among(c, values)
	}
	exact := "scrim_id(" + c.arguments() + ") IN " + list(ids, func(id string) string { return s.bind(id) })
	return both(s.among(c, values), exactly(exact))
}

func (sqlite) catalog() catalogQueries {
	return catalogQueries{
		relations: `SELECT schema, name, type = 'view', 1, type IN ('table', 'view'), 0 FROM pragma_table_list
			WHERE schema = 'main' AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name`,
		columns: `SELECT name, type, "notnull", '' FROM pragma_table_xinfo(?2, ?1) WHERE hidden <> 1 ORDER BY cid`,
		// A primary key that is the row id has no index to list.
		indexes: `SELECT a, b, c, d FROM (
			SELECT '' a, name b, 1 c, 1 d, pk e FROM pragma_table_info(?2, ?1) WHERE pk > 0 UNION ALL
			SELECT l.name, i.name, l."unique", 0, i.seqno FROM pragma_index_list(?2, ?1) l, pragma_index_info(l.name, ?1) i
			WHERE NOT l.partial AND l.origin <> 'pk') ORDER BY a, e`,
		foreignKeys: `SELECT f.id, f."from", ?1, f."table", (SELECT name FROM pragma_table_info(f."table", ?1)
			WHERE name = f."to" COLLATE NOCASE OR f."to" IS NULL AND pk = f.seq + 1) FROM pragma_foreign_key_list(?2, ?1) f ORDER BY f.id, f.seq`,
	}
}
