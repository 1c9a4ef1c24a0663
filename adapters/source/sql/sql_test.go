package sql_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"scrim/adapters/source"
	"scrim/adapters/source/driver"
	"scrim/adapters/source/sourcetest"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

func eachDatabase(t *testing.T, test func(*testing.T, sourcetest.Kind)) {
	sourcetest.Each(t, []sourcetest.Kind{sourcetest.SQLite, sourcetest.Postgres, sourcetest.MySQL}, test)
}

var shop = []string{
	"CREATE TABLE customer (id int PRIMARY KEY, name varchar(20) NOT NULL, email varchar(20) UNIQUE, extra json)",
	"CREATE TABLE line (customer_id int NOT NULL, n int NOT NULL, PRIMARY KEY (customer_id, n), FOREIGN KEY (customer_id) REFERENCES customer (id))",
	"CREATE VIEW names AS SELECT id, name FROM customer",
	`INSERT INTO customer VALUES (1, 'Patrick', 'patrick@x', '{"n": 9007199254740993}'), (2, 'Ann', '7', NULL)`,
}

func TestLocations(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		c, _ := sourcetest.Database(t, kind, shop...)
		schema := map[sourcetest.Kind]string{sourcetest.SQLite: "main", sourcetest.Postgres: "public",
			sourcetest.MySQL: c.DSN[strings.LastIndex(c.DSN, "/")+1:]}[kind.Usual()]
		for _, at := range []source.Location{{Table: "CUSTOMER"}, {Table: "names"}, {Table: schema + ".customer"},
			{Query: "SELECT id, name FROM customer WHERE name <> '?';"}} {
			sourcetest.Finds(t, sourcetest.Table(t, c, at, sourcetest.Layout("id", "NAME")), "1", `[{"id":1,"NAME":"Patrick"}]`)
		}
		for want, at := range map[string]source.Location{
			`no such table or view "gone"`: {Table: "gone"},
			`no such column "age"`:         {Table: "customer"},
			"no such column":               {Query: "SELECT id, age FROM customer WHERE name = 'Patrick'"},
		} {
			_, err := sourcetest.Lookup(t, sourcetest.Table(t, c, at, sourcetest.Layout("id", "age")), "id", "1")
			sourcetest.Fails(t, err, want)
		}
	})
}

func TestBytesAreTextOrUndecodableAndStillKeys(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		native, literal := "varbinary(99)", "x'%x'"
		if kind.Usual() == sourcetest.Postgres {
			native, literal = "bytea", `'\x%x'`
		}
		const uuid, id = "\x0e\x3b\x4c\x1a\x11\x11\x42\x22\x83\x33\xab\xcd\xef\xab\xcd\xef", `\x0e3b4c1a111142228333abcdefabcdef`
		row := func(key, note string) string {
			return fmt.Sprintf("INSERT INTO t VALUES ("+literal+", "+literal+", "+literal+")", key, uuid, note)
		}
		c, _ := sourcetest.Database(t, kind, fmt.Sprintf("CREATE TABLE t (id %[1]s PRIMARY KEY, parent %[1]s, note %[1]s)", native),
			row(uuid, "Zoë,\nzoe@example.org"), row("latin", "Zo\xeb Byrne"), row("again", "Zo\xeb Byrne"), row(id, "Z\x00o\x00e\x00"))
		layout := sourcetest.Layout("id", "parent", "note")
		layout.Lookups = []string{"parent"}
		table := sourcetest.Table(t, c, source.Location{Table: "t"}, layout)
		sourcetest.Finds(t, table, id, `[{"id":"\`+id+`","parent":"\`+id+`","note":"Zoë,\nzoe@example.org"}]`)

		rows, err := table.Lookup(t.Context(), []query.Match{{Field: "parent", IDs: []string{id}}}, 9)
		notes := map[string]int{}
		for _, row := range rows {
			if note := row.At("note").Reveal(); strings.HasPrefix(note, "binary:") {
				notes[note]++
			}
		}
		if len(rows) != 4 || len(notes) != 2 {
			t.Errorf("%s, %v", sourcetest.JSON(rows), err)
		}
		for note, want := range notes {
			if same, err := table.Lookup(t.Context(), []query.Match{{Field: "note", IDs: []string{note}}}, 9); len(same) != want {
				t.Errorf("%d rows have a digest that %d should, %v", len(same), want, err)
			}
		}
	})
}

func TestEmptyKeysAreNeitherCountedNorSkipped(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		binary := map[sourcetest.Kind]string{sourcetest.SQLite: "blob", sourcetest.Postgres: "bytea", sourcetest.MySQL: "varbinary(9)"}[kind.Usual()]
		for _, native := range []string{"varchar(9)", binary} {
			c, _ := sourcetest.Database(t, kind, "CREATE TABLE t (id "+native+" NOT NULL PRIMARY KEY)", "INSERT INTO t VALUES (''), ('a'), ('b'), ('c')")
			table := sourcetest.Table(t, c, source.Location{Table: "t"}, sourcetest.Layout("id"))
			page, err := table.Search(t.Context(), query.Search{Skip: 1, Limit: 1, Count: true, AnyKeyOrder: true})
			if got := sourcetest.JSON(page.Rows); !page.Exact || page.Total != 3 || got != `[{"id":"b"}]` {
				t.Errorf("%s: %s of %d, %v", native, got, page.Total, err)
			}
		}
	})
}

func TestDocumentColumns(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		c, _ := sourcetest.Database(t, kind, append(shop[:len(shop):len(shop)], `INSERT INTO customer VALUES (3, '', NULL, '{"patrick": 1, "patrick": 2}')`)...)
		layout := sourcetest.Layout("id", "extra")
		layout.Columns[1].Document = true
		table := sourcetest.Table(t, c, source.Location{Table: "customer"}, layout)
		sourcetest.Finds(t, table, "1", `[{"id":1,"extra":{"n":9007199254740993}}]`)
		sourcetest.Finds(t, table, "2", `[{"id":2,"extra":null}]`)
		storesOne := kind == sourcetest.OracleMySQL
		if _, err := sourcetest.Lookup(t, table, "id", "3"); !errors.Is(err, record.ErrDuplicateKey) && !storesOne {
			t.Errorf("a repeated key: %v", err)
		}
		page, err := table.Search(t.Context(), query.Search{Limit: 1, Where: query.Filter{Operator: query.Eq, Field: "extra.n", Value: record.NumberValue("5")}})
		if err != nil || page.Exact {
			t.Errorf("a filter inside a document: exact %v, %v", page.Exact, err)
		}
	})
}

func TestInspection(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		c, _ := sourcetest.Database(t, kind, shop...)
		s := sourcetest.Open(t, c)
		locations, errLocations := s.Locations(t.Context())
		line, errLine := s.Describe(t.Context(), source.Location{Table: "line"})
		customer, errCustomer := s.Describe(t.Context(), source.Location{Table: "customer"})
		names, errNames := s.Describe(t.Context(), source.Location{Table: "names"})
		sample, errSample := s.Sample(t.Context(), source.Location{Table: "names"}, query.Layout{}, 100)
		if err := errors.Join(s.Ping(t.Context()), errLocations, errLine, errCustomer, errNames, errSample); err != nil {
			t.Fatal(err)
		}
		var columns []string
		for _, c := range customer.Columns[1:3] {
			columns = append(columns, fmt.Sprintln(c.Name, c.Type, c.Required, c.Indexed))
		}
		var listed []string
		for _, l := range locations {
			if !l.Elsewhere {
				listed = append(listed, fmt.Sprint(l.Schema, l.Table, " ", l.View))
			}
		}
		got := []any{listed, line.PrimaryKey, line.ForeignKeys, columns, len(customer.Unique), names.View, len(slices.Collect(sample))}
		want := []any{
			[]string{"customer false", "line false", "names true"}, []string{"customer_id", "n"},
			[]driver.ForeignKey{{Columns: []string{"customer_id"}, To: source.Location{Table: "customer"}, References: []string{"id"}}},
			[]string{"name string true false\n", "email string false true\n"}, 2, true, 2,
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAChangedTableIsDescribedAgain(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		c, db := sourcetest.Database(t, kind, shop...)
		table := sourcetest.Table(t, c, source.Location{Table: "customer"}, sourcetest.Layout("id", "extra"))
		sourcetest.Finds(t, table, "2", `[{"id":2,"extra":null}]`)
		if _, err := db.Exec("ALTER TABLE customer DROP COLUMN extra"); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"no such column", `no such column "extra"`} {
			_, err := sourcetest.Lookup(t, table, "id", "2")
			sourcetest.Fails(t, err, want)
		}
	})
}

func TestABadRowFailsAloneAndQuotesNothing(t *testing.T) {
	c, _ := sourcetest.Database(t, sourcetest.Postgres, shop...)
	table := sourcetest.Table(t, c, source.Location{Query: "SELECT id, email::int FROM customer"}, sourcetest.Layout("id", "email"))
	for range 10 {
		_, err := sourcetest.Lookup(t, table, "id", "1")
		sourcetest.Fails(t, err, "SQLSTATE 22P02")
	}
	sourcetest.Finds(t, table, "2", `[{"id":2,"email":7}]`)
}

func TestFloatsAreWholeWhateverTheDatabaseRoundsTo(t *testing.T) {
	c, _ := sourcetest.Database(t, sourcetest.Postgres,
		"CREATE TABLE reading (id int PRIMARY KEY, wide float8, narrow float4)",
		"INSERT INTO reading VALUES (1, 0.30000000000000004, 1234567.5)",
		"DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET extra_float_digits = 0', current_database()); END $$")
	table := sourcetest.Table(t, c, source.Location{Table: "reading"}, sourcetest.Layout("id", "wide", "narrow"))
	sourcetest.Finds(t, table, "1", `[{"id":1,"wide":0.30000000000000004,"narrow":1234567.5}]`)
}

func TestConnectionsCannotWrite(t *testing.T) {
	for kind, sequence := range map[sourcetest.Kind]string{sourcetest.Postgres: "nextval('s')", sourcetest.MySQL: "NEXTVAL(s)"} {
		c, _ := sourcetest.Database(t, kind, "CREATE SEQUENCE s")
		table := sourcetest.Table(t, c, source.Location{Query: "SELECT 1 AS id, " + sequence + " AS n"}, sourcetest.Layout("id", "n"))
		_, err := sourcetest.Lookup(t, table, "id", "1")
		sourcetest.Fails(t, err, "read-only")
	}
}

func TestCancellingStopsTheQuery(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		slow, running := "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id FROM n", ""
		switch kind.Usual() {
		case sourcetest.Postgres:
			slow = "SELECT id FROM customer, pg_sleep(600)"
			running = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
		case sourcetest.MySQL:
			slow = "SELECT id FROM customer WHERE BENCHMARK(1e12, MD5(name)) = 0"
			running = "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND command = 'Execute' AND info LIKE '%ORDER BY%'"
		}
		c, db := sourcetest.Database(t, kind, shop...)
		c.Connections = 1
		table := sourcetest.Table(t, c, source.Location{Query: slow}, sourcetest.Layout("id"))
		await := func(want int) {
			for n := -1; running != "" && n != want; {
				if err := db.QueryRow(running).Scan(&n); err != nil {
					t.Error(err)
					return
				}
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		if kind == sourcetest.SQLite { // which runs in this process, and never returns unless it is stopped
			time.AfterFunc(100*time.Millisecond, cancel)
		} else {
			go func() { await(1); cancel() }()
		}
		if _, err := table.Search(ctx, query.Search{Limit: 1, AnyKeyOrder: true}); !errors.Is(err, context.Canceled) {
			t.Errorf("the search ended with %v", err)
		}
		await(0)
	})
}

func TestDeadDatabases(t *testing.T) {
	for want, c := range map[string]source.Config{
		"does not exist":        {Type: spec.SQLite, Path: t.TempDir() + "/none.db"},
		"not a SQLite database": {Type: spec.SQLite, Path: sourcetest.File(t, "x.db", []byte(strings.Repeat("Patrick ", 100))).Path},
	} {
		sourcetest.Fails(t, sourcetest.Open(t, c).Ping(t.Context()), want)
	}
	for _, kind := range []sourcetest.Kind{sourcetest.Postgres, sourcetest.MySQL} {
		c, _ := sourcetest.Database(t, kind)
		c.DSN = strings.Replace(c.DSN, "/test", "/patrick", 1)
		sourcetest.Fails(t, sourcetest.Open(t, c).Ping(t.Context()), "no such database")
	}
}

func TestAReplacedSQLiteFileIsRead(t *testing.T) {
	old, _ := sourcetest.Database(t, sourcetest.SQLite, shop...)
	fresh, _ := sourcetest.Database(t, sourcetest.SQLite, shop[0], "INSERT INTO customer (id, name) VALUES (2, 'Anne')")
	table := sourcetest.Table(t, old, source.Location{Table: "customer"}, sourcetest.Layout("id", "name"))
	sourcetest.Finds(t, table, "2", `[{"id":2,"name":"Ann"}]`)
	if err := os.Rename(fresh.Path, old.Path); err != nil {
		t.Fatal(err)
	}
	sourcetest.Finds(t, table, "2", `[{"id":2,"name":"Anne"}]`)
}
