package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v4"

	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// The oracle here shares no code with the product: it is the manual's
// definition of a search, applied to every subject in turn.

// A row holds strings, float64s and bools. A field that is not in it is null.
type row map[string]any

type column struct {
	name   string
	kind   query.Type
	values []any
}

var columns = []column{
	{"word", query.TypeString, []any{"apple", "Apple", "APPLE pie", "Äpfel", "äpfel", "100%", "a_b", "axb", `back\slash`, "Zebra", "o'clock", "ŻÓŁW"}},
	{"group", query.TypeString, []any{"red", "green", "blue"}},
	{"count", query.TypeInteger, []any{-3.0, 0.0, 2.0, 9.0, 10.0, 100.0}},
	{"price", query.TypeNumber, []any{-0.5, 0.25, 2.0, 9.75, 10.5}},
	{"day", query.TypeDate, []any{"1999-12-31", "2024-02-29", "2024-03-01", "2026-10-09"}},
	{"open", query.TypeBoolean, []any{true, false}},
}

type dice struct{ *rand.Rand }

func roll[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

// A table is one source's rows, by key.
type table struct {
	columns []column
	rows    map[int]row
}

const subjects = 40

func (d dice) table(share float64, columns ...column) table {
	t := table{columns, map[int]row{}}
	for key := 1; key <= subjects; key++ {
		if d.Float64() < share {
			t.rows[key] = row{}
			for _, c := range columns {
				if d.IntN(5) > 0 {
					t.rows[key][c.name] = roll(d, c.values)
				}
			}
		}
	}
	return t
}

// serve returns the YAML of a source with the table in it, and of its record. Fields are PUBLIC unless declared otherwise.
func (tb table) serve(t *testing.T, kind sourcetest.Kind, declared map[string]map[string]any) (source, record string) {
	data := sourcetest.Data{Layout: query.Layout{Key: []string{"n"}, Columns: []query.Column{{Name: "n", Type: query.TypeInteger}}}}
	fields := map[string]any{"n": map[string]any{"class": "PUBLIC", "type": "integer"}}
	for _, c := range tb.columns {
		data.Layout.Columns = append(data.Layout.Columns, query.Column{Name: c.name, Type: c.kind})
		fields[c.name] = map[string]any{"class": "PUBLIC", "type": c.kind}
		if declared[c.name] != nil {
			fields[c.name] = declared[c.name]
		}
	}
	data.Layout.Lookups = []string{tb.columns[0].name}
	var rows []string
	for key := subjects; key > 0; key-- {
		if r, ok := tb.rows[key]; ok {
			members := []string{`"n":` + strconv.Itoa(key)}
			for _, c := range tb.columns {
				members = append(members, fmt.Sprintf("%q:%s", c.name, encode(t, r[c.name])))
			}
			rows = append(rows, "{"+strings.Join(members, ",")+"}")
		}
	}
	data.Rows = sourcetest.Rows(t, "["+strings.Join(rows, ",")+"]")
	config, location := sourcetest.Serve(t, kind, data)
	flow := func(v any, more map[string]any) string {
		text, err := yaml.Marshal(v)
		if err == nil {
			err = yaml.Unmarshal(text, &more)
		}
		if err != nil {
			t.Fatal(err)
		}
		return encode(t, more)
	}
	return flow(config, map[string]any{"timeout": "1m"}), flow(location, map[string]any{"key": "n", "fields": fields})
}

func encode(t *testing.T, v any) string {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

type condition struct {
	Operator   string      `json:"operator"`
	Field      string      `json:"field,omitzero"`
	Value      any         `json:"value,omitzero"`
	Conditions []condition `json:"conditions,omitempty"`
}

func (d dice) filter(over []column, depth int) condition {
	if depth == 0 || depth == 1 && d.IntN(5) == 0 {
		group := condition{Operator: roll(d, []string{"AND", "OR"})}
		for range d.IntN(3) + depth {
			group.Conditions = append(group.Conditions, d.filter(over, depth+1))
		}
		return group
	}
	if d.IntN(12) == 0 {
		return condition{Operator: "EQ", Field: "id", Value: float64(d.IntN(subjects + 2))}
	}
	c := roll(d, over)
	test := condition{Field: c.name, Operator: roll(d, []string{"EQ", "NE", "GT", "LT", "GE", "LE", "IS_NULL", "IS_NOT_NULL"}), Value: roll(d, c.values)}
	if c.kind == query.TypeString && d.IntN(2) == 0 {
		test.Operator = roll(d, []string{"", "NOT_"}) + roll(d, []string{"CONTAINS", "BEGINS_WITH", "ENDS_WITH"})
		letters := []rune(test.Value.(string))
		from := d.IntN(len(letters)) * d.IntN(2)
		test.Value = string(letters[from : from+1+d.IntN(len(letters)-from)])
	}
	return test
}

func compare(a, b any) int {
	switch a := a.(type) {
	case float64:
		return cmp.Compare(a, b.(float64))
	default: // "false" comes before "true"
		return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
	}
}

func (c condition) holds(r row) bool {
	switch c.Operator {
	case "AND":
		return !slices.ContainsFunc(c.Conditions, func(c condition) bool { return !c.holds(r) })
	case "OR":
		return len(c.Conditions) == 0 || slices.ContainsFunc(c.Conditions, func(c condition) bool { return c.holds(r) })
	}
	v := r[c.Field]
	if v == nil || strings.HasPrefix(c.Operator, "IS_") {
		return (v == nil) == (c.Operator == "IS_NULL") && strings.HasPrefix(c.Operator, "IS_")
	}
	positive, negated := strings.CutPrefix(c.Operator, "NOT_")
	textTests := map[string]func(a, b string) bool{"CONTAINS": strings.Contains, "BEGINS_WITH": strings.HasPrefix, "ENDS_WITH": strings.HasSuffix}
	if test, ok := textTests[positive]; ok {
		return test(strings.ToLower(v.(string)), strings.ToLower(c.Value.(string))) != negated
	}
	order := compare(v, c.Value)
	return map[string]bool{"EQ": order == 0, "NE": order != 0, "GT": order > 0, "LT": order < 0, "GE": order >= 0, "LE": order <= 0}[c.Operator]
}

// A layer is something to search, and how its values come of the tables.
type layer struct {
	entity string
	tables []table
	rule   string
}

func (l layer) golden(key int) row {
	var merged row
	for _, t := range l.tables {
		r, ok := t.rows[key]
		if ok && merged == nil {
			merged = row{"id": float64(key)}
		}
		for name, v := range r {
			if merged[name] == nil || l.rule == "longest" && len([]rune(fmt.Sprint(v))) > len([]rune(fmt.Sprint(merged[name]))) {
				merged[name] = v
			}
		}
	}
	return merged
}

type order struct {
	Field      string `json:"field"`
	Descending bool   `json:"descending"`
}

var roles = map[string]condition{
	"agent":   {Operator: "AND"},
	"limited": {Operator: "AND", Conditions: []condition{{Operator: "NE", Field: "group", Value: "red"}, {Operator: "GE", Field: "count", Value: 0.0}}},
}

func TestFindRecordsAgreesWithBruteForce(t *testing.T) {
	t.Parallel()
	d := dice{rand.New(rand.NewPCG(1, 1))}
	for _, kind := range sourcetest.Kinds {
		whole := d.table(0.9, columns...)
		t.Run(string(kind), func(t *testing.T) {
			skipMostKindsIfShort(t, kind)
			t.Parallel()
			searchAtRandom(t, 120, []table{whole}, kind)
		})
	}
	for _, kinds := range [][]sourcetest.Kind{
		{sourcetest.Postgres, sourcetest.SQLite, sourcetest.MySQL},
		{sourcetest.CSV, sourcetest.REST, sourcetest.Postgres},
	} {
		overlapping := []table{d.table(0.7, columns[:4]...), d.table(0.7, columns[0], columns[2], columns[4]), d.table(0.6, columns[1], columns[4], columns[5])}
		t.Run(fmt.Sprint(kinds), func(t *testing.T) {
			must.HaveTime(t, "three kinds of source at once")
			t.Parallel()
			searchAtRandom(t, 400, overlapping, kinds...)
		})
	}
}

// serveThings serves some tables as the sources of one entity, of which more says more. It returns a client for each of the roles.
func serveThings(t *testing.T, tables []table, kinds []sourcetest.Kind, more string) (*product.Home, map[string]*product.Client) {
	var sources, records []string
	for i, tb := range tables {
		source, record := tb.serve(t, kinds[i], map[string]map[string]any{"up": {"ref": "THING"}})
		sources, records = append(sources, fmt.Sprintf("s%d: %s", i, source)), append(records, fmt.Sprintf("s%d: %s", i, record))
	}
	h := product.NewHome(t, fmt.Sprintf(`
sources: {%s}
entities: {THING: {records: {%s}, %s}}
`, strings.Join(sources, ", "), strings.Join(records, ", "), more)+everyRight+`
    limited:
      capabilities: [FIND_RECORDS, EXPOSE_SOURCE_NAMES]
      entities: {THING: {rows: [{field: group, operator: NE, value: red}, {field: count, operator: GE, value: 0}]}}
`)
	server, clients := h.Serve(), map[string]*product.Client{}
	for role := range roles {
		clients[role] = server.Client(h.Token("ann", role, "work", "CASE-1"))
	}
	return h, clients
}

func searchAtRandom(t *testing.T, searches int, tables []table, kinds ...sourcetest.Kind) {
	masters := layer{`{"name": "THING"}`, tables, "precedence"}
	layers := []layer{masters, masters, masters, {`{"name": "THING", "view": "long"}`, tables, "longest"}}
	for i := range tables {
		layers = append(layers, layer{fmt.Sprintf(`{"name": "THING", "source": "s%d"}`, i), tables[i : i+1], "precedence"})
	}
	h, clients := serveThings(t, tables, kinds,
		"views: {long: {attributes: {n: longest, word: longest, group: longest, count: longest, price: longest, day: longest, open: longest}}}")

	d, nonEmpty := dice{rand.New(rand.NewPCG(2, uint64(len(kinds[0]))))}, 0
	for range searches {
		l, role := roll(d, layers), roll(d, []string{"agent", "agent", "limited"})
		over := columns
		if len(l.tables) == 1 {
			over = l.tables[0].columns
		}
		filter, offset, limit, total := d.filter(over, 0), d.IntN(12)*d.IntN(2), 1+d.IntN(15), d.IntN(2) == 0
		sort := []order{}
		for range d.IntN(3) {
			sort = append(sort, order{roll(d, over).name, d.IntN(2) == 0})
		}

		var matches []row
		for key := 1; key <= subjects; key++ {
			if r := l.golden(key); r != nil && filter.holds(r) && roles[role].holds(masters.golden(key)) {
				matches = append(matches, r)
			}
		}
		slices.SortStableFunc(matches, func(a, b row) int { return inOrder(sort, a, b) })
		keys := []any{}
		for _, r := range matches[min(offset, len(matches)):min(offset+limit, len(matches))] {
			keys = append(keys, r["id"])
		}
		want := []string{"records.*.fields.n", encode(t, keys), "total", "", "nextOffset", "", "partial", ""}
		if total {
			want[3] = strconv.Itoa(len(matches))
		}
		if len(matches) > offset+limit {
			want[5] = strconv.Itoa(offset + limit)
		}
		nonEmpty += min(1, len(keys))

		arguments := fmt.Sprintf(`{"entity": %s, "filter": %s, "sort": %s, "pagination": {"offset": %d, "limit": %d, "includeTotal": %t}}`,
			l.entity, encode(t, filter), encode(t, sort), offset, limit, total)
		if clients[role].Must("findRecords", arguments).Want(t, want...); t.Failed() {
			t.Fatalf("as %s: %s", role, arguments)
		}
	}
	if nonEmpty < searches/2 {
		t.Errorf("only %d of %d searches found anything", nonEmpty, searches)
	}
	h.Audit()
}

func inOrder(sort []order, a, b row) int {
	for _, by := range sort {
		switch x, y := a[by.Field], b[by.Field]; {
		case x == y:
		case x == nil:
			return 1
		case y == nil:
			return -1
		case by.Descending:
			return compare(y, x)
		default:
			return compare(x, y)
		}
	}
	return 0
}

// skipMostKindsIfShort leaves a property test one database and one file under -short.
func skipMostKindsIfShort(t *testing.T, kind sourcetest.Kind) {
	t.Helper()
	if kind != sourcetest.SQLite && kind != sourcetest.CSV {
		must.HaveTime(t, "every kind of source")
	}
}
