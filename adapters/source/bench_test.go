package source_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// large serves n customers, with an index on email, amount and seen.
func large(b *testing.B, kind sourcetest.Kind, n int) query.Table {
	layout := sourcetest.Layout("id", "name", "email", "amount", "seen")
	series := map[sourcetest.Kind]string{
		sourcetest.Postgres: "INSERT INTO t SELECT i, 'Name ' || i, i || '@example.org', i / 100.0, date '2000-01-01' + i %% 9000 FROM generate_series(1, %d) i",
		sourcetest.MySQL: "INSERT INTO t SELECT seq, CONCAT('Name ', seq), CONCAT(seq, '@example.org'), seq / 100, " +
			"DATE '2000-01-01' + INTERVAL seq %% 9000 DAY FROM seq_1_to_%d",
		sourcetest.SQLite: "WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < %d) " +
			"INSERT INTO t SELECT i, 'Name ' || i, i || '@example.org', i / 100.0, date('2000-01-01', (i %% 9000) || ' days') FROM s",
	}[kind]
	if series != "" {
		c, _ := sourcetest.Database(b, kind,
			"CREATE TABLE t (id integer PRIMARY KEY, name varchar(40), email varchar(40), amount decimal(12,2), seen date)", fmt.Sprintf(series, n),
			"CREATE INDEX email ON t (email)", "CREATE INDEX amount ON t (amount)", "CREATE INDEX seen ON t (seen)",
			map[bool]string{true: "ANALYZE TABLE t", false: "ANALYZE t"}[kind == sourcetest.MySQL])
		return sourcetest.Table(b, c, source.Location{Table: "t"}, layout)
	}
	content := bytes.NewBufferString("id,name,email,amount,seen\n")
	for _, i := range rand.Perm(n) {
		i++
		fmt.Fprintf(content, "%d,Name %[1]d,%[1]d@example.org,%d.%02d,%s\n",
			i, i/100, i%100, time.Date(2000, 1, 1+i%9000, 0, 0, 0, 0, time.UTC).Format(time.DateOnly))
	}
	c, began := sourcetest.File(b, "t.csv", content.Bytes()), time.Now()
	table := sourcetest.Table(b, c, source.Location{}, layout)
	_, err := sourcetest.Lookup(b, table, "id", "1")
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.Logf("ready in %s, with a heap of %d MiB (%v)", time.Since(began), memory.HeapAlloc>>20, err)
	return table
}

func BenchmarkTables(b *testing.B) {
	test := func(field string, operator query.Operator, v record.Value) query.Filter {
		return query.Filter{Field: field, Operator: operator, Value: v}
	}
	searches := []struct {
		name string
		query.Search
	}{
		{"page of 1000", query.Search{Limit: 1000, Where: test("id", query.Gt, record.NumberValue("5000"))}},
		{"equal", query.Search{Limit: 30, Count: true, Where: test("email", query.Eq, record.StringValue("777@example.org"))}},
		{"number range", query.Search{Limit: 30, Count: true, Where: test("amount", query.Lt, record.NumberValue("1.5"))}},
		{"date range", query.Search{Limit: 30, Count: true, Where: test("seen", query.Lt, record.StringValue("2000-01-03"))}},
		{"sorted", query.Search{Limit: 30, Sort: []query.Sort{{Field: "amount"}}}},
		{"contains", query.Search{Limit: 30, Count: true, Where: test("name", query.Contains, record.StringValue("e 7777"))}},
	}
	for _, kind := range []sourcetest.Kind{sourcetest.Postgres, sourcetest.MySQL, sourcetest.SQLite, sourcetest.CSV} {
		for _, n := range []int{10_000, 1_000_000} {
			b.Run(fmt.Sprint(kind, "/", n), func(b *testing.B) {
				table := large(b, kind, n)
				b.Run("64 callers", func(b *testing.B) { lookups(b, table, n) })
				for _, s := range searches {
					b.Run(s.name, func(b *testing.B) {
						b.ReportAllocs()
						_, _ = table.Search(b.Context(), s.Search) // a file builds an index on first use
						for b.Loop() {
							if page, err := table.Search(b.Context(), s.Search); err != nil || len(page.Rows) == 0 {
								b.Fatal(len(page.Rows), err)
							}
						}
					})
				}
			})
		}
	}
}

func BenchmarkREST(b *testing.B) {
	data := sourcetest.Data{Layout: sourcetest.Layout("id", "name"), Rows: sourcetest.Rows(b, `[{"id":1,"name":"Patrick Murphy"}]`)}
	c, at := sourcetest.Serve(b, sourcetest.REST, data)
	lookups(b, sourcetest.Table(b, c, at, data.Layout), 1)
}

func lookups(b *testing.B, table query.Table, n int) {
	b.ReportAllocs()
	b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if rows, err := table.Lookup(b.Context(), []query.Match{{Field: "id", IDs: []string{strconv.Itoa(1 + rand.IntN(n))}}}, 100); len(rows) != 1 {
				b.Error(len(rows), err)
			}
		}
	})
}
