package e2e

import (
	"fmt"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/audit/event"
	"scrim/test/testbed"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func TestAPastedURLThroughPgBouncerWithNestedTypes(t *testing.T) {
	t.Parallel()
	dsn, db := testbed.PgBouncer(t, testbed.TransactionPooling)
	_, err := db.Exec(`CREATE DOMAIN amount AS numeric(9,2); CREATE DOMAIN price AS amount;
		CREATE DOMAIN bytes AS bytea; CREATE DOMAIN scan AS bytes;
		CREATE TABLE sale (id int PRIMARY KEY, price price, letter scan, words tsvector);
		INSERT INTO sale VALUES (1, 100, 'Write to aoife@example.com', to_tsvector('Aoife Byrne')), (2, 9, NULL, NULL)`)
	if err != nil {
		t.Fatal(err)
	}
	h := product.NewHome(t, fmt.Sprintf(`
sources:
  shop: {type: postgres, timeout: 1m, dsn: %q}
entities:
  SALE:
    records:
      shop: {table: sale, key: id, fields: {price: PUBLIC, letter: FREE_TEXT, words: FREE_TEXT}}
security-policy: {purposes: [sales], roles: {analyst: [FIND_RECORDS]}}
local-caller: {roles: [analyst], purpose: sales}
`, strings.Replace(dsn, "postgres@", "postgres:p@ss@", 1)+"&pgbouncer=true&schema=public"))
	answer := h.Stdio().Must("findRecords", `{"entity": {"name": "SALE"}, "sort": [{"field": "price"}]}`)
	answer.Want(t, "records.0.fields.price", "9.00", "records.1.fields.price", "100.00")
	surveyHas(t, answer.Text, "Write to ")
	product.Absent(t, "the answer", answer.Text, "aoif", "byrn", "616f696665")
}

func TestAPoolerServesAJDBCStringAndNeverWrites(t *testing.T) {
	t.Parallel()
	for _, mode := range []testbed.PoolMode{testbed.SessionPooling, testbed.TransactionPooling} {
		dsn, db := testbed.PgBouncer(t, mode)
		must.Get(db.Exec(`CREATE SEQUENCE s; CREATE VIEW counter AS SELECT 1 AS id, nextval('s') AS n; CREATE TABLE t AS SELECT 1 AS id, 7 AS n`))
		jdbc := strings.NewReplacer("postgres://postgres@", "jdbc:postgresql://", "sslmode=disable", "user=postgres&ssl=false&prepareThreshold=0")
		client := product.NewHome(t, fmt.Sprintf(`
sources: {db: {type: postgres, timeout: 1m, dsn: %q}}
entities:
  T: {records: {db: {table: t, key: id, fields: {n: PUBLIC}}}}
  COUNTER: {records: {db: {table: counter, key: id, fields: {n: PUBLIC}}}}
`, jdbc.Replace(dsn))+everyRight).Stdio()
		client.Must("getRecord", byID, "T", "1").Want(t, "fields.n", "7")
		client.Call("getRecord", byID, "COUNTER", "1").Refused(t, event.SourcesUnavailable)
		var used bool
		if must.OK(t, db.QueryRow(`SELECT is_called FROM s`).Scan(&used)); used {
			t.Errorf("with %v pooling, a read advanced a sequence", mode)
		}
	}
}

func TestAPastedMySQLStringAndAGeometry(t *testing.T) {
	t.Parallel()
	c, _ := sourcetest.Database(t, sourcetest.MySQL, `CREATE TABLE t (id int PRIMARY KEY, shape geometrycollection)`,
		`INSERT INTO t VALUES (1, ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2))'))`)
	h := product.NewHome(t, fmt.Sprintf(`
sources: {db: {type: mysql, timeout: 1m, dsn: %q}}
entities: {T: {records: {db: {table: t, key: id, fields: {shape: PUBLIC}}}}}
`, strings.Replace(c.DSN, "mysql://root@", "jdbc:mysql://", 1)+"?user=root&serverTimezone=UTC&ssl-mode=PREFERRED")+everyRight)
	surveyHas(t, h.Must("call", "getRecord", `{"entity": "T", "id": 1}`), "binary:")
	h.Edit("ssl-mode=PREFERRED", "ssl-mode=REQUIRED") // of a server that has no certificate
	checked := h.Run("check")
	surveyHas(t, checked.Stdout+checked.Stderr, "asks for encryption")
}
