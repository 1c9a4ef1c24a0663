package sql

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// A totalStatement is a statement over several tables. It keeps its first error, after which its text is of no use.
type totalStatement struct {
	*statement
	ctx     context.Context
	db      *Database
	err     error
	aliases int
	checked map[string]bool // the statements that have looked for a reason to refuse, and found none
}

func newTotalStatement(ctx context.Context, db *Database) *totalStatement {
	return &totalStatement{statement: &statement{dialect: db.dialect}, ctx: ctx, db: db, checked: map[string]bool{}}
}

func (s *totalStatement) fail(err error) { s.err = cmp.Or(s.err, err) }

// An occurrence is one mention of a table in a statement.
type occurrence struct {
	plan  *plan
	alias string
}

// A scope is a table with the links that are joined to it: one FROM.
type scope struct {
	*totalStatement
	occurrence
	keyed   condition // the table's row has a key
	joined  map[*total.Link]occurrence
	joins   string
	repeats bool // a join can find several rows
}

// scope starts a FROM at a table, which is nil if it is not of this database.
func (s *totalStatement) scope(t *table) *scope {
	s.aliases++
	sc := &scope{totalStatement: s, occurrence: occurrence{new(plan), "t" + strconv.Itoa(s.aliases)}, keyed: always}
	sc.joined = map[*total.Link]occurrence{}
	if t == nil || t.db != s.db {
		s.fail(driver.ErrCannot)
		return sc
	}
	p, err := t.plan(s.ctx)
	if err != nil {
		s.fail(err)
		return sc
	}
	sc.plan = p
	for _, c := range p.key {
		c = qualified(c, sc.alias)
		keyed := c.keyed()
		if c.class == classDynamic && c.affinity == affinityNumeric { // which spares SQLite writing each number out
			keyed = anyOf(exactly(c.native+" <= 9e999"), keyed)
		}
		sc.keyed = both(sc.keyed, keyed)
	}
	if !p.unique && p.key != nil {
		s.requireUnique(t, p)
	}
	return sc
}

// requireUnique has the database look for a key that two rows share, which is quicker than reading the rows.
func (s *totalStatement) requireUnique(t *table, p *plan) {
	keyed := always
	var key []string
	for _, c := range p.key {
		if keyed = both(keyed, c.keyed()); c.class == classDynamic {
			key = append(key, "scrim_id("+c.arguments()+")")
			continue
		}
		if key = append(key, c.native); c.class == classText {
			s.requireCanonical(p, c)
		}
	}
	text := "SELECT 1 FROM " + p.from + " WHERE " + keyed.sql + " GROUP BY " + strings.Join(key, ", ") + " HAVING COUNT(*) > 1 LIMIT 1"
	if s.due(text) {
		shared, err := t.probe(s.ctx, s.statement, text)
		if s.fail(err); shared > 0 {
			s.fail(driver.ErrCannot)
		}
	}
}

// requireCanonical makes sure that each value of a column of text is its own record.ID, since
// no database matches the two Unicode forms of a name, or the two cases of a UUID, as Scrim does.
func (s *totalStatement) requireCanonical(p *plan, c *column) {
	doubtful := "OCTET_LENGTH(" + c.text + ") <> CHAR_LENGTH(" + c.text + ")"
	if _, ok := s.dialect.(postgres); ok && c.narrow {
		s.fail(driver.ErrCannot) // its lengths do not show what is ASCII
	} else if c.class == classDynamic {
		doubtful = "octet_length(" + c.text + ") <> length(" + c.text + ") OR typeof(" + c.text + ") NOT IN ('text', 'null')"
	}
	text := "SELECT " + c.read + " FROM " + p.from + " WHERE " + doubtful +
		" OR OCTET_LENGTH(" + c.text + ") = 36 AND LOWER(" + c.text + ") <> " + c.bytes
	if !s.due(text) {
		return
	}
	s.fail(s.db.engine.run(s.ctx, text, nil, func(cells []cell) error {
		held := string(cells[0].Data)
		if c.class == classDynamic && cells[0].As != storedText || record.ID(record.StringValue(held)) != held {
			return driver.ErrCannot
		}
		return nil
	}))
}

// due reports whether a check has yet to be made.
func (s *totalStatement) due(check string) bool {
	done := s.checked[check]
	s.checked[check] = true
	return !done && s.err == nil
}

// qualified returns c as a column of the table with an alias. In each of a column's
// expressions, the first quotation mark opens the only mention of its name.
func qualified(c *column, alias string) *column {
	q := *c
	for _, expression := range []*string{&q.native, &q.read, &q.text, &q.bytes} {
		if i := strings.IndexAny(*expression, "\"`"); i >= 0 {
			*expression = (*expression)[:i] + alias + "." + (*expression)[i:]
		}
	}
	return &q
}

func (sc *scope) from() string {
	return strings.TrimSuffix(sc.plan.from, " AS declared") + " AS " + sc.alias + sc.joins
}

// field returns a plain column of a table, or fails and returns a stand-in.
func (sc *scope) field(of occurrence, name string) *column {
	c := of.plan.column(name)
	if c == nil {
		sc.fail(driver.ErrCannot)
		return &column{class: classInteger}
	}
	return qualified(c, of.alias)
}

func (sc *scope) column(c total.Column) *column { return sc.field(sc.follow(c.Via), c.Field) }

// follow joins the links that have not been joined, and returns where they lead.
func (sc *scope) follow(via []*total.Link) occurrence {
	at := sc.occurrence
	for _, link := range via {
		if _, ok := sc.joined[link]; !ok {
			to, on := sc.linked(at, link)
			from := to.from()
			if to.joins != "" {
				from = "(" + from + ")"
			}
			sc.joins += " LEFT JOIN " + from + " ON " + on
			sc.joined[link] = to.occurrence
			sc.repeats = sc.repeats || to.repeats || len(to.plan.key) != 1 || to.plan.key[0].name != link.On
		}
		at = sc.joined[link]
	}
	return at
}

// linked returns the scope at the end of a link, and the condition on which it finds a row there.
func (sc *scope) linked(from occurrence, link *total.Link) (*scope, string) {
	var target *table
	switch t := driver.Target(link).(type) {
	case *table:
		target = t
	case keylessTable:
		target = t.table
	}
	to := sc.scope(target)
	a, b := sc.field(from, link.From), sc.field(to.occurrence, link.On)
	on := exactly(a.native + " = " + b.native)
	switch kind := idKind(a); {
	case sc.err != nil:
	case kind == "" || kind != idKind(b):
		sc.fail(driver.ErrCannot)
	case kind == "text":
		sc.requireCanonical(from.plan, from.plan.column(link.From))
		sc.requireCanonical(to.plan, to.plan.column(link.On))
		if a.bytes != a.native || b.bytes != b.native {
			on = both(on, exactly(a.bytes+" = "+b.bytes))
		}
	}
	return to, both(both(on, to.keyed), exactly(to.exactly(link.Where))).sql
}

// idKind is the same for two columns whose values are equal when their ids are, and "" for a column that has no such partner.
func idKind(c *column) string {
	dynamic := c.class == classDynamic
	switch {
	case c.class.decimal(), dynamic && c.affinity == affinityNumeric && (c.kind == query.TypeInteger || c.kind == query.TypeNumber):
		return "number"
	case c.class == classText, dynamic && c.kind == query.TypeString:
		return "text"
	case c.class == classUUID, c.class == classDate, c.class == classBinary && c.keys:
		return strconv.Itoa(int(c.class)) + " " + strconv.Itoa(c.width)
	}
	return ""
}

// exactly translates a condition that Scrim will not see the rows of, and so cannot finish.
func (sc *scope) exactly(c total.Condition) string {
	sql := sc.condition(c)
	if !sql.exact {
		sc.fail(driver.ErrCannot)
	}
	return sql.sql
}

func (sc *scope) condition(c total.Condition) condition {
	switch {
	case c.Group():
		return sc.group(c)
	case c.Link != nil:
		to, on := sc.linked(sc.follow(c.Column.Via), c.Link)
		where := to.exactly(total.Condition{Conditions: c.Conditions})
		exists := "EXISTS (SELECT 1 FROM " + to.from() + " WHERE " + on + " AND " + where + ")"
		if c.Operator == total.None {
			exists = "NOT " + exists
		}
		return exactly(exists)
	case c.Other != nil:
		return sc.compareColumns(sc.column(c.Column), c.Operator, sc.column(*c.Other))
	}
	tested := sc.column(c.Column)
	return sc.where(&plan{names: []string{tested.name}, columns: []*column{tested}},
		query.Filter{Operator: c.Operator, Field: tested.name, Value: c.Value})
}

// group joins conditions. The values that one column must have under an OR, or must not have under an AND, become a list.
func (sc *scope) group(c total.Condition) condition {
	var parts []condition
	var listed []*column
	ids := map[string][]string{}
	for _, part := range c.Conditions {
		if part.Other == nil && (c.Operator == query.Or && (part.Operator == query.Eq || part.Operator == query.Is) ||
			c.Operator != query.Or && part.Operator == query.Ne) {
			tested := sc.column(part.Column)
			if id, ok := idOf(tested, part); ok {
				if !slices.ContainsFunc(listed, func(other *column) bool { return other.native == tested.native }) {
					listed = append(listed, tested)
				}
				ids[tested.native] = append(ids[tested.native], id)
				continue
			}
		}
		parts = append(parts, sc.condition(part))
	}
	for _, tested := range listed {
		in := sc.identifies(tested, ids[tested.native])
		if c.Operator != query.Or && in.exact {
			in = both(tested.held(true), exactly("NOT ("+in.sql+")"))
		} else if c.Operator != query.Or {
			in = unknown
		}
		parts = append(parts, in)
	}
	if c.Operator == query.Or {
		return anyOf(parts...)
	}
	return allOf(parts)
}

// idOf returns the record.ID that a value of c has exactly when it equals a test's operand, if there is one.
func idOf(c *column, test total.Condition) (string, bool) {
	operand := test.Value.Reveal()
	_, isTime := query.Instant(operand)
	switch kind := idKind(c); {
	case test.Operator == query.Is:
		return operand, true
	case kind == "number" && test.Value.Kind() != record.Bool && record.IsNumber(operand):
		_, held := (&column{class: classDecimal}).nearest(operand)
		return record.Reduce(operand), held
	case kind == "text" && c.affinity != affinityNumeric && test.Value.Kind() == record.String:
		return record.ID(test.Value), !isTime && !record.IsUUID(operand)
	}
	return "", false
}

func (sc *scope) compareColumns(a *column, operator query.Operator, b *column) condition {
	sign := comparisons[operator]
	switch {
	case a.class == classDynamic:
		return exactly("scrim_compare(" + a.arguments() + ", '" + string(operator) + "', " + b.arguments() + ")")
	case sign == "":
	case a.class.temporal() && b.class.temporal():
		return exactly("(" + a.read + ")" + sign + "(" + b.read + ")")
	case a.class.decimal() && b.class.decimal() && a.specials == nil && b.specials == nil:
		return exactly(a.native + sign + b.native)
	case a.class.decimal() && b.class.decimal(): // PostgreSQL's NaN and infinities are released as text, which is no number
		x, y := a.native+"::numeric", b.native+"::numeric"
		special := func(number string) string { return "(" + number + " * 0 = 'NaN')" }
		return exactly("CASE WHEN " + special(x) + " <> " + special(y) + " THEN " + strconv.FormatBool(operator == query.Ne) +
			" ELSE " + x + sign + y + " END")
	}
	return condition{sql: both(a.held(true), b.held(true)).sql}
}
