package sourcetest_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// awkward lists, as JSON, the values of each column. All of them serve as operands for any column.
var awkward = []struct {
	query.Column
	values string
}{
	{query.Column{Name: "name", Type: query.TypeString}, `["ann","Ann","ANN","ann ","Bob","zoë","zoe\u0308","Zoe","ZOË","éé","e\u0301é","İrem","irem",
		"Straße","ΟΔΟΣ","οδος","😀","50%","5_0","a\\b","a!b","O'Neil","\"q\"","{a,b}","","NULL","true","1"]`},
	{query.Column{Name: "code", Type: query.TypeString}, `["42","042","42.0","4.2e1","-0","9","10","1abc","abc",
		"0e3b4c1a-1111-4222-8333-abcdefabcdef","0E3B4C1A-1111-4222-8333-ABCDEFABCDEF"]`},
	{query.Column{Name: "stamp", Type: query.TypeString}, `["2024-03-01","2024-03-01T00:00:00Z","2024-03-01 09:30:00","2024-03-01T01:00:00+05:30",
		"2024-02-29T23:00:00-08:00","2024-03-04T10:00:00.5Z","unknown"]`},
	{query.Column{Name: "n", Type: query.TypeInteger}, `[0,1,-1,9,10,42,9007199254740992,9007199254740993,9223372036854775807,-9223372036854775807]`},
	{query.Column{Name: "amount", Type: query.TypeNumber}, `[0,0.1,0.3,-2.5,9.99,10,42,123456789.123456]`},
	{query.Column{Name: "flag", Type: query.TypeBoolean}, `[true,false]`},
	{query.Column{Name: "day", Type: query.TypeDate}, `["1990-01-01","2024-02-29","2024-03-01","9999-12-31"]`},
	{query.Column{Name: "at", Type: query.TypeDateTime}, `["1990-01-01T00:00:00","2024-03-01T00:00:00","2024-03-01T09:30:00","2024-02-29T23:59:59"]`},
}

const otherOperands = `[1e30,-1e400,1e-40,9.5,-0.5,42.00,4.2e1,9223372036854775808,9007199254740992.5,0.30000000000000004,
	"an","ë","N","%","_","\\","!","o e","ς","i","20","-03-","TRUE","a\u0000b","2024-03-01T09:30:00.0000005","0000-01-01","2024-02-30","NaN","9.99"]`

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func awkwardData(t *testing.T, r *rand.Rand, key query.Type, repeats bool) sourcetest.Data {
	data := sourcetest.Data{Repeats: repeats, Layout: query.Layout{
		Key: []string{"id"}, Columns: []query.Column{{Name: "id", Type: key}}, Lookups: []string{"name", "n"},
	}}
	names := []string{"id"}
	for _, c := range awkward {
		data.Layout.Columns, names = append(data.Layout.Columns, c.Column), append(names, c.Name)
	}
	for _, i := range r.Perm(70) {
		if repeats {
			i /= 2
		}
		row := []record.Value{record.NumberValue(strconv.Itoa(i - 5))}
		if key == query.TypeString {
			row[0] = record.StringValue([]string{"a", "A", "é", "_", "0"}[i%5] + strconv.Itoa(i/5))
		}
		for _, c := range awkward {
			row = append(row, pick(r, append(sourcetest.Rows(t, c.values), record.NullValue())))
		}
		data.Rows = append(data.Rows, record.ObjectValue(names, row))
	}
	return data
}

// A generator makes searches whose operands are mostly the values of the field that they test.
type generator struct {
	*rand.Rand
	fields   []string
	rows     []record.Value
	operands []record.Value
}

func (g generator) filter(depth int) query.Filter {
	if depth > 0 && g.IntN(3) == 0 {
		f := query.Filter{Operator: pick(g.Rand, []query.Operator{query.And, query.Or})}
		for range g.IntN(4) {
			f.Conditions = append(f.Conditions, g.filter(depth-1))
		}
		return f
	}
	f := query.Filter{Field: pick(g.Rand, g.fields), Operator: pick(g.Rand, append(slices.Clone(query.Tests), query.Eq, query.Is, query.Is, query.Resembles))}
	if f.Value = pick(g.Rand, g.rows).At(f.Field); !f.Value.Scalar() || g.IntN(3) == 0 {
		f.Value = pick(g.Rand, g.operands)
	} else if g.IntN(3) == 0 {
		f.Value = pick(g.Rand, pick(g.Rand, g.rows).Items())
	}
	switch {
	case !f.Operator.TakesValue():
		f.Value = record.Value{}
	case !f.Value.Scalar():
		f.Value = pick(g.Rand, g.operands)
	case f.Operator == query.Is && g.IntN(4) > 0:
		f.Value = record.StringValue(record.ID(f.Value))
	}
	return f
}

func (g generator) search() query.Search {
	s := query.Search{Where: g.filter(2), Limit: 1 + g.IntN(40), Skip: g.IntN(3) * g.IntN(20), Count: g.IntN(2) == 0, AnyKeyOrder: g.IntN(2) == 0}
	for range g.IntN(3) {
		s.Sort = append(s.Sort, query.Sort{Field: pick(g.Rand, g.fields), Descending: g.IntN(2) == 0})
	}
	return s
}

func show(f query.Filter) string {
	if !f.Group() {
		return fmt.Sprintf("%s %s %+q", f.Field, f.Operator, record.AppendJSON(nil, f.Value))
	}
	var parts []string
	for _, c := range f.Conditions {
		parts = append(parts, show(c))
	}
	return fmt.Sprintf("%s(%s)", f.Operator, strings.Join(parts, ", "))
}

func keysOf(rows []record.Value) (keys []string) {
	for _, row := range rows {
		keys = append(keys, row.At("id").Reveal())
	}
	return keys
}

func allPages(t *testing.T, table query.Table, s query.Search) query.Page {
	t.Helper()
	all, err := sourcetest.SearchAll(t, table, s)
	if err != nil {
		t.Fatalf("%s sorted by %v: %v", show(s.Where), s.Sort, err)
	}
	return all
}

// checkSearches compares random searches with brute force over all the table's
// rows, and returns how many were exact.
func checkSearches(t *testing.T, r *rand.Rand, table query.Table, rows []record.Value, n int) (exact int) {
	t.Helper()
	g := generator{r, rows[0].Keys(), rows, sourcetest.Rows(t, otherOperands)}
	textKey := rows[0].At("id").Kind() == record.String
	sorted := func(keys []string) []string { return slices.Sorted(slices.Values(keys)) }
	for range n {
		s := g.search()
		misses := func(row record.Value) bool {
			return !s.Where.Matches(func(leaf *query.Filter) bool { return leaf.Holds(row.At(leaf.Field)) })
		}
		bySort := func(a, b record.Value) (order int) {
			for _, by := range s.Sort {
				order = cmp.Or(order, by.Order(a.At(by.Field), b.At(by.Field)))
			}
			return order
		}
		ordered := func(a, b record.Value) int { return cmp.Or(bySort(a, b), query.Sort{}.Order(a.At("id"), b.At("id"))) }
		want := slices.DeleteFunc(slices.Clone(rows), misses)
		slices.SortFunc(want, ordered)
		page := allPages(t, table, s)
		got := slices.DeleteFunc(slices.Clone(page.Rows), misses)
		fail := func(claim string) {
			t.Helper()
			t.Fatalf("%s: %s, sort %v, skip %d, limit %d, any key order %v\n got %q\nwant %q",
				claim, show(s.Where), s.Sort, s.Skip, s.Limit, s.AnyKeyOrder, keysOf(page.Rows), keysOf(want))
		}

		if page.Unique && len(slices.Compact(sorted(keysOf(rows)))) < len(rows) {
			fail("not unique")
		}
		if textKey && s.AnyKeyOrder {
			ordered = bySort
		}
		if page.Sorted && !slices.IsSortedFunc(got, ordered) {
			fail("not sorted")
		}
		if page.Exact {
			exact++
			if !page.Sorted || !page.Unique || len(got) < len(page.Rows) || s.Count && page.Total != len(want) {
				fail(fmt.Sprint("not exact, with a total of ", page.Total))
			}
			if want = want[min(s.Skip, len(want)):]; !slices.EqualFunc(got, want, func(a, b record.Value) bool { return ordered(a, b) == 0 }) {
				fail("skipped other rows")
			}
		}
		if !page.Exact && !slices.Equal(sorted(keysOf(got)), sorted(keysOf(want))) {
			fail("rows are missing or repeated")
		}
	}
	return exact
}

// asServed is what a kind gives back of rows.
func asServed(kind sourcetest.Kind, rows []record.Value) (served []record.Value) {
	for _, row := range rows {
		items := slices.Clone(row.Items())
		for i, v := range items {
			if v.Equal(record.StringValue("")) && (kind == sourcetest.CSV || kind == sourcetest.Workbook) {
				items[i] = record.NullValue()
			} else if kind.Usual() == sourcetest.MySQL && row.Keys()[i] == "amount" && v.Held() {
				whole, fraction, _ := strings.Cut(v.Reveal(), ".")
				items[i] = record.NumberValue(whole + "." + (fraction + "000000")[:6])
			}
		}
		served = append(served, record.ObjectValue(row.Keys(), items))
	}
	return served
}

func TestSearchEqualsBruteForce(t *testing.T) {
	eachKind(t, func(t *testing.T, kind sourcetest.Kind) {
		isService, searches := kind == sourcetest.REST || kind == sourcetest.NATS || kind == sourcetest.MCP, 200
		if isService {
			searches = 30
		}
		for seed, key := range []query.Type{query.TypeInteger, query.TypeString, query.TypeString} {
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			data := awkwardData(t, r, key, seed == 2)
			exact := checkSearches(t, r, serve(t, kind, data), asServed(kind, data.Rows), searches)
			if !isService && !data.Repeats && exact < searches/3 {
				t.Errorf("only %d of %d searches were left to the source", exact, searches)
			}
		}
	})
}

func TestTheLargestFilters(t *testing.T) {
	eachKind(t, func(t *testing.T, kind sourcetest.Kind) {
		table := serve(t, kind, people(t, query.TypeInteger, `[{"id":1,"name":"éééé7","team":7},{"id":2,"name":"b","team":1000}]`))
		for _, c := range []struct {
			join, test query.Operator
			field      string
			want       int
		}{{query.Or, query.Eq, "team", 1}, {query.And, query.Ne, "team", 2}, {query.Or, query.Eq, "name", 1}, {query.And, query.NotContains, "name", 2}} {
			where := query.Filter{Operator: c.join}
			for i := range 1000 {
				operand := record.NumberValue(strconv.Itoa(i))
				if c.field == "name" {
					operand = record.StringValue("éééé" + operand.Reveal())
				}
				where.Conditions = append(where.Conditions, query.Filter{Operator: c.test, Field: c.field, Value: operand})
			}
			if found := keysOf(allPages(t, table, query.Search{Where: where, Limit: 5}).Rows); !slices.Contains(found, strconv.Itoa(c.want)) {
				t.Errorf("an %s of 1,000 tests of %s found %q", c.join, c.field, found)
			}
		}
	})
}
