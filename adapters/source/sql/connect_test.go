package sql_test

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/test/testbed"
)

func TestAPoolerIsReadOnlyAndLeftAsItWas(t *testing.T) {
	t.Parallel()
	for _, mode := range []testbed.PoolMode{testbed.SessionPooling, testbed.TransactionPooling} {
		dsn, db := testbed.PgBouncer(t, mode)
		_, err := db.Exec(`CREATE SEQUENCE s; CREATE VIEW counter AS SELECT 1 AS id, nextval('s') AS n;
			CREATE TABLE t AS SELECT id, interval '1 day' AS n FROM generate_series(1, 200) id`)
		if err != nil {
			t.Fatal(err)
		}
		c := source.Config{Type: spec.Postgres, DSN: dsn + "&default_transaction_read_only=off&options=-c%20transaction_read_only%3Doff"}
		table := sourcetest.Table(t, c, source.Location{Table: "t"}, sourcetest.Layout("id", "n"))
		counter := sourcetest.Table(t, c, source.Location{Table: "counter"}, sourcetest.Layout("id", "n"))
		var readers sync.WaitGroup
		for reader := range 10 {
			readers.Go(func() {
				for id := reader + 1; id <= 200; id += 10 {
					sourcetest.Finds(t, table, fmt.Sprint(id), fmt.Sprintf(`[{"id":%d,"n":"P1D"}]`, id))
				}
				_, err := sourcetest.Lookup(t, counter, "id", "1")
				sourcetest.Fails(t, err, "read-only")
			})
		}
		readers.Wait()
		if mode == testbed.SessionPooling {
			continue
		}
		other, err := sql.Open("pgx", dsn+"&default_query_exec_mode=exec")
		if err != nil {
			t.Fatal(err)
		}
		for want := 1; want <= 20; want++ {
			var n int
			var day string
			if err := other.QueryRow("SELECT nextval('s'), interval '1 day'::text").Scan(&n, &day); err != nil || n != want || day != "1 day" {
				t.Errorf("another client of the pooler got %d and %q, %v", n, day, err)
			}
		}
		_ = other.Close()
	}
}

// connect opens a source and reaches it.
func connect(t *testing.T, c source.Config) error {
	s, err := source.Open("test", c, zerolog.Nop())
	if err != nil {
		return err
	}
	return errors.Join(s.Ping(t.Context()), s.Close())
}

func TestPastedPostgresStrings(t *testing.T) {
	sourcetest.Each(t, []sourcetest.Kind{sourcetest.Postgres}, func(t *testing.T, kind sourcetest.Kind) {
		c, _ := sourcetest.Database(t, kind, `CREATE SCHEMA sales; CREATE TABLE sales.t AS SELECT 1 AS id`)
		url := c.DSN
		jdbc := strings.NewReplacer("postgres://postgres@", "jdbc:postgresql://", "sslmode=disable", "user=postgres&password=a@b&ssl=false")
		for _, c.DSN = range []string{
			url + "&pgbouncer=true&schema=sales&connection_limit=1&pool_timeout=0",
			url + "&options=-c%20search_path%3Dsales%20--statement-timeout=9min",
			jdbc.Replace(url) + "&currentSchema=sales,public&ApplicationName=me@desk&prepareThreshold=0&reWriteBatchedInserts=true",
			strings.Replace(url, "postgres://postgres@", " postgresql+psycopg2://postgres:p@trick?#@", 1) + "&search_path=sales\n",
		} {
			for _, at := range []source.Location{{Table: "t"}, {Query: "SELECT id FROM t"}} {
				sourcetest.Finds(t, sourcetest.Table(t, c, at, sourcetest.Layout("id")), "1", `[{"id":1}]`)
			}
		}
		for parameter, want := range map[string]string{
			"colour=patrick": `"colour"`, "statement_timeout=patrick": `"statement_timeout"`, "sslmode=patrick": `"sslmode"`,
			"sslrootcert=/patrick": `"sslrootcert"`, "password=a&patrick": "a parameter", "schema=%patrick": `"schema"`,
		} {
			c.DSN = url + "&" + parameter
			sourcetest.Fails(t, connect(t, c), want)
		}
	})
}

func TestPastedMySQLStrings(t *testing.T) {
	sourcetest.Each(t, []sourcetest.Kind{sourcetest.MySQL}, func(t *testing.T, kind sourcetest.Kind) {
		c, _ := sourcetest.Database(t, kind)
		url := c.DSN
		jdbc := strings.Replace(url, "mysql://root@", "jdbc:mysql://", 1)
		required, verified := "", "certificate is not trusted"
		if kind == sourcetest.MySQL { // only Oracle's server makes itself a certificate
			required, verified = "asks for encryption", "asks for encryption"
		}
		for dsn, want := range map[string]string{
			jdbc + "?user=root&useSSL=false&serverTimezone=Europe/Dublin&characterEncoding=UTF-8&allowPublicKeyRetrieval=true":     "",
			url + "?ssl-mode=PREFERRED&connection_limit=5&connect_timeout=9&charset=utf8&sql_mode='ANSI_QUOTES,STRICT_ALL_TABLES'": "",
			url + "?ssl-mode=REQUIRED": required, url + "?sslMode=VERIFY_IDENTITY": verified,
			url + "?verifyServerCertificate=true&useSSL=true": verified,
			url + "?colour=patrick":                           `"colour"`, url + "?ssl-ca=/patrick": `"ssl-ca"`, url + "?ssl-mode=patrick": `"ssl-mode"`,
			url + "?parseTime=patrick": `"parseTime"`, url + "?strict=true": `"strict"`,
		} {
			if c.DSN = dsn; want != "" {
				sourcetest.Fails(t, connect(t, c), want)
			} else if err := connect(t, c); err != nil {
				t.Errorf("%s: %v", dsn, err)
			}
		}
	})
}

func TestTypesThatHideTextAreDigests(t *testing.T) {
	c, _ := sourcetest.Database(t, sourcetest.Postgres, `CREATE DOMAIN words AS tsvector; CREATE TYPE file AS (size int, body bytea);
		CREATE TABLE t AS SELECT 1 AS id, to_tsvector('Patrick') AS a, 'patrick'::tsquery AS b, to_tsvector('Patrick')::words AS c,
			ARRAY['Patrick'::bytea] AS d, (1, 'Patrick')::file AS e, ARRAY[(1, 'Patrick')::file] AS f, ARRAY[to_tsvector('Patrick')] AS g`)
	layout := sourcetest.Layout("id", "a", "b", "c", "d", "e", "f", "g")
	layout.Columns[6].Document, layout.Columns[7].Document = true, true
	for _, at := range []source.Location{{Table: "t"}, {Query: "SELECT * FROM t"}} {
		page, err := sourcetest.Table(t, c, at, layout).Search(t.Context(), query.Search{})
		if got := sourcetest.JSON(page.Rows); err != nil || strings.Count(got, `:"binary:`) != 5 || strings.Count(got, `:["binary:`) != 2 {
			t.Errorf("%s, %v", got, err)
		}
	}
}
