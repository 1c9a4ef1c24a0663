package sourcetest

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
	"scrim/test/testbed"
	"scrim/test/testbed/must"
)

// Database makes an empty database, runs statements in it, and returns its
// configuration with a connection that can write.
func Database(t testing.TB, kind Kind, statements ...string) (source.Config, *sql.DB) {
	t.Helper()
	c := source.Config{Type: spec.Kind(kind.Usual())}
	var db *sql.DB
	switch kind {
	case Postgres:
		c.DSN, db = testbed.Postgres(t)
	case MySQL:
		c.DSN, db = testbed.MySQL(t)
	case PgBouncer:
		c.DSN, db = testbed.PgBouncer(t, testbed.TransactionPooling)
	case OracleMySQL:
		c.DSN, db = testbed.OracleMySQL(t)
	default:
		var err error
		c.Path = tempFile(t, "data.db")
		db, err = sql.Open("sqlite", c.Path+"?_pragma=synchronous(0)")
		must.OK(t, err)
		t.Cleanup(func() { _ = db.Close() })
	}
	for _, statement := range statements {
		_, err := db.Exec(statement)
		must.OK(t, err)
	}
	return c, db
}

var sqlTypes = map[Kind]map[query.Type]string{
	Postgres: {query.TypeString: `text COLLATE "en-x-icu"`, query.TypeNumber: "numeric", query.TypeDateTime: "timestamp"},
	MySQL:    {query.TypeString: "varchar(200)", query.TypeNumber: "decimal(30,6)"},
	SQLite:   {query.TypeString: "text COLLATE NOCASE", query.TypeNumber: "numeric"},
}

var sqlKeyTypes = map[Kind]string{
	MySQL: "varchar(200) COLLATE utf8mb4_nopad_bin", OracleMySQL: "varchar(200) COLLATE utf8mb4_0900_bin", SQLite: "text",
}

func serveSQL(t testing.TB, kind Kind, data Data) (source.Config, source.Location) {
	t.Helper()
	mark := "`"
	if kind.Usual() == Postgres {
		mark = `"`
	}
	quote := func(names ...string) string { return mark + strings.Join(names, mark+", "+mark) + mark }
	var columns []string
	for _, c := range data.Layout.Columns {
		kindOfValue := cmp.Or(c.Type, query.TypeString)
		native := cmp.Or(sqlTypes[kind.Usual()][kindOfValue], strings.Replace(string(kindOfValue), "integer", "bigint", 1))
		if kindOfValue == query.TypeString && slices.Contains(data.Layout.Key, c.Name) {
			native = cmp.Or(sqlKeyTypes[kind], native) // keys that differ in case must both fit
		}
		columns = append(columns, quote(c.Name)+" "+native)
	}
	if !data.Repeats {
		columns = append(columns, "PRIMARY KEY ("+quote(data.Layout.Key...)+")")
	}
	statements := []string{"CREATE TABLE records (" + strings.Join(columns, ", ") + ")"}
	for i, field := range data.Layout.Lookups {
		statements = append(statements, fmt.Sprintf("CREATE INDEX lookup%d ON records (%s)", i, quote(field)))
	}
	for rows := range slices.Chunk(data.Rows, 1000) {
		tuples := make([]string, len(rows))
		for i, row := range rows {
			var cells []string
			for _, c := range data.Layout.Columns {
				cells = append(cells, literal(kind, row.At(c.Name)))
			}
			tuples[i] = "(" + strings.Join(cells, ", ") + ")"
		}
		statements = append(statements, "INSERT INTO records VALUES "+strings.Join(tuples, ", "))
	}
	c, db := Database(t, kind, statements...)
	must.OK(t, db.Close())
	return c, source.Location{Table: "records"}
}

func literal(kind Kind, v record.Value) string {
	if v.Kind() != record.String {
		return string(record.AppendJSON(nil, v))
	}
	text := strings.ReplaceAll(v.Reveal(), "'", "''")
	if kind.Usual() == MySQL {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return "'" + text + "'"
}
