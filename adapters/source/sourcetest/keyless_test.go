package sourcetest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

var tabular = []sourcetest.Kind{
	sourcetest.SQLite, sourcetest.Postgres, sourcetest.MySQL, sourcetest.CSV, sourcetest.JSONLines, sourcetest.Workbook,
}

func keyless(t *testing.T, kind sourcetest.Kind, secret string, rows []string) query.Table {
	t.Helper()
	layout := query.Layout{
		Key: []string{query.RowID}, RowSecret: []byte(secret), Lookups: []string{"team"},
		Columns: []query.Column{{Name: "name"}, {Name: "team", Type: query.TypeInteger}},
	}
	return serve(t, kind, sourcetest.Data{Layout: layout, Rows: sourcetest.Rows(t, "["+strings.Join(rows, ",")+"]"), Repeats: true})
}

func rowIDs(t *testing.T, table query.Table, s query.Search) (ids []string) {
	t.Helper()
	page, err := sourcetest.SearchAll(t, table, s)
	if err != nil || !page.Exact || s.Count && page.Total != s.Skip+len(page.Rows) {
		t.Fatalf("exact %v, total %d for %d rows, %v", page.Exact, page.Total, len(page.Rows), err)
	}
	for _, row := range page.Rows {
		ids = append(ids, row.At(query.RowID).Reveal())
	}
	return ids
}

func TestEachRowOfAKeylessTableIsARecord(t *testing.T) {
	var rows []string
	for i := range 30 { // twelve different rows, and one that differs only in case
		rows = append(rows, fmt.Sprintf(`{"name":"n%d","team":%d}`, i%4, i%3))
	}
	rows = append(rows, `{"name":"N0","team":0}`, `{"name":null,"team":7}`)
	sourcetest.Each(t, tabular, func(t *testing.T, kind sourcetest.Kind) {
		table := keyless(t, kind, "secret", rows)
		all := rowIDs(t, table, query.Search{Limit: 3, Count: true})
		if !slices.IsSorted(all) || len(slices.Compact(slices.Clone(all))) != len(rows) {
			t.Fatalf("%d rows have the ids %v", len(rows), all)
		}
		if got := rowIDs(t, table, query.Search{Limit: 4, Skip: 5, Count: true}); !slices.Equal(got, all[5:]) {
			t.Errorf("after 5 come %v", got)
		}
		for _, id := range all {
			found, err := table.Lookup(t.Context(), []query.Match{match(query.RowID, id)}, 10)
			if err != nil || len(found) != 1 || found[0].At(query.RowID).Reveal() != id {
				t.Fatalf("%s finds %s, %v", id, sourcetest.JSON(found), err)
			}
		}
		expect(t, table, "n0 n0 n1 n1 n1 n2 n2 n2 n3 n3", match("team", "2", "9"))

		named := query.Filter{Field: "name", Operator: query.Eq, Value: record.StringValue("n0")}
		some := rowIDs(t, table, query.Search{Where: named, Sort: []query.Sort{{Field: "team", Descending: true}}, Limit: 2, Count: true})
		if len(some) != 8 || slices.ContainsFunc(some, func(id string) bool { return !slices.Contains(all, id) }) {
			t.Errorf("a filter gives the ids %v", some)
		}
		last, _ := table.Lookup(t.Context(), []query.Match{match(query.RowID, some[0])}, 1)
		if last[0].At("team").Reveal() != "2" {
			t.Errorf("the sort begins with %s", sourcetest.JSON(last))
		}

		changed := append(slices.Clone(rows), `{"name":"new","team":1}`)
		slices.Reverse(changed)
		later := rowIDs(t, keyless(t, kind, "secret", changed), query.Search{Limit: 100})
		if slices.ContainsFunc(all, func(id string) bool { return !slices.Contains(later, id) }) {
			t.Error("a row's id changed with the other rows")
		}
		other := rowIDs(t, keyless(t, kind, "another", rows), query.Search{Limit: 100})
		if slices.ContainsFunc(all, func(id string) bool { return slices.Contains(other, id) }) {
			t.Error("an id can be had without the secret")
		}
	})
}

// Cases and audit logs hold pseudonyms that are made from these ids.
func TestRowIDsNeverChange(t *testing.T) {
	sourcetest.Each(t, tabular, func(t *testing.T, kind sourcetest.Kind) {
		got := rowIDs(t, keyless(t, kind, "secret", slices.Repeat([]string{`{"name":"a","team":1}`}, 2)), query.Search{Limit: 2})
		if want := []string{"row-3a2d0806024dec3cae872ad5", "row-4f432c631dce6620fc838bf6"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
