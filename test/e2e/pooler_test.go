package e2e

import (
	"fmt"
	"strings"
	"testing"

	"scrim/test/testbed"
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
