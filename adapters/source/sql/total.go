package sql

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// errInexact says that a database's own figures turned out not to be those of a total.Tally.
var errInexact = driver.Localf("the database's own total is not exact")

// Total implements total.Table.
//
// The database joins, filters and groups, and works out each measure that it can
// work out exactly. For any other measure or test, it also groups by the columns
// that this reads, and counts the rows. A total.Tally finishes from those parts, and so
// has the last word on buckets and on which values are equal. If the database's figures
// prove inexact, as on an overflow, a second statement gives the Tally the joined rows.
func (t *table) Total(ctx context.Context, r total.Request) (total.Answer, error) {
	if !t.db.scans.Take(ctx) {
		return total.Answer{}, query.ErrOverLimit
	}
	defer t.db.scans.Release()
	answer, err := t.total(ctx, r, true)
	if errors.Is(err, errInexact) {
		return t.total(ctx, r, false)
	}
	return answer, err
}

func (t *table) total(ctx context.Context, r total.Request, grouped bool) (total.Answer, error) {
	q := &totalQuery{totalStatement: newTotalStatement(ctx, t.db), request: r, grouped: grouped}
	text := q.write(t)
	if q.err != nil {
		return total.Answer{}, q.err
	}
	text, args := q.finish(text)
	tally := total.NewTally(r)
	var failure error
	err := t.db.engine.run(ctx, text, args, func(cells []cell) error {
		failure = q.take(tally, cells)
		return failure
	})
	switch {
	case failure != nil:
		return total.Answer{}, driver.Localf("%w", failure)
	case err == nil:
		return total.Answer{Rows: tally.Rows(), Matched: q.matched}, nil
	case ctx.Err() != nil || !driver.IsLocal(err):
		return total.Answer{}, err
	case q.grouped:
		return total.Answer{}, errInexact
	}
	return total.Answer{}, driver.ErrCannot // if the fault is not the statement's, reading the rows will name it
}

// A totalQuery writes the statement for one request, and reads its result. A row of that
// has the inputs and then, if it is grouped, the number of rows and the parts of measures.
type totalQuery struct {
	*totalStatement
	request total.Request
	grouped bool

	inputs   []input
	parts    []string
	where    rowTest
	by       []int // positions among the inputs
	measures []measure
	split    bool // a group can come in several rows
	repeats  bool // a row of the table can be joined to several, so the last cell counts them

	values, picked []record.Value
	text           []byte
	seen           map[*total.Group]bool // kept only if the database counts distinct values
	matched        int
}

// An input is an expression whose values Scrim reads.
type input struct {
	sql    string
	column *column
	period bool // it is the start of a time, perhaps cut short
}

// input returns the position of an expression among the inputs, which it adds to them if need be.
func (q *totalQuery) input(in input) int {
	i := slices.IndexFunc(q.inputs, func(other input) bool { return other.sql == in.sql })
	if i < 0 {
		i, q.inputs = len(q.inputs), append(q.inputs, in)
	}
	return i
}

// columnInput is input for a column, whose text is grouped by its bytes, whatever its collation.
func (q *totalQuery) columnInput(c *column) int {
	if c.class == classText {
		return q.input(input{sql: c.bytes, column: c})
	}
	return q.input(input{sql: c.read, column: c})
}

// testedInput is columnInput for a test. PostgreSQL groups 1 with 1.0, and 0 with -0, which a test of their text tells apart.
func (q *totalQuery) testedInput(c *column, operator query.Operator) int {
	if q.dialect == (postgres{}) && c.class.numeric() && isTextTest(operator) {
		return q.input(input{sql: "(" + c.read + ")::text", column: c})
	}
	return q.columnInput(c)
}

func (q *totalQuery) write(t *table) string {
	root := q.scope(t)
	if q.err != nil {
		return ""
	}
	for _, by := range q.request.By {
		q.group(root.column(by.Column), by.Bucket)
	}
	grouping := len(q.inputs)
	where := root.condition(q.request.Where)
	if !where.exact {
		q.where = q.test(root, q.request.Where)
	}
	q.planMeasures(root, grouping)
	if _, ok := q.dialect.(totalDialect); !ok && len(q.inputs) > 0 && q.grouped {
		// SQLite groups by sorting every row in our own memory, which takes longer than a Tally does.
		*q = totalQuery{totalStatement: q.totalStatement, request: q.request}
		return q.write(t)
	}

	var selected, positions []string
	for i, in := range q.inputs {
		selected, positions = append(selected, in.sql), append(positions, strconv.Itoa(i+1))
	}
	if q.grouped {
		selected = slices.Concat(selected, []string{"COUNT(*)"}, q.parts)
	}
	if q.repeats = root.repeats; q.repeats {
		selected = append(selected, q.countMatches(t))
	} else if selected == nil {
		selected = []string{"1"}
	}
	text := "SELECT " + strings.Join(selected, ", ") + " FROM " + root.from() + " WHERE " + both(root.keyed, where).sql
	if q.grouped && positions != nil {
		text += " GROUP BY " + strings.Join(positions, ", ")
	}
	if !exactly(text).fits() {
		q.fail(driver.ErrCannot)
	}
	return text
}

func (q *totalQuery) group(c *column, bucket total.Bucket) {
	dialect, ok := q.dialect.(totalDialect)
	if !ok || bucket.Unit == "" || !c.class.temporal() {
		q.by, q.split = append(q.by, q.columnInput(c)), q.split || bucket.Shape() != ""
		return
	}
	unit := total.Day
	switch bucket.Unit {
	case total.Year, total.Quarter, total.Month:
		unit = total.Month
	case total.Hour:
		unit = total.Hour
	}
	q.by = append(q.by, q.input(input{sql: dialect.period(c, unit), period: true}))
	q.split = q.split || bucket.Unit != total.Month && bucket.Unit != total.Day
}

// countMatches is a subquery for Answer.Matched.
func (q *totalQuery) countMatches(t *table) string {
	root := q.scope(t)
	from := root.exactly(q.request.Where)
	from = " FROM " + root.from() + " WHERE " + both(root.keyed, exactly(from)).sql
	if !root.repeats {
		return "(SELECT COUNT(*)" + from + ")"
	}
	var key []string
	for _, c := range root.plan.key {
		key = append(key, qualified(c, root.alias).native)
	}
	if key == nil {
		q.fail(driver.ErrCannot)
	}
	return "(SELECT COUNT(*) FROM (SELECT DISTINCT " + strings.Join(key, ", ") + from + ") matched)"
}

// A rowTest decides a condition from the values of the inputs. Nil passes every row.
type rowTest func(inputs []record.Value) bool

// test returns a condition as Scrim decides it, with the help of the database where that is exact.
func (q *totalQuery) test(root *scope, c total.Condition) rowTest {
	switch sql := root.condition(c); {
	case sql == always:
		return nil
	case sql.exact:
		i := q.input(input{sql: "CASE WHEN " + sql.sql + " THEN 1 ELSE 0 END", column: &column{class: classInteger}})
		return func(inputs []record.Value) bool { return inputs[i].Reveal() == "1" }
	case !c.Group():
		i := q.testedInput(root.column(c.Column), c.Operator)
		other := i
		if c.Other != nil {
			other = q.testedInput(root.column(*c.Other), c.Operator)
		}
		return func(inputs []record.Value) bool { return c.Holds(inputs[i], inputs[other]) }
	}
	var parts []rowTest
	for _, part := range c.Conditions {
		parts = append(parts, q.test(root, part))
	}
	decisive := c.Operator == query.Or
	return func(inputs []record.Value) bool {
		return slices.ContainsFunc(parts, func(part rowTest) bool { return part.passes(inputs) == decisive }) == decisive
	}
}

func (t rowTest) passes(inputs []record.Value) bool { return t == nil || t(inputs) }

// take gives the tally one row of the result.
func (q *totalQuery) take(tally *total.Tally, cells []cell) error {
	if err := q.readInputs(cells); err != nil {
		return err
	}
	rows, rest := int64(1), cells[len(q.inputs):]
	if q.grouped {
		rows, rest = countIn(rest[0]), rest[1:]
	}
	if rows == 0 || !q.where.passes(q.values) {
		return nil
	}
	if q.matched += int(rows); q.repeats {
		q.matched = int(countIn(cells[len(cells)-1]))
	}
	g, err := tally.Group(q.pick(q.by))
	if err != nil {
		return err
	}
	if q.seen != nil {
		if q.seen[g] { // two spellings of one value, whose counts of distinct values do not add up
			return errInexact
		}
		q.seen[g] = true
	}
	for i := range q.measures {
		if m := &q.measures[i]; m.parts != nil {
			err = m.merge(g, i, rest)
		} else if m.where.passes(q.values) {
			err = g.Add(i, q.pick(m.inputs), rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *totalQuery) readInputs(cells []cell) (err error) {
	const midnight = "0000-01-01 00:00:00"
	q.values = q.values[:0]
	for i, in := range q.inputs {
		v, kind := cells[i], record.String
		switch {
		case q.grouped && len(v.Data) >= maxSortLength-4: // MySQL may have grouped it by its start alone
			return errInexact
		case v.As == storedNull:
			kind = record.Null
		case v.As == storedFloat && in.column.class == classDynamic && plainDecimal(v.Data): // as render would write it again
			q.text, kind = append(q.text[:0], v.Data...), record.Number
		case in.period:
			q.text = append(append(q.text[:0], v.Data...), midnight[min(len(v.Data), len(midnight)):]...)
		default:
			q.text, kind, err = in.column.render(q.text[:0], v)
		}
		if err != nil {
			return err
		}
		q.values = append(q.values, driver.Scalar(kind, string(q.text)))
	}
	return nil
}

func plainDecimal(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b > '9' })
}

func (q *totalQuery) pick(positions []int) []record.Value {
	q.picked = q.picked[:0]
	for _, i := range positions {
		q.picked = append(q.picked, q.values[i])
	}
	return q.picked
}

func countIn(v cell) int64 {
	n, _ := strconv.ParseInt(string(v.Data), 10, 64) // the result of a COUNT
	return n
}
