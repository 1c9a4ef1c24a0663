package sourcetest_test

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A native is a column type of one database, with values as SQL and, after "=>", as released.
type native struct {
	declaration string
	values      []string
}

var natives = map[sourcetest.Kind][]native{
	sourcetest.Postgres: {
		{"numeric", []string{`12345678901234567890.10 => 12345678901234567890.10`, `'NaN' => "NaN"`, `'Infinity' => "Infinity"`, `1.0 => 1.0`, `1 => 1`}},
		{"float8", []string{`0.1 => 0.1`, `1e21 => 1e+21`, `9007199254740992 => 9007199254740992`, `'NaN' => "NaN"`, `'-Infinity' => "-Infinity"`, `'-0' => -0`}},
		{"real", []string{`0.1 => 0.1`, `16777216 => 16777216`, `9.99 => 9.99`}},
		{"smallint", []string{`42 => 42`, `-1 => -1`}},
		{"money", []string{`1234.5 => 1234.50`, `0.1 => 0.10`}},
		{"date", []string{`'1990-01-01' => "1990-01-01"`, `'infinity' => "infinity"`, `'-infinity' => "-infinity"`}},
		{"timestamp", []string{`'1990-01-01 00:00' => "1990-01-01T00:00:00"`, `'2024-03-01 09:30:00.25' => "2024-03-01T09:30:00.25"`}},
		{"timestamptz", []string{`'2024-03-01 01:00+05:30' => "2024-02-29T19:30:00Z"`, `'2024-02-29 19:30:00.5+00' => "2024-02-29T19:30:00.5Z"`}},
		{"time", []string{`'09:30' => "09:30:00"`}},
		{"interval", []string{`'1 day 2 hours' => "P1DT2H"`}},
		{"uuid", []string{`'0E3B4C1A-1111-4222-8333-ABCDEFABCDEF' => "0e3b4c1a-1111-4222-8333-abcdefabcdef"`,
			`'f0000000-1111-4222-8333-000000000000' => "f0000000-1111-4222-8333-000000000000"`}},
		{"bytea", []string{`'\x00ff' => "binary:06eb7d6a69ee19e5fbdf749018d3d2ab"`, `'' => ""`, `'Zoë' => "Zoë"`,
			`'42.0' => "42.0"`, `'2024-03-01' => "2024-03-01"`}},
		{"text[]", []string{`'{a,"b c"}' => "{a,\"b c\"}"`}},
		{"jsonb", []string{`'{"n":9007199254740993}' => "{\"n\": 9007199254740993}"`}},
		{"char(5)", []string{`'ab' => "ab"`, `'Zoë' => "Zoë"`}},
		{"varchar(9)", []string{`'ann' => "ann"`, `'Zoë' => "Zoë"`}},
		{"mood", []string{`'sad' => "sad"`, `'happy' => "happy"`}},
		{"inet", []string{`'10.0.0.1' => "10.0.0.1"`}},
		{"text COLLATE caseless", []string{`'ann' => "ann"`, `'ANN' => "ANN"`, `'Zoë' => "Zoë"`}},
		{"price", []string{`100 => 100.00`, `9 => 9.00`}},
		{"scan", []string{`'Zoë' => "Zoë"`, `'\x00ff' => "binary:06eb7d6a69ee19e5fbdf749018d3d2ab"`}},
		{"citext", []string{`'ann' => "ann"`, `'ANN' => "ANN"`}},
	},
	sourcetest.MySQL: {
		{"decimal(30,2)", []string{`12345678901234567890.10 => 12345678901234567890.10`, `12345678901234567890.11 => 12345678901234567890.11`, `1 => 1.00`}},
		{"bigint unsigned", []string{`18446744073709551615 => 18446744073709551615`, `18446744073709551614 => 18446744073709551614`, `0 => 0`}},
		{"int(5) zerofill", []string{`42 => 42`, `0 => 0`}},
		{"double", []string{`0.1 => 0.1`, `1e21 => 1e+21`}},
		{"float", []string{`0.1 => 0.1`, `1234567.9 => 1234567.9`, `9.99 => 9.99`}},
		{"boolean", []string{`0 => false`, `1 => true`, `2 => 2`}},
		{"bit(1)", []string{`1 => true`, `0 => false`}},
		{"bit(8)", []string{`42 => 42`}},
		{"year", []string{`2024 => 2024`, `2009 => 2009`}},
		{"date", []string{`'1990-01-01' => "1990-01-01"`, `'0000-00-00' => "0000-00-00"`}},
		{"datetime(3)", []string{`'1990-01-01' => "1990-01-01T00:00:00"`, `'2024-03-01 09:30:00.25' => "2024-03-01T09:30:00.25"`}},
		{"timestamp NULL", []string{`'2024-02-29 19:30' => "2024-02-29T19:30:00Z"`}},
		{"time", []string{`'09:30' => "09:30:00"`, `'100:00' => "100:00:00"`}},
		{"binary(2)", []string{`x'00ff' => "binary:06eb7d6a69ee19e5fbdf749018d3d2ab"`, `x'4142' => "AB"`, `'z' => "z"`, `'9' => "9"`}},
		{"geometrycollection", []string{`ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1.1 2))') => "binary:b26124be6f0e01e0f35b6ae32541934f"`}},
		{"text", []string{`'Zoë 😀' => "Zoë 😀"`, `'ann' => "ann"`, `'' => ""`}},
		{"varchar(9) CHARSET latin1", []string{`'Zoë' => "Zoë"`, `'zoe' => "zoe"`, `'€' => "€"`}},
		{"nvarchar(9)", []string{`'Zoë' => "Zoë"`, `'ann' => "ann"`}},
		{"enum('sad','happy','9')", []string{`'sad' => "sad"`, `'happy' => "happy"`, `'9' => "9"`}},
		{"uuid", []string{`'0E3B4C1A-1111-4222-8333-ABCDEFABCDEF' => "0e3b4c1a-1111-4222-8333-abcdefabcdef"`,
			`'f0000000-1111-1222-8333-000000000000' => "f0000000-1111-1222-8333-000000000000"`}},
	},
	sourcetest.SQLite: {
		{"", []string{`42 => 42`, `'42' => "42"`, `42.5 => 42.5`, `'4.2e1' => "4.2e1"`, `'ann' => "ann"`, `x'00ff' => "binary:06eb7d6a69ee19e5fbdf749018d3d2ab"`}},
		{"blob", []string{`CAST('Zoë' AS blob) => "Zoë"`, `CAST('42' AS blob) => "42"`, `CAST('2024-03-01' AS blob) => "2024-03-01"`, `x'' => ""`}},
		{"binary(9)", []string{`CAST('42' AS blob) => "42"`, `CAST('1990-01-01' AS blob) => "1990-01-01"`, `9 => 9`}},
		{"integer", []string{`9007199254740993 => 9007199254740993`, `'n/a' => "n/a"`, `'' => ""`, `1.5 => 1.5`, `9 => 9`}},
		{"real", []string{`0.1 => 0.1`, `1e18 => 1000000000000000000`, `9007199254740992 => 9007199254740992`, `42 => 42`}},
		{"text", []string{`42 => "42"`, `CAST('Zoë' AS blob) => "Zoë"`, `'ann' => "ann"`}},
		{"text COLLATE RTRIM", []string{`'ann ' => "ann "`, `'ann' => "ann"`}},
		{"boolean", []string{`0 => false`, `1 => true`, `'true' => "true"`, `2 => 2`}},
		{"date", []string{`'1990-01-01' => "1990-01-01"`, `'2024-03-01' => "2024-03-01"`}},
		{"datetime", []string{`'2024-03-01 09:30:00' => "2024-03-01T09:30:00"`, `'2024-03-01T01:00:00+05:30' => "2024-03-01T01:00:00+05:30"`,
			`'2024-02-29 23:00' => "2024-02-29T23:00"`, `1709251200 => 1709251200`}},
	},
}

var preambles = map[sourcetest.Kind][]string{
	sourcetest.Postgres: {
		`CREATE TYPE mood AS ENUM ('sad', 'happy')`, `CREATE EXTENSION citext`,
		`CREATE DOMAIN amount AS numeric(9,2); CREATE DOMAIN price AS amount; CREATE DOMAIN bytes AS bytea; CREATE DOMAIN scan AS bytes`,
		`CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`,
		`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = ''Asia/Kolkata''', current_database());
			EXECUTE format('ALTER DATABASE %I SET datestyle = ''German''', current_database());
			EXECUTE format('ALTER DATABASE %I SET bytea_output = escape', current_database()); END $$`,
	},
}

// nativeTable makes a table "t" with a column of each of a database's natives, and returns their names and the rows as released.
func nativeTable(t *testing.T, r *rand.Rand, kind sourcetest.Kind) (source.Config, []string, []record.Value) {
	types := slices.DeleteFunc(slices.Clone(natives[kind.Usual()]), func(n native) bool {
		return kind == sourcetest.OracleMySQL && n.declaration == "uuid"
	})
	names, columns := []string{"id"}, []string{"id int PRIMARY KEY"}
	for i, n := range types {
		names, columns = append(names, fmt.Sprint("c", i)), append(columns, fmt.Sprint("c", i, " ", n.declaration))
	}
	var tuples []string
	var rows []record.Value
	for id := range 40 {
		stored, released := []string{fmt.Sprint(id)}, []string{fmt.Sprint(id)}
		for _, n := range types {
			values := append(slices.Clone(n.values), "NULL => null")
			value := values[id%len(values)]
			if id > 10 {
				value = pick(r, values)
			}
			in, out, _ := strings.Cut(value, " => ")
			stored, released = append(stored, in), append(released, out)
		}
		tuples = append(tuples, "("+strings.Join(stored, ", ")+")")
		rows = append(rows, record.ObjectValue(names, sourcetest.Rows(t, "["+strings.Join(released, ",")+"]")))
	}
	insert := "INSERT INTO t VALUES " + strings.Join(tuples, ", ")
	if kind.Usual() == sourcetest.MySQL {
		insert = "SET time_zone = '+00:00', sql_mode = ''; " + insert
	}
	c, _ := sourcetest.Database(t, kind, append(slices.Clone(preambles[kind.Usual()]), "CREATE TABLE t ("+strings.Join(columns, ", ")+")", insert)...)
	return c, names, rows
}

// TestNativeTypes holds each database's own types to their released form, as
// values, as ids and in searches, read from a table and from a declared query.
func TestNativeTypes(t *testing.T) {
	sourcetest.Each(t, slices.Collect(maps.Keys(natives)), func(t *testing.T, kind sourcetest.Kind) {
		r := rand.New(rand.NewPCG(3, 3))
		c, names, rows := nativeTable(t, r, kind)
		table := sourcetest.Table(t, c, source.Location{Table: "t"}, sourcetest.Layout(names...))
		for _, row := range rows[:10] {
			sourcetest.Finds(t, table, record.ID(row.At("id")), sourcetest.JSON([]record.Value{row}))
			for _, name := range names {
				if id := record.ID(row.At(name)); row.At(name).Held() {
					want := slices.DeleteFunc(slices.Clone(rows), func(r record.Value) bool { return !r.At(name).Held() || record.ID(r.At(name)) != id })
					if got, err := sourcetest.Lookup(t, table, name, id); got != sourcetest.JSON(want) {
						t.Errorf("%s IS %q: %d bytes of rows, %v; want %d rows", name, id, len(got), err, len(want))
					}
				}
			}
		}
		checkSearches(t, r, table, rows, 500)

		// A query tells less of its columns, so its rows are compared with themselves.
		table = sourcetest.Table(t, c, source.Location{Query: "SELECT * FROM t -- all\n;"}, sourcetest.Layout(names...))
		all := allPages(t, table, query.Search{Limit: 100}).Rows
		if len(all) != len(rows) {
			t.Fatalf("the query gave %d rows of %d", len(all), len(rows))
		}
		checkSearches(t, r, table, all, 100)
	})
}

func TestPostgresInAnotherEncoding(t *testing.T) {
	c, _ := sourcetest.Database(t, sourcetest.Postgres, "DROP DATABASE IF EXISTS latin", "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
	c.DSN += "&dbname=latin"
	db, err := sql.Open("pgx", c.DSN+"&client_encoding=UTF8")
	if err == nil {
		_, err = db.Exec(`CREATE TABLE t (id text PRIMARY KEY, name text); INSERT INTO t VALUES ('zoë', 'É'), ('zoe', 'e'), ('Zoë', NULL)`)
	}
	if err = errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	table := sourcetest.Table(t, c, source.Location{Table: "t"}, sourcetest.Layout("id", "name"))
	sourcetest.Finds(t, table, "zoë", `[{"id":"zoë","name":"É"}]`)
	sourcetest.Finds(t, table, "😀", `[]`)
	rows := sourcetest.Rows(t, `[{"id":"zoë","name":"É"},{"id":"zoe","name":"e"},{"id":"Zoë","name":null}]`)
	checkSearches(t, rand.New(rand.NewPCG(5, 5)), table, rows, 200)
}
