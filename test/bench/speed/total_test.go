package speed

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

const buyers, countries = 50_000, 40

// A shop has the tables sales (id, buyer, sold, price, quantity) and buyers (id, country).
type shop struct {
	sales, buyers source.Config // the same, for a database
	db            *sql.DB       // nil for files
}

// newShop makes a shop whose sales are spread evenly over its buyers, two years and 9,973 prices.
func newShop(b *testing.B, kind sourcetest.Kind, sales int) shop {
	if kind == sourcetest.CSV {
		return shopFiles(b, sales)
	}
	series, stamp := "generate_series(1::int8, %d) s(seq)", "timestamp"
	sold, analyse := "timestamp '2023-01-01' + seq * interval '31 s'", "VACUUM ANALYZE"
	switch kind {
	case sourcetest.MySQL:
		series, stamp, sold, analyse = "seq_1_to_%d", "datetime", "'2023-01-01' + INTERVAL seq * 31 SECOND", "ANALYZE TABLE sales, buyers"
	case sourcetest.SQLite:
		series = "(WITH RECURSIVE s(seq) AS (SELECT 1 UNION ALL SELECT seq + 1 FROM s LIMIT %d) SELECT seq FROM s)"
		stamp, sold, analyse = "datetime", "datetime(1672531200 + seq * 31, 'unixepoch')", "ANALYZE"
	}
	config, db := sourcetest.Database(b, kind,
		`CREATE TABLE buyers (id integer PRIMARY KEY, country varchar(40))`,
		`CREATE TABLE sales (id integer PRIMARY KEY, buyer integer, sold `+stamp+`, price decimal(10,2), quantity integer)`,
		fmt.Sprintf(`INSERT INTO buyers SELECT seq, concat('Country ', seq %% %d) FROM `+series, countries, buyers),
		fmt.Sprintf(`INSERT INTO sales SELECT seq, 1 + seq * 7919 %% %d, %s, seq %% 9973 / 100.0, 1 + seq %% 7 FROM `+series,
			buyers, sold, sales),
		analyse)
	return shop{config, config, db}
}

func shopFiles(b *testing.B, sales int) shop {
	people, sold := bytes.NewBufferString("id,country\n"), bytes.NewBufferString("id,buyer,sold,price,quantity\n")
	for n := 1; n <= buyers; n++ {
		fmt.Fprintf(people, "%d,Country %d\n", n, n%countries)
	}
	for n := 1; n <= sales; n++ {
		at := time.Unix(1672531200+int64(n)*31, 0).UTC().Format(time.DateTime)
		fmt.Fprintf(sold, "%d,%d,%s,%d.%02d,%d\n", n, 1+n*7919%buyers, at, n%9973/100, n%9973%100, 1+n%7)
	}
	return shop{sales: sourcetest.File(b, "sales.csv", sold.Bytes()), buyers: sourcetest.File(b, "buyers.csv", people.Bytes())}
}

// declared returns a source's settings, and where in it a table is.
func declared(c source.Config, table string) (settings, location string) {
	switch {
	case c.DSN != "":
		return fmt.Sprintf("{type: %s, dsn: %q}", c.Type, c.DSN), "table: " + table + ", "
	case strings.HasSuffix(c.Path, ".csv"):
		return fmt.Sprintf("{type: file, path: %q}", c.Path), ""
	}
	return fmt.Sprintf("{type: sqlite, path: %q}", c.Path), "table: " + table + ", "
}

func (s shop) serve(b *testing.B) endpoint {
	sales, salesAt := declared(s.sales, "sales")
	buyers, buyersAt := declared(s.buyers, "buyers")
	sources, second := "{first: "+sales+", second: "+buyers+"}", "second"
	if sales == buyers {
		sources, second = "{first: "+sales+"}", "first"
	}
	return serve(product.NewHome(b, fmt.Sprintf(`
sources: %s
entities:
  SALE: {records: {first: {%skey: id, fields: {buyer: {ref: BUYER}, sold: PUBLIC, price: PUBLIC, quantity: PUBLIC}}}}
  BUYER: {records: {%s: {%skey: id, fields: {country: PUBLIC}}}}
`, sources, salesAt, second, buyersAt)+agentPolicy))
}

// groups runs a statement, and counts its rows.
func (s shop) groups(b *testing.B, statement string) (n int) {
	rows, err := s.db.QueryContext(b.Context(), statement)
	if err != nil {
		b.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		n++
	}
	if rows.Err() != nil {
		b.Fatal(rows.Err())
	}
	return n
}

// BenchmarkTotal times grouped sums as an agent calls them, in turns with the SQL that a person would write.
func BenchmarkTotal(b *testing.B) {
	months := map[sourcetest.Kind]string{
		sourcetest.Postgres: "date_trunc('month', sold)", sourcetest.MySQL: "DATE_FORMAT(sold, '%Y-%m')",
		sourcetest.SQLite: "strftime('%Y-%m', sold)",
	}
	for _, kind := range []sourcetest.Kind{sourcetest.Postgres, sourcetest.MySQL, sourcetest.SQLite} {
		b.Run(string(kind), func(b *testing.B) { newShop(b, kind, 2_000_000).race(b, months[kind]) })
	}
	b.Run("csv", func(b *testing.B) { newShop(b, sourcetest.CSV, 1_000_000).race(b, "") })
	b.Run("two-sources", func(b *testing.B) {
		shop{sales: newShop(b, sourcetest.Postgres, 1_000_000).sales, buyers: newShop(b, sourcetest.MySQL, 1).buyers}.race(b, "")
	})
}

func (s shop) race(b *testing.B, month string) {
	const joined, byMonth = "sales JOIN buyers ON buyers.id = buyer GROUP BY country", `{"field":"sold","by":"month"}`
	for _, c := range []struct{ name, of, groupBy, from string }{
		{"join", "price", `"buyer.country"`, joined},
		{"join-month-product", "price * quantity", `"buyer.country",` + byMonth, joined + ", " + month},
		{"one-table", "price", `"quantity"`, "sales GROUP BY quantity"},
		{"top-buyers", "price * quantity", `"buyer"`, "sales GROUP BY buyer"},
	} {
		b.Run(c.name, func(b *testing.B) {
			scrim, want := s.serve(b), `"total":`
			client := scrim.dial(b)
			arguments := fmt.Sprintf(`{"entity":"SALE","groupBy":[%s],"measures":[{"op":"sum","of":%q,"as":"s"}],`+
				`"sort":[{"field":"s","descending":true}]}`, c.groupBy, c.of)
			must.OK(b, client.call("getRecord", `{"entity":"SALE","id":1}`, `"price"`, 1)) // which waits until a file is read
			var ours, theirs stopwatch
			for range *rounds {
				if _, by, _ := strings.Cut(c.from, "GROUP BY "); s.db != nil {
					theirs.time(func() {
						want = fmt.Sprint(`"total":`, s.groups(b, "SELECT "+by+", SUM("+c.of+") AS s FROM "+c.from+" ORDER BY s DESC"))
					})
				}
				ours.time(func() { must.OK(b, client.call("aggregateRecords", arguments, want, 1)) })
			}
			report(b, ours.wall[0], "s-first", median(ours.wall), "s", median(ours.processor), "cpu-s", scrim.peakMiB(b), "MiB")
			if s.db != nil {
				report(b, median(theirs.wall), "s-sql", median(ours.wall)/median(theirs.wall), "ratio",
					median(ours.processor)/median(theirs.processor), "cpu-ratio")
			}
		})
	}
}

// A stopwatch keeps the seconds that each round took, by the clock and of the processors.
type stopwatch struct{ wall, processor []float64 }

func (s *stopwatch) time(work func()) {
	self := strconv.Itoa(os.Getpid())
	used, start := processorTime(self), time.Now()
	work()
	s.wall = append(s.wall, time.Since(start).Seconds())
	s.processor = append(s.processor, processorTime(self)-used)
}

// processorTime returns the seconds used by a process and all that it started, database servers included, as Linux counts them.
func processorTime(pid string) (seconds float64) {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return 0 // it has ended, and counts in its parent
	}
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')'):]))[12:16] {
		ticks, _ := strconv.ParseFloat(field, 64)
		seconds += ticks / 100
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			seconds += processorTime(child)
		}
	}
	return seconds
}
