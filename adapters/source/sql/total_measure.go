package sql

import (
	"fmt"
	"slices"
	"strings"

	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// A totalDialect is that of a database whose arithmetic is decimal, which SQLite's is not.
type totalDialect interface {
	// period is the start of the month, day or hour that a time is in, in UTC. It may end after that unit.
	period(c *column, unit total.Unit) string
	// number binds a decimal number, which has at most mostDigits digits.
	number(s *statement, digits string) string
	// operand widens an integer or decimal column for arithmetic.
	operand(c *column) string
}

func (postgres) period(c *column, unit total.Unit) string {
	return "date_trunc('" + string(unit) + "', (" + c.read + ")::timestamp)"
}

func (postgres) number(s *statement, digits string) string { return s.bind(digits) + "::numeric" }

func (postgres) operand(c *column) string {
	if c.class == classInteger {
		return c.native + "::int8"
	}
	return c.native
}

func (mysql) period(c *column, unit total.Unit) string {
	return "LEFT(" + c.read + ", " + map[total.Unit]string{total.Month: "7", total.Day: "10", total.Hour: "13"}[unit] + ")"
}

func (mysql) number(s *statement, digits string) string {
	_, fraction, _ := strings.Cut(digits, ".")
	return fmt.Sprintf("CAST(%s AS DECIMAL(%d, %d))", s.bind(digits), len(digits), len(fraction))
}

func (mysql) operand(c *column) string { return c.native }

// MySQL silently rounds a decimal to 30 places, and cuts it to 65 digits. A figure that comes near either is not believed.
const (
	mostPlaces = 29
	mostDigits = 60
)

// A measure says where a result holds what one total.Measure needs: either the
// inputs and test from which Scrim works it out, or the database's own parts.
type measure struct {
	inputs []int
	where  rowTest

	parts  []int // positions among the parts: any count, then any figures, of which the first is wanted
	counts bool
	time   *column // of figures that are times
}

// planMeasures decides who works out each measure. grouping is how many inputs the groups need.
func (q *totalQuery) planMeasures(root *scope, grouping int) {
	q.measures = make([]measure, len(q.request.Measures))
	for i, m := range q.request.Measures {
		if m.Op != total.CountDistinct || !countsDistinct(root, m) {
			q.measures[i] = q.measure(root, m, m.Op != total.CountDistinct)
		}
	}
	// Counts of distinct values do not add up, so the database makes them only for whole groups.
	whole := q.grouped && !q.split && len(q.inputs) == grouping
	for i, m := range q.request.Measures {
		if m.Op == total.CountDistinct && countsDistinct(root, m) {
			q.measures[i] = q.measure(root, m, whole)
			if whole {
				q.seen = map[*total.Group]bool{}
			}
		}
	}
}

// countsDistinct reports whether the database tells a measure's values apart as a Tally does.
func countsDistinct(root *scope, m total.Measure) bool {
	if !m.Of.IsPath() || !root.condition(m.Where).exact {
		return false
	}
	c := root.column(m.Columns[0])
	return c.class.decimal() || c.class.temporal() || c.class == classUUID
}

func (c class) decimal() bool { return c == classInteger || c == classDecimal }

func (q *totalQuery) measure(root *scope, m total.Measure, offer bool) (planned measure) {
	var columns []*column
	for _, c := range m.Columns {
		columns = append(columns, root.column(c))
	}
	where, of := root.condition(m.Where), q.aggregated(m, columns)
	if !offer || !q.grouped || !where.exact || of == "" || m.Of == nil && where == always {
		for _, c := range columns {
			planned.inputs = append(planned.inputs, q.columnInput(c))
		}
		planned.where = q.test(root, m.Where)
		return planned
	}
	if where != always {
		of = "CASE WHEN " + where.sql + " THEN " + of + " END"
	}
	for _, function := range functions[m.Op] {
		part := function + of + ")"
		if !slices.Contains(q.parts, part) {
			q.parts = append(q.parts, part)
		}
		planned.parts = append(planned.parts, slices.Index(q.parts, part))
	}
	planned.counts = strings.HasPrefix(functions[m.Op][0], "COUNT")
	if len(columns) == 1 && columns[0].class.temporal() {
		planned.time = columns[0]
	}
	return planned
}

// functions open the parts of each op. The other extreme shows whether a NaN or an infinity was passed over.
var functions = map[total.Op][]string{
	total.Count: {"COUNT("}, total.CountDistinct: {"COUNT(DISTINCT "}, total.Sum: {"SUM("}, total.Avg: {"COUNT(", "SUM("},
	total.Min: {"MIN(", "MAX("}, total.Max: {"MAX(", "MIN("},
}

// aggregated returns the SQL of what a measure is of, or "" if the database cannot be left to work it out.
func (q *totalQuery) aggregated(m total.Measure, columns []*column) string {
	switch {
	case m.Of == nil:
		return "1"
	case m.Op == total.Median:
		return ""
	case m.Op == total.Count || m.Op == total.CountDistinct:
		if !m.Of.IsPath() {
			return ""
		}
		if m.Subject && m.Op == total.Count {
			return "CASE WHEN " + both(columns[0].held(true), columns[0].keyed()).sql + " THEN 1 END"
		}
		return columns[0].native
	case m.Of.IsPath() && columns[0].class.decimal():
		return columns[0].native
	case m.Of.IsPath() && columns[0].class.temporal() && (m.Op == total.Min || m.Op == total.Max):
		return columns[0].read
	}
	return q.arithmetic(m.Of.Root, columns)
}

// arithmetic translates sums and products of decimals. Each database divides in a way of its own.
func (q *totalQuery) arithmetic(n *total.Node, columns []*column) string {
	dialect, ok := q.dialect.(totalDialect)
	switch {
	case !ok, n.Kind == total.Over, n.Kind == total.DaysNode:
	case n.Kind == total.PathNode && columns[n.Path].class.decimal():
		return dialect.operand(columns[n.Path])
	case n.Kind == total.NumberNode && believable(n.Number.Reveal()):
		return dialect.number(q.statement, n.Number.Reveal())
	case n.Left != nil:
		left, right := q.arithmetic(n.Left, columns), q.arithmetic(n.Right, columns)
		if left != "" && right != "" {
			return "(" + left + " " + string(n.Kind) + " " + right + ")"
		}
	}
	return ""
}

func believable(digits string) bool {
	_, fraction, _ := strings.Cut(digits, ".")
	return record.IsNumber(digits) && len(digits) <= mostDigits && len(fraction) <= mostPlaces
}

// merge gives a group the database's parts of the measure at a position.
func (m *measure) merge(g *total.Group, position int, parts []cell) (err error) {
	count, figures := int64(1), m.parts
	if m.counts {
		count, figures = countIn(parts[figures[0]]), figures[1:]
	}
	var figure record.Value
	for _, i := range slices.Backward(figures) {
		switch v := parts[i]; {
		case v.As == storedNull:
		case m.time != nil:
			figure, err = m.time.released(v)
		case believable(string(unpadded(v.Data))):
			figure = record.NumberValue(string(unpadded(v.Data)))
		default:
			return errInexact
		}
	}
	if err != nil {
		return err
	}
	return g.Merge(position, count, figure)
}
