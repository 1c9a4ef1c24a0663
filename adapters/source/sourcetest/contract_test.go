package sourcetest_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

func eachKind(t *testing.T, test func(*testing.T, sourcetest.Kind)) {
	sourcetest.Each(t, sourcetest.Kinds, test)
}

func serve(t *testing.T, kind sourcetest.Kind, data sourcetest.Data) query.Table {
	t.Helper()
	c, at := sourcetest.Serve(t, kind, data)
	return sourcetest.Table(t, c, at, data.Layout)
}

// people has an id of the given type, a name and a team.
func people(t *testing.T, key query.Type, rows string) sourcetest.Data {
	data := sourcetest.Data{Layout: sourcetest.Layout("id", "name", "team"), Rows: sourcetest.Rows(t, rows)}
	data.Layout.Columns[0].Type, data.Layout.Columns[2].Type, data.Layout.Lookups = key, query.TypeInteger, []string{"team"}
	return data
}

// expect checks which rows a lookup finds, by their names.
func expect(t *testing.T, table query.Table, want string, by ...query.Match) {
	t.Helper()
	rows, err := table.Lookup(t.Context(), by, 100)
	var names []string
	for _, row := range rows {
		names = append(names, row.At("name").Reveal())
	}
	if slices.Sort(names); err != nil || strings.Join(names, " ") != want {
		t.Errorf("lookup of %.80q found %q, %v; want %q", by, names, err, want)
	}
}

func match(field string, ids ...string) query.Match { return query.Match{Field: field, IDs: ids} }

func TestValuesComeBackAsStored(t *testing.T) {
	eachKind(t, func(t *testing.T, kind sourcetest.Kind) {
		data := awkwardData(t, rand.New(rand.NewPCG(7, 7)), query.TypeInteger, false)
		table := serve(t, kind, data)
		for _, row := range asServed(kind, data.Rows) {
			got, err := sourcetest.Lookup(t, table, "id", record.ID(row.At("id")))
			if want := sourcetest.JSON([]record.Value{row}); got != want || err != nil {
				t.Fatalf("got %s, %v\nwant %s", got, err, want)
			}
		}
	})
}

func TestIntegerKeys(t *testing.T) {
	eachKind(t, func(t *testing.T, kind sourcetest.Kind) {
		table := serve(t, kind, people(t, query.TypeInteger, `[{"id":1,"name":"a","team":7},{"id":0,"name":"z","team":null},
			{"id":9007199254740992,"name":"b","team":7},{"id":9007199254740993,"name":"c","team":8}]`))
		expect(t, table, "b", match("id", "9007199254740992"))
		expect(t, table, "c", match("id", "9007199254740993"))
		for _, id := range []string{"abc", "1abc", "1 OR 1=1", "01", "1.5", "", "2", "99999999999999999999999", "1\x00", "../1"} {
			expect(t, table, "", match("id", id))
			expect(t, table, "a", match("id", id, "1", "1"))
		}
		expect(t, table, "a b", match("team", "7", "x"))
		expect(t, table, "", match("team"))
		if _, err := table.Lookup(t.Context(), []query.Match{match("team", "7", "8")}, 2); !errors.Is(err, query.ErrTooManyRows) {
			t.Errorf("three rows under a limit of two: %v", err)
		}
		if rows, err := table.Lookup(t.Context(), []query.Match{match("team", "7", "8")}, 3); len(rows) != 3 {
			t.Errorf("three rows under a limit of three: %v", err)
		}
		many := []string{"9007199254740993"}
		for i := range 2100 {
			many = append(many, strconv.Itoa(i))
		}
		if kind != sourcetest.MCP { // where each would be a request of a millisecond or more
			expect(t, table, "a c z", match("id", many...))
		}
	})
}

func TestTextKeys(t *testing.T) {
	eachKind(t, func(t *testing.T, kind sourcetest.Kind) {
		table := serve(t, kind, people(t, query.TypeString, `[{"id":"42","name":"a","team":1},{"id":"042","name":"b","team":1},
			{"id":"zoe\u0308","name":"c","team":1},{"id":"0E3B4C1A-1111-4222-8333-ABCDEFABCDEF","name":"d","team":1},
			{"id":"a/b?x=1#%2F","name":"e","team":1},{"id":"q\"\\,{'","name":"f","team":1},{"id":"K","name":"g","team":1}]`))
		for id, want := range map[string]string{
			"42": "a", "042": "b", "zoë": "c", "0e3b4c1a-1111-4222-8333-abcdefabcdef": "d", "a/b?x=1#%2F": "e", `q"\,{'`: "f", "K": "g",
			"k": "", "K  ": "", "zoe": "", "4_": "", "%": "", "..": "", "😀": "", "K\x00": "",
		} {
			expect(t, table, want, match("id", id))
			expect(t, table, want, match("id", id, "none"))
		}
	})
}

func TestRepeatedAndCompositeKeys(t *testing.T) {
	const rows = `[{"id":1,"name":"a","team":7},{"id":1,"name":"b","team":8},{"id":2,"name":"c","team":7}]`
	eachKind(t, func(t *testing.T, kind sourcetest.Kind) {
		data := people(t, query.TypeInteger, rows)
		data.Repeats = true
		table := serve(t, kind, data)
		expect(t, table, "a b", match("id", "1"))
		if _, err := table.Lookup(t.Context(), []query.Match{match("id", "1")}, 1); !errors.Is(err, query.ErrTooManyRows) {
			t.Errorf("two rows under a limit of one: %v", err)
		}

		data.Repeats, data.Layout.Key = false, []string{"id", "team"}
		table = serve(t, kind, data)
		expect(t, table, "b", match("id", "1"), match("team", "8"))
		expect(t, table, "a c", match("id", "1", "2"), match("team", "7"))
		expect(t, table, "a b", match("id", "1"))
		if got := allPages(t, table, query.Search{Limit: 1}).Rows; sourcetest.JSON(got) != rows {
			t.Errorf("a row at a time: %s", sourcetest.JSON(got))
		}
	})
}

func TestConcurrentCallersGetTheirOwnRows(t *testing.T) {
	eachKind(t, func(t *testing.T, kind sourcetest.Kind) {
		var rows []string
		for i := range 64 {
			rows = append(rows, fmt.Sprintf(`{"id":%d,"name":"n%[1]d","team":1}`, i))
		}
		table := serve(t, kind, people(t, query.TypeInteger, "["+strings.Join(rows, ",")+"]"))
		var callers sync.WaitGroup
		for i := range 64 {
			callers.Go(func() {
				for range 5 {
					expect(t, table, fmt.Sprint("n", i), match("id", strconv.Itoa(i)))
					expect(t, table, "", match("id", "bad"))
					if i%8 == 0 {
						ctx, cancel := context.WithCancel(t.Context())
						go cancel()
						if _, err := table.Lookup(ctx, []query.Match{match("id", "1")}, 1); err != nil && !errors.Is(err, context.Canceled) {
							t.Errorf("a cancelled lookup: %v", err)
						}
					}
				}
			})
		}
		callers.Wait()
	})
}
