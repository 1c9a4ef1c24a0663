package read_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"scrim/pipeline/engine"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A sortingTable has unique keys in rising order, and sorts by one field as a database does.
type sortingTable struct {
	table
	byID      map[string]record.Value
	orders    map[query.Sort][]record.Value
	readWhole bool // in the order of its keys
}

func (t *sortingTable) Lookup(_ context.Context, by []query.Match, _ int) (rows []record.Value, _ error) {
	for _, id := range by[0].IDs {
		if row, ok := t.byID[id]; ok {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (t *sortingTable) Search(_ context.Context, s query.Search) (query.Page, error) {
	rows := t.rows
	for _, by := range s.Sort {
		if t.orders[by] == nil {
			t.orders[by] = slices.SortedStableFunc(slices.Values(rows), func(a, b record.Value) int { return by.Order(a.At(by.Field), b.At(by.Field)) })
		}
		rows = t.orders[by]
	}
	from, _ := strconv.Atoi(s.After)
	page := query.Page{Rows: rows[from:min(from+s.Limit, len(rows))], Sorted: true, Unique: true}
	if from+s.Limit < len(rows) {
		page.Next = strconv.Itoa(from + s.Limit)
	}
	t.readWhole = t.readWhole || page.Next == "" && s.Sort == nil
	return page, nil
}

func (t *sortingTable) Every(_ context.Context, field string, _ query.Filter, test func(record.Value) bool) (bool, error) {
	return !slices.ContainsFunc(t.rows, func(row record.Value) bool { return !test(row.At(field)) }), nil
}

// newSortingTable holds nine in ten of some ids. A tier of "" is null.
func newSortingTable(dice *rand.Rand, tier func() string) *sortingTable {
	t := &sortingTable{byID: map[string]record.Value{}, orders: map[query.Sort][]record.Value{}}
	for i := range 18_000 {
		id, value := strconv.Itoa(i), record.NullValue()
		if text := tier(); record.IsNumber(text) {
			value = record.NumberValue(text)
		} else if text != "" {
			value = record.StringValue(text)
		}
		if dice.IntN(10) > 0 {
			row := record.ObjectValue([]string{"id", "tier", "changed"}, []record.Value{record.NumberValue(id), value, record.NumberValue(fmt.Sprint(dice.IntN(50)))})
			t.rows, t.byID[id] = append(t.rows, row), row
		}
	}
	return t
}

func TestAnEarlyPageOfASortIsFoundFromEachSourcesLeadingRows(t *testing.T) {
	t.Parallel()
	up, down, second := query.Sort{Field: "tier"}, query.Sort{Field: "tier", Descending: true}, query.Sort{Field: "changed"}
	rare := query.Filter{Operator: query.Lt, Field: "changed", Value: record.NumberValue("1")}
	for name, c := range map[string]struct {
		values, nullsIn100 int
		odd                string // a value that one row in a thousand has
		sort               []query.Sort
		filter             query.Filter
		offset             int
		readsAll           bool
	}{
		"distinct values":            {values: 1e6, nullsIn100: 30, sort: []query.Sort{down}},
		"few values":                 {values: 2, nullsIn100: 30, sort: []query.Sort{up}, offset: 40},
		"a second field":             {values: 6, sort: []query.Sort{down, second}},
		"a later page":               {values: 500, nullsIn100: 30, sort: []query.Sort{up}, offset: 1500},
		"a rare filter":              {values: 500, sort: []query.Sort{up}, filter: rare},
		"a page that ends in nulls":  {values: 500, nullsIn100: 99, sort: []query.Sort{up}, offset: 300, readsAll: true},
		"a value that is not public": {values: 500, odd: "4111 1111 1111 1111", sort: []query.Sort{down}, readsAll: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dice := rand.New(rand.NewPCG(5, 5))
			tier := func() string {
				switch {
				case dice.IntN(1000) == 0:
					return c.odd
				case dice.IntN(100) < c.nullsIn100:
					return ""
				}
				return strconv.Itoa(dice.IntN(c.values))
			}
			crm, billing := newSortingTable(dice, tier), newSortingTable(dice, tier)
			page := func(counted bool) *fetch {
				f := newFetch("agent", "CUSTOMER")
				f.tables["crm"], f.tables["billing"], f.tables["legacy"] = crm, billing, &sortingTable{orders: map[query.Sort][]record.Value{}}
				return f.run(t, func(s *read.Session) error {
					return s.Find(&engine.Search{Filter: c.filter, Sort: c.sort, Paging: engine.Paging{Offset: c.offset, Limit: 100, Total: counted}}, nil)
				})
			}
			got := page(false)
			if crm.readWhole != c.readsAll {
				t.Errorf("all rows were read: %t", crm.readWhole)
			}
			want := page(true) // a count needs every row
			if got.want(t, want.ids(want.Set.Roots)); got.Set.Next != want.Set.Next || len(got.Set.Roots) != 100 {
				t.Errorf("the page has %d subjects and is followed by %d, want 100 and %d", len(got.Set.Roots), got.Set.Next, want.Set.Next)
			}
		})
	}
}
