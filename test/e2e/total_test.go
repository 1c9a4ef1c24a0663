package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/test/testbed/must"
)

// Things hang from one another: "up" leads to one, and "downs" to many. As in
// find_test.go, the oracle is the manual's definition, and shares no code with the product.

var upColumn = column{"up", query.TypeInteger, []any{1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 99.0}}

// A forest is the golden rows that a role may see, by key.
type forest map[int]row

// ends returns the rows that some relations lead to, each once.
func (f forest) ends(from row, relations []string) []row {
	level := []row{from}
	for _, relation := range relations {
		var next []row
		for key := 1; key <= subjects; key++ {
			leads := func(r row) bool {
				return relation == "up" && r["up"] == f[key]["id"] || relation == "downs" && f[key]["up"] == r["id"]
			}
			if f[key] != nil && slices.ContainsFunc(level, leads) {
				next = append(next, f[key])
			}
		}
		level = next
	}
	return level
}

func (f forest) values(from row, path string) (values []any) {
	parts := strings.Split(path, ".")
	for _, r := range f.ends(from, parts[:len(parts)-1]) {
		if v := r[parts[len(parts)-1]]; v != nil {
			values = append(values, v)
		}
	}
	return values
}

// A pathTest is a condition that may follow relations.
type pathTest struct {
	Operator   string     `json:"operator"`
	Field      string     `json:"field,omitzero"`
	Value      any        `json:"value,omitzero"`
	OtherField string     `json:"otherField,omitzero"`
	Relation   string     `json:"relation,omitzero"`
	Filter     *pathTest  `json:"filter,omitzero"`
	Conditions []pathTest `json:"conditions,omitempty"`
}

var (
	toOne  = []string{"", "", "up.", "up.up."}
	toMany = []string{"downs.", "downs.", "downs.downs.", "up.downs.", "downs.up."}
)

func (d dice) pathTest(prefixes []string, depth int) pathTest {
	c, prefix := roll(d, columns), roll(d, prefixes)
	switch kind := d.IntN(10); {
	case depth == 0 || depth == 1 && kind == 0:
		group := pathTest{Operator: roll(d, []string{"AND", "OR"})}
		for range d.IntN(3) + depth {
			group.Conditions = append(group.Conditions, d.pathTest(prefixes, depth+1))
		}
		return group
	case kind <= 2 && depth < 3 && len(prefixes) > len(toOne):
		relation := strings.TrimSuffix(roll(d, append(toMany, "up.")), ".")
		return pathTest{Operator: roll(d, []string{"ANY", "NONE"}), Relation: relation, Filter: new(d.pathTest(prefixes, depth+1))}
	case kind == 3:
		return pathTest{Operator: roll(d, []string{"IN", "NOT_IN"}), Field: prefix + c.name, Value: []any{roll(d, c.values), roll(d, c.values)}}
	case kind == 4:
		return pathTest{Operator: roll(d, []string{"EQ", "NE", "GT", "LE"}), Field: roll(d, toOne) + c.name, OtherField: "up." + c.name}
	}
	test := d.filter(columns, 2)
	if test.Field == "id" {
		prefix = ""
	}
	return pathTest{Operator: test.Operator, Field: prefix + test.Field, Value: test.Value}
}

func (f forest) holds(c pathTest, r row) bool {
	switch c.Operator {
	case "AND":
		return !slices.ContainsFunc(c.Conditions, func(c pathTest) bool { return !f.holds(c, r) })
	case "OR":
		return len(c.Conditions) == 0 || slices.ContainsFunc(c.Conditions, func(c pathTest) bool { return f.holds(c, r) })
	case "ANY", "NONE":
		return slices.ContainsFunc(f.ends(r, strings.Split(c.Relation, ".")), func(r row) bool { return f.holds(*c.Filter, r) }) == (c.Operator == "ANY")
	}
	values, operand := f.values(r, c.Field), c.Value
	if c.OtherField != "" {
		others := f.values(r, c.OtherField)
		if others == nil {
			return false
		}
		operand = others[0]
	}
	holds := func(v any) bool {
		if list, ok := operand.([]any); ok {
			return slices.Contains(list, v) == (c.Operator == "IN")
		}
		return condition{Operator: c.Operator, Field: "v", Value: operand}.holds(row{"v": v})
	}
	switch {
	case values == nil:
		return c.Operator == "IS_NULL"
	case c.Operator == "NE" || strings.HasPrefix(c.Operator, "NOT_"):
		return !slices.ContainsFunc(values, func(v any) bool { return !holds(v) })
	}
	return slices.ContainsFunc(values, holds)
}

func (f forest) matches(filter pathTest) (matches []row) {
	for key := 1; key <= subjects; key++ {
		if f[key] != nil && f.holds(filter, f[key]) {
			matches = append(matches, f[key])
		}
	}
	return matches
}

type measured struct {
	Op     string    `json:"op"`
	Of     string    `json:"of,omitzero"`
	Filter *pathTest `json:"filter,omitzero"`
	As     string    `json:"as"`
}

func (d dice) measure(name string, prefixes []string) measured {
	prefix := roll(d, prefixes)
	m := measured{Op: roll(d, []string{"count", "count", "countDistinct", "sum", "sum", "avg", "min", "max", "median"}), As: name}
	switch {
	case m.Op == "count" && d.IntN(2) == 0:
	case m.Op == "sum" && d.IntN(2) == 0:
		m.Of = prefix + "price * " + prefix + "count"
	case m.Op == "sum" || m.Op == "avg" || m.Op == "median":
		m.Of = prefix + roll(d, []string{"price", "count"})
	default:
		m.Of = prefix + roll(d, columns).name
	}
	if !strings.Contains(m.Of, "downs") && d.IntN(3) == 0 {
		m.Filter = new(d.pathTest(toOne, 1))
	}
	return m
}

// taken returns the values that a measure takes of a group's rows: those of a related record once, if its path leads to many.
func (f forest) taken(m measured, rows []row) (values []any) {
	first, _, isProduct := strings.Cut(m.Of, " * ")
	parts, seen := strings.Split(first, "."), map[any]bool{}
	for _, r := range rows {
		if m.Filter != nil && !f.holds(*m.Filter, r) {
			continue
		}
		for _, end := range f.ends(r, parts[:len(parts)-1]) {
			v := end[parts[len(parts)-1]]
			switch {
			case m.Of == "":
				v = true
			case isProduct && v != nil && end["count"] != nil:
				v = v.(float64) * end["count"].(float64)
			case isProduct:
				v = nil
			}
			if v != nil && (!seen[end["id"]] || !strings.Contains(m.Of, "downs")) {
				values, seen[end["id"]] = append(values, v), true
			}
		}
	}
	slices.SortFunc(values, compare)
	return values
}

func result(op string, values []any) any {
	n, sum := len(values), 0.0
	for _, v := range values {
		number, _ := v.(float64)
		sum += number
	}
	switch {
	case op == "count":
		return float64(n)
	case op == "countDistinct":
		return float64(len(slices.Compact(values)))
	case n == 0:
		return nil
	case op == "median":
		return (values[(n-1)/2].(float64) + values[n/2].(float64)) / 2
	}
	return map[string]any{"sum": sum, "avg": sum / float64(n), "min": values[0], "max": values[n-1]}[op]
}

// total returns the table of some rows' groups.
func (f forest) total(rows []row, groups []string, measures []measured) (table [][]any) {
	if len(groups) == 0 {
		var cells []any
		for _, m := range measures {
			cells = append(cells, result(m.Op, f.taken(m, rows)))
		}
		return [][]any{cells}
	}
	byLabel := map[any][]row{}
	for _, r := range rows {
		labels := f.values(r, groups[0])
		parts := strings.Split(groups[0], ".")
		// A related record with no value, or no related record at all, is the group null.
		if len(labels) == 0 || len(labels) < len(f.ends(r, parts[:len(parts)-1])) {
			labels = append(labels, nil)
		}
		for i, label := range labels {
			if !slices.Contains(labels[:i], label) {
				byLabel[label] = append(byLabel[label], r)
			}
		}
	}
	for label, some := range byLabel {
		for _, cells := range f.total(some, groups[1:], measures) {
			table = append(table, append([]any{label}, cells...))
		}
	}
	slices.SortStableFunc(table, func(a, b []any) int { return inOrder([]order{{Field: "v"}}, row{"v": a[0]}, row{"v": b[0]}) })
	return table
}

func (d dice) aggregate(t *testing.T, f forest, filter pathTest) (arguments string, want [][]any) {
	groups, prefixes := []string{}, slices.Concat(toOne, toOne, toMany)
	for range d.IntN(3) {
		groups = append(groups, roll(d, toOne)+columns[len(groups)*3+d.IntN(3)].name)
	}
	if len(groups) == 1 && d.IntN(3) == 0 {
		groups[0], prefixes = "downs."+roll(d, columns).name, toOne
	}
	measures := []measured{d.measure("a", prefixes), d.measure("b", prefixes)}
	return fmt.Sprintf(`"groupBy": %s, "measures": %s`, encode(t, groups), encode(t, measures)), f.total(f.matches(filter), groups, measures)
}

func (d dice) page(t *testing.T, f forest, filter pathTest) (arguments string, want [][]any) {
	by, many := order{roll(d, toOne) + roll(d, columns).name, d.IntN(2) == 0}, "downs."+roll(d, columns).name
	at := func(r row) row { return row{by.Field: append(f.values(r, by.Field), nil)[0]} }
	matches := f.matches(filter)
	slices.SortStableFunc(matches, func(a, b row) int { return inOrder([]order{by}, at(a), at(b)) })
	for _, r := range matches {
		list := []any{}
		for _, down := range f.ends(r, []string{"downs"}) {
			list = append(list, down[strings.TrimPrefix(many, "downs.")])
		}
		want = append(want, []any{r["id"], at(r)[by.Field], list})
	}
	return fmt.Sprintf(`"sort": [%s], "fields": ["n", %q, %q], "format": "table"`, encode(t, by), by.Field, many), want
}

func TestPathsAndTotalsAgreeWithBruteForce(t *testing.T) {
	t.Parallel()
	d, all := dice{rand.New(rand.NewPCG(17, 1))}, append([]column{upColumn}, columns...)
	for _, kind := range sourcetest.Kinds {
		whole := d.table(0.9, all...)
		t.Run(string(kind), func(t *testing.T) {
			skipMostKindsIfShort(t, kind)
			t.Parallel()
			totalAtRandom(t, 80, []table{whole}, kind)
		})
	}
	overlapping := []table{d.table(0.7, all[:5]...), d.table(0.7, all[0], all[3], all[5]), d.table(0.6, all[2], all[5], all[6])}
	t.Run("masters", func(t *testing.T) {
		must.HaveTime(t, "three kinds of source at once")
		t.Parallel()
		totalAtRandom(t, 150, overlapping, sourcetest.Postgres, sourcetest.REST, sourcetest.CSV)
	})
}

func totalAtRandom(t *testing.T, calls int, tables []table, kinds ...sourcetest.Kind) {
	h, clients := serveThings(t, tables, kinds, "relations: {downs: {to: THING, by: up}}")
	d, nonEmpty := dice{rand.New(rand.NewPCG(3, uint64(kinds[0][1])+uint64(len(kinds[0]))))}, 0
	for range calls {
		role, f := roll(d, []string{"agent", "limited"}), forest{}
		for key := 1; key <= subjects; key++ {
			if r := (layer{tables: tables}).golden(key); r != nil && roles[role].holds(r) {
				f[key] = r
			}
		}
		tool, draw, filter := "aggregateRecords", d.aggregate, d.pathTest(slices.Concat(toOne, toMany), 0)
		if d.IntN(3) == 0 {
			tool, draw = "findRecords", d.page
		}
		arguments, want := draw(t, f, filter)
		common := fmt.Sprintf(`{"entity": "THING", "filter": %s, `, encode(t, filter))
		arguments = common + arguments + `, "pagination": {"limit": 1000}}`
		var got [][]any
		must.OK(t, json.Unmarshal([]byte(clients[role].Must(tool, "%s", arguments).Get("table.rows")), &got))
		for i := range got {
			got[i] = got[i][len(got[i])-len(append(want, nil)[0]):] // without a record's pseudonym
		}
		near := cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) < 1e-9 })
		if diff := cmp.Diff(want, got, near, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("as %s: %s %s\n%s", role, tool, arguments, diff)
		}
		matches := len(f.matches(filter))
		clients[role].Must("findRecords", "%s", common+`"pagination": {"limit": 0}}`).Want(t, "total", fmt.Sprint(matches), "records", "[]")
		nonEmpty += min(1, matches)
	}
	if nonEmpty < calls/2 {
		t.Errorf("only %d of %d filters found anything", nonEmpty, calls)
	}
	h.Audit()
}
