package sourcetest_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/pipeline/model/total"
)

// A requester makes random totals of a table whose links lead back to itself, and works them out by brute force.
type requester struct {
	generator
	table          query.Table
	links          [][2]string // from, on
	numbers, times []string
}

// place is the links that one FROM has joined, each as the path that ends in it.
type place struct {
	paths [][]*total.Link
	toOne bool
}

func (g requester) link(depth int, toOne bool) *total.Link {
	fields := pick(g.Rand, g.links)
	if toOne {
		fields = g.links[0]
	}
	link := &total.Link{To: g.table, From: fields[0], On: fields[1], Many: fields[1] != "id"}
	if depth > 0 && g.IntN(4) == 0 {
		link.Where = g.condition(&place{toOne: true}, depth-1)
	}
	return link
}

func (g requester) column(at *place, fields []string, depth int) total.Column {
	c := total.Column{Field: pick(g.Rand, fields)}
	if g.IntN(4) > 0 {
		return c
	}
	if at.paths != nil && (len(at.paths) > 1 || g.IntN(2) == 0) {
		c.Via = pick(g.Rand, at.paths)
	}
	if len(at.paths) < 2 && (c.Via == nil || g.IntN(2) == 0) {
		c.Via = append(slices.Clone(c.Via), g.link(depth, at.toOne))
		at.paths = append(at.paths, c.Via)
	}
	return c
}

func (g requester) condition(at *place, depth int) total.Condition {
	f := g.filter(0)
	c := total.Condition{Operator: f.Operator, Column: g.column(at, []string{f.Field}, depth), Value: f.Value}
	switch choice := g.IntN(10); {
	case choice < 2 && depth > 0:
		c = total.Condition{Operator: pick(g.Rand, []query.Operator{query.And, query.Or})}
		for range g.IntN(4) {
			c.Conditions = append(c.Conditions, g.condition(at, depth-1))
		}
	case choice == 2 && depth > 0:
		c.Operator, c.Link = pick(g.Rand, []query.Operator{total.Any, total.None}), g.link(depth-1, false)
		if g.IntN(3) > 0 {
			c.Conditions = append(c.Conditions, g.condition(new(place), depth-1))
		}
	case choice == 3:
		fields := pick(g.Rand, [][]string{g.fields, g.numbers, g.times})
		other := g.column(at, fields, depth)
		c.Operator, c.Column.Field, c.Other = pick(g.Rand, query.Tests[:7]), pick(g.Rand, fields), &other
	case choice == 4:
		operators := pick(g.Rand, [][2]query.Operator{{query.Or, query.Eq}, {query.Or, query.Is}, {query.And, query.Ne}})
		list := total.Condition{Operator: operators[0]}
		for range 5 {
			if v := pick(g.Rand, append(slices.Clone(g.operands[:8]), g.rows[:20]...)); v.Scalar() {
				c.Value = v
			} else if c.Value = v.At(f.Field); !c.Value.Scalar() {
				continue
			}
			c.Operator = operators[1]
			list.Conditions = append(list.Conditions, c)
		}
		return list
	}
	return c
}

func (g requester) measure(at *place) total.Measure {
	m := total.Measure{Op: pick(g.Rand, total.Ops)}
	if g.IntN(4) == 0 {
		m.Where = g.condition(at, 1)
	}
	text, fields := pick(g.Rand, []string{"a", "a", "a * b", "a * (1 - 0.15) - b", "a / b", "-a * 1e-29", "days(a, b)"}), g.numbers
	switch counts := m.Op == total.Count || m.Op == total.CountDistinct; {
	case m.Op == total.Count && g.IntN(2) == 0:
		return m
	case (counts || m.Op == total.Min || m.Op == total.Max) && g.IntN(4) > 0, g.IntN(30) == 0:
		text, fields, m.Subject = "a", g.fields, counts && g.IntN(3) == 0
	case strings.HasPrefix(text, "days"):
		fields = g.times
	}
	m.Of, _ = total.Parse(text, func(name string) bool { return name == "a" || name == "b" })
	for range m.Of.Paths {
		m.Columns = append(m.Columns, g.column(at, fields, 1))
	}
	return m
}

func (g requester) request() (r total.Request) {
	at := new(place)
	if g.IntN(3) > 0 {
		r.Where = g.condition(at, 2)
	}
	for range g.IntN(3) {
		var by total.Grouping
		switch g.IntN(6) {
		case 0, 1:
			by = total.Grouping{Column: g.column(at, g.times, 1), Bucket: total.Bucket{Unit: pick(g.Rand, total.Units)}}
		case 2:
			by = total.Grouping{Column: g.column(at, g.numbers, 1), Bucket: total.Bucket{Width: record.NumberValue("2.5")}}
		default:
			by = total.Grouping{Column: g.column(at, g.fields, 1), Subject: g.IntN(4) == 0}
		}
		r.By = append(r.By, by)
	}
	for range 1 + g.IntN(3) {
		r.Measures = append(r.Measures, g.measure(at))
	}
	return r
}

// joined is one row of a FROM: the table's own under nil, and that of each link.
type joined map[*total.Link]record.Value

func (j joined) row(via []*total.Link) record.Value {
	if len(via) == 0 {
		return j[nil]
	}
	return j[via[len(via)-1]]
}

func (j joined) values(columns ...total.Column) (values []record.Value) {
	for _, c := range columns {
		values = append(values, j.row(c.Via).At(c.Field))
	}
	return values
}

func columnsOf(conditions ...total.Condition) (columns []total.Column) {
	for _, c := range conditions {
		if columns = append(columns, c.Column); c.Other != nil {
			columns = append(columns, *c.Other)
		}
		if c.Group() {
			columns = append(columns, columnsOf(c.Conditions...)...)
		}
	}
	return columns
}

func (g requester) passes(row record.Value, conditions ...total.Condition) bool {
	return slices.ContainsFunc(g.join(row, columnsOf(conditions...)), func(j joined) bool {
		return g.holds(j, total.Condition{Conditions: conditions})
	})
}

func (g requester) follow(from record.Value, link *total.Link) (found []record.Value) {
	id := record.ID(from.At(link.From))
	for _, row := range g.rows {
		if on := row.At(link.On); on.Held() && from.At(link.From).Held() && record.ID(on) == id && g.passes(row, link.Where) {
			found = append(found, row)
		}
	}
	return found
}

func (g requester) join(row record.Value, columns []total.Column) []joined {
	all := []joined{{nil: row}}
	for _, c := range columns {
		for i, link := range c.Via {
			if _, done := all[0][link]; done {
				continue
			}
			var longer []joined
			for _, j := range all {
				found := g.follow(j.row(c.Via[:i]), link)
				if found == nil {
					found = []record.Value{{}}
				}
				for _, j[link] = range found {
					longer = append(longer, maps.Clone(j))
				}
			}
			all = longer
		}
	}
	return all
}

func (g requester) holds(j joined, c total.Condition) bool {
	switch {
	case c.Group():
		or := c.Operator == query.Or
		return slices.ContainsFunc(c.Conditions, func(part total.Condition) bool { return g.holds(j, part) == or }) == or
	case c.Link != nil:
		passes := func(row record.Value) bool { return g.passes(row, c.Conditions...) }
		return slices.ContainsFunc(g.follow(j.row(c.Column.Via), c.Link), passes) == (c.Operator == total.Any)
	}
	values := j.values(columnsOf(c)...)
	return c.Holds(values[0], values[len(values)-1])
}

func (g requester) bruteForce(r total.Request) (answer total.Answer, failure error) {
	var by []total.Column
	for _, grouping := range r.By {
		by = append(by, grouping.Column)
	}
	columns := append(columnsOf(r.Where), by...)
	for _, m := range r.Measures {
		columns = slices.Concat(columns, m.Columns, columnsOf(m.Where))
	}
	tally := total.NewTally(r)
	for _, row := range g.rows {
		rows := slices.DeleteFunc(g.join(row, columns), func(j joined) bool { return !g.holds(j, r.Where) })
		answer.Matched += min(len(rows), 1)
		for _, j := range rows {
			group, err := tally.Group(j.values(by...))
			for i, m := range r.Measures {
				if err == nil && g.holds(j, m.Where) {
					err = group.Add(i, j.values(m.Columns...), 1)
				}
			}
			if err != nil {
				return answer, err
			}
		}
	}
	answer.Rows = tally.Rows()
	return answer, nil
}

func showAnswer(a total.Answer) string {
	text := fmt.Sprint(a.Matched, " matched:")
	for _, row := range a.Rows {
		text += " " + sourcetest.JSON(row)
	}
	return text
}

// check compares n random totals with brute force, and fails unless the source answers a quarter of them.
func (g requester) check(t *testing.T, n int) {
	t.Helper()
	g.fields, g.operands = g.rows[0].Keys(), sourcetest.Rows(t, otherOperands)
	badValue := func(err error) bool { return errors.Is(err, total.ErrNotNumber) || errors.Is(err, total.ErrNotTime) }
	answered := 0
	for i := range n {
		r := g.request()
		got, err := total.Ask(t.Context(), g.table, r)
		if errors.Is(err, total.ErrCannot) || errors.Is(err, query.ErrIncomparable) {
			continue
		}
		want, wantErr := g.bruteForce(r)
		if err == nil {
			answered++
		}
		if badValue(err) && badValue(wantErr) {
			continue
		}
		if err != nil || wantErr != nil || showAnswer(got) != showAnswer(want) {
			t.Fatalf("request %d: %+v\n got %.600s, %v\nwant %.600s, %v", i, r, showAnswer(got), err, showAnswer(want), wantErr)
		}
	}
	if t.Logf("the source answered %d of %d", answered, n); answered < n/4 {
		t.Error("that is too few")
	}
}

func TestTotalsEqualBruteForce(t *testing.T) {
	eachKind(t, func(t *testing.T, kind sourcetest.Kind) {
		r := rand.New(rand.NewPCG(7, 7))
		data := awkwardData(t, r, query.TypeInteger, false)
		g := requester{
			generator: generator{Rand: r, rows: asServed(kind, data.Rows)}, table: serve(t, kind, data),
			links: [][2]string{{"n", "id"}, {"n", "id"}, {"id", "n"}, {"id", "n"}, {"amount", "id"},
				{"name", "name"}, {"stamp", "stamp"}, {"code", "id"}},
			numbers: []string{"n", "amount", "amount", "id"}, times: []string{"day", "at"},
		}
		if kind != sourcetest.REST && kind != sourcetest.NATS && kind != sourcetest.MCP {
			g.check(t, 400)
		} else if _, err := total.Ask(t.Context(), g.table, total.Request{}); !errors.Is(err, total.ErrCannot) {
			t.Errorf("a service gave %v", err)
		}
	})
}

func TestTotalsOfNativeTypes(t *testing.T) {
	sourcetest.Each(t, slices.Collect(maps.Keys(natives)), func(t *testing.T, kind sourcetest.Kind) {
		r := rand.New(rand.NewPCG(8, 8))
		c, names, _ := nativeTable(t, r, kind)
		for _, at := range []source.Location{{Table: "t"}, {Query: "SELECT * FROM t"}} {
			g := requester{table: sourcetest.Table(t, c, at, sourcetest.Layout(names...)), links: [][2]string{{"id", "id"}}}
			g.generator = generator{Rand: r, rows: allPages(t, g.table, query.Search{Limit: 100}).Rows}
			types, _ := g.table.Types(t.Context())
			for _, name := range names {
				switch types[name] {
				case query.TypeInteger, query.TypeNumber:
					g.numbers, g.links = append(g.numbers, name), append(g.links, [2]string{name, "id"})
				case query.TypeDate, query.TypeDateTime:
					g.times = append(g.times, name)
				default:
					g.links = append(g.links, [2]string{name, name})
				}
			}
			g.check(t, 300)
		}
	})
}

func TestTotalsLeaveOutWhatIsNobodys(t *testing.T) {
	kinds := []sourcetest.Kind{sourcetest.SQLite, sourcetest.Postgres, sourcetest.MySQL, sourcetest.CSV}
	sourcetest.Each(t, kinds, func(t *testing.T, kind sourcetest.Kind) {
		open := func(rows string) query.Table {
			data := people(t, query.TypeString, rows)
			data.Repeats = true
			return serve(t, kind, data)
		}
		table := open(`[{"id":"a","name":"x","team":1},{"id":"b","name":"X","team":2},
			{"id":"","name":"x","team":4},{"id":null,"name":"x","team":8}]`)
		r := total.Request{
			By:       []total.Grouping{{Column: total.Column{Field: "name"}}},
			Measures: []total.Measure{{Op: total.Sum, Of: total.Path("team"), Columns: []total.Column{{Field: "team"}}}},
		}
		if got, err := total.Ask(t.Context(), table, r); showAnswer(got) != `2 matched: ["X",2] ["x",1]` {
			t.Errorf("got %s, %v", showAnswer(got), err)
		}
		repeated := open(`[{"id":"a","name":"x","team":1},{"id":"a","name":"x","team":2}]`)
		if _, err := total.Ask(t.Context(), repeated, r); !errors.Is(err, total.ErrCannot) {
			t.Errorf("two rows of one key gave %v", err)
		}
		r.MaxGroups = 1
		if _, err := total.Ask(t.Context(), table, r); !errors.Is(err, total.ErrTooManyGroups) {
			t.Errorf("one group too many gave %v", err)
		}
		r.By[0].Column.Via = []*total.Link{{To: serve(t, sourcetest.SQLite, people(t, query.TypeInteger, `[]`)), From: "team", On: "id"}}
		if _, err := total.Ask(t.Context(), table, r); !errors.Is(err, total.ErrCannot) {
			t.Errorf("a link to another source gave %v", err)
		}
	})
}
