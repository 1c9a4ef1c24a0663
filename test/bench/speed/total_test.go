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
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/total"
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

// tables opens the shop's sales, and the link to their buyers.
func (s shop) tables(b *testing.B) (query.Table, *total.Link) {
	sources := map[string]*source.Source{}
	open := func(c source.Config, name string, columns ...string) query.Table {
		at := source.Location{Table: name}
		if s.db == nil {
			at.Table = ""
		}
		if c.Timeout = 5 * time.Minute; sources[c.Path] == nil {
			sources[c.Path] = sourcetest.Open(b, c)
		}
		table, err := sources[c.Path].Table(at, sourcetest.Layout(columns...))
		if err != nil {
			b.Fatal(err)
		}
		return table
	}
	return open(s.sales, "sales", "id", "buyer", "sold", "price", "quantity"),
		&total.Link{To: open(s.buyers, "buyers", "id", "country"), From: "buyer", On: "id"}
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

// BenchmarkSourceTotal times a grouped sum in a source, in turns with the SQL that a person would write.
func BenchmarkSourceTotal(b *testing.B) {
	months := map[sourcetest.Kind]string{
		sourcetest.Postgres: "date_trunc('month', sold)", sourcetest.MySQL: "DATE_FORMAT(sold, '%Y-%m')",
		sourcetest.SQLite: "strftime('%Y-%m', sold)",
	}
	for _, kind := range []sourcetest.Kind{sourcetest.Postgres, sourcetest.MySQL, sourcetest.SQLite, sourcetest.CSV} {
		b.Run(string(kind), func(b *testing.B) {
			size := 2_000_000
			if kind == sourcetest.CSV {
				size = 1_000_000
			}
			s := newShop(b, kind, size)
			sales, buyer := s.tables(b)
			if _, err := sales.Types(b.Context()); err != nil { // which waits until a file is read
				b.Fatal(err)
			}
			country := total.Grouping{Column: total.Column{Via: []*total.Link{buyer}, Field: "country"}}
			month := total.Grouping{Column: total.Column{Field: "sold"}, Bucket: total.Bucket{Unit: total.Month}}
			const joined = "sales JOIN buyers ON buyers.id = buyer GROUP BY country"
			for _, c := range []struct {
				name, of, from string
				by             []total.Grouping
			}{
				{"join", "price", joined, []total.Grouping{country}},
				{"join-month-product", "price * quantity", joined + ", " + months[kind], []total.Grouping{country, month}},
				{"one-table", "price", "sales GROUP BY quantity", []total.Grouping{{Column: total.Column{Field: "quantity"}}}},
				{"one-table-month", "price * quantity", "sales GROUP BY " + months[kind], []total.Grouping{month}},
			} {
				b.Run(c.name, func(b *testing.B) {
					_, by, _ := strings.Cut(c.from, "GROUP BY ")
					request := total.Request{By: c.by, Measures: []total.Measure{sumOf(c.of)}}
					s.race(b, sales, request, size, "SELECT "+by+", SUM("+c.of+") FROM "+c.from)
				})
			}
		})
	}
}

func sumOf(text string) total.Measure {
	m := total.Measure{Op: total.Sum}
	m.Of, _ = total.Parse(text, func(name string) bool { return name == "price" || name == "quantity" })
	for _, name := range m.Of.Paths {
		m.Columns = append(m.Columns, total.Column{Field: name})
	}
	return m
}

func (s shop) race(b *testing.B, sales query.Table, request total.Request, size int, statement string) {
	var ours, theirs stopwatch
	for range *rounds {
		var answer total.Answer
		var err error
		ours.time(func() { answer, err = total.Ask(b.Context(), sales, request) })
		if err != nil || answer.Matched != size {
			b.Fatalf("%d rows were totalled: %v", answer.Matched, err)
		}
		theirs.time(func() {
			if s.db != nil && s.groups(b, statement) != len(answer.Rows) {
				b.Fatal("SQL has other groups")
			}
		})
	}
	report(b, median(ours.wall), "s", median(ours.processor), "cpu-s")
	if s.db != nil {
		report(b, median(theirs.wall), "s-sql", median(theirs.processor), "cpu-s-sql",
			median(ours.wall)/median(theirs.wall), "ratio", median(ours.processor)/median(theirs.processor), "cpu-ratio")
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
