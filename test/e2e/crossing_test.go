package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/product"
)

func TestTextIsClearedOfOtherSourcesValues(t *testing.T) {
	t.Parallel()
	const memo = "zorblat rang about QX-ALPHA-77, ZK-HARBOUR-9 and his gout"
	a := newAPI(t,
		"/people/1", `{"id": 1, "name": "Zorblat Quux", "passport": "QX-ALPHA-77", "health": "gout", `+
			`"account": "ZK-HARBOUR-9", "aliases": [{"name": "Zorblat Quux"}, {"name": "Z. Quux"}, {"name": "Ann Lee"}]}`,
		"/notes/1", `{"id": 1, "memo": "`+memo+`"}`, "/accounts/ZK-HARBOUR-9", `{"no": "ZK-HARBOUR-9"}`,
		"/orders/5", `{"id": 5, "buyer": 1, "memo": "`+memo+`"}`)
	client := a.home(t, `
sources: {people: {type: rest, url: "API", timeout: 1m}, notes: {type: rest, url: "API", timeout: 1m}, accounts: {type: rest, url: "API", timeout: 1m}}
entities:
  CUSTOMER:
    records:
      people:
        path: /people/{id}
        key: id
        fields:
          name: {class: PII, namespace: PERSON_FIRST_NAME}
          aliases[].name: {class: PII, namespace: PERSON_NAME}
          passport: GOVERNMENT_ID
          health: SPECIAL_CATEGORY
      notes: {path: "/notes/{id}", key: id, fields: {memo: FREE_TEXT}}
      accounts: {path: "/accounts/{id}", key: no, join: {source: people, field: account}}
  ORDER:
    records:
      notes: {path: "/orders/{id}", key: id, fields: {buyer: {ref: CUSTOMER}, memo: FREE_TEXT}}
`+everyRight).Stdio()

	master := client.Must("getRecord", byID, "CUSTOMER", "1")
	product.Absent(t, "the golden record", master.Text, "zorblat", "ALPHA", "HARBOUR", "gout")
	if names := master.List("fields.aliases.*.name"); names[0] != names[1] || names[0] == names[2] {
		t.Errorf("one person twice, and then another, are %q", names)
	}
	client.Must("getRecord", `{"entity": {"name": "CUSTOMER", "source": "notes"}, "id": 1}`).Want(t, "fields.memo", master.Get("fields.memo"))
	client.Must("getRecordWithRelation", `{"entity": "ORDER", "id": 5, "relations": ["buyer"]}`).Want(t, "fields.memo", master.Get("fields.memo"))

	a.handle("/people/1", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	client.Must("getRecord", byID, "CUSTOMER", "1").Want(t, "fields", `{"memo":"[REDACTED]"}`, "partial", "true",
		"sources", `{"people":"FAILED","notes":"ANSWERED","accounts":"FAILED"}`)
}

func TestSourcesThatTypeThingsDifferently(t *testing.T) {
	t.Parallel()
	db, _ := sourcetest.Database(t, sourcetest.SQLite,
		`CREATE TABLE c (id INTEGER PRIMARY KEY, code INTEGER, since TEXT, vip INTEGER)`,
		`INSERT INTO c VALUES (1, 77, '02/01/2031', 1), (2, 78, NULL, 0)`,
		`CREATE TABLE sale AS WITH RECURSIVE s(g) AS (SELECT 0 UNION ALL SELECT g + 1 FROM s WHERE g < 17999) SELECT g / 12 AS id, g AS total FROM s`)
	file := sourcetest.File(t, "c.jsonl", []byte(`{"k": 2, "tags": ["NEW", "VIP"]}`+"\n"+`{"k": 100, "code": "K77", "since": "2020-05-05", "tags": ["NEW"]}`))
	h := product.NewHome(t, fmt.Sprintf(`
sources: {db: {type: sqlite, path: %q, timeout: 1m}, file: {type: file, path: %q, timeout: 1m}}
entities:
  CUSTOMER:
    records:
      db: {table: c, key: id, fields: {id: PUBLIC, code: PUBLIC, vip: PUBLIC, since: {class: PUBLIC, layout: DD/MM/YYYY}}}
      file: {key: k, fields: {code: PUBLIC, since: PUBLIC, "tags[]": PUBLIC}}
  SALE: {records: {db: {table: sale, key: id, fields: {total: PUBLIC}}}}
`, db.Path, file.Path)+everyRight+`
    ordinary: {capabilities: [FIND_RECORDS], entities: {CUSTOMER: {rows: [{field: vip, operator: NE, value: True}]}}}
    untagged: {capabilities: [FIND_RECORDS], entities: {CUSTOMER: {rows: [{field: "tags[]", operator: NE, value: VIP}]}}}
`)
	client, server := h.Stdio(), h.Serve()
	const codes, search = "records.*.fields.code", `{"entityType": "CUSTOMER", "query": %q}`
	found := client.Must("findRecords", where, "CUSTOMER", "id", "EQ", "100")
	found.Want(t, codes, `["K77"]`)
	client.Must("search_entity_data", search, found.Get("records.0.id")).Want(t, codes, `["K77"]`)
	client.Must("search_entity_data", search, "k77").Want(t, codes, `["K77"]`)
	client.Must("findRecords", where, "CUSTOMER", "since", "GT", "01/01/2030").Want(t, codes, `[77]`)
	server.Client(h.Token("ann", "ordinary", "work", "")).Must("findRecords", `{"entity": "CUSTOMER"}`).Want(t, codes, `[78]`)
	server.Client(h.Token("ann", "untagged", "work", "")).Must("findRecords", `{"entity": "CUSTOMER"}`).Want(t, codes, `["K77"]`)

	// More rows than one lookup may return, though no subject has many.
	client.Must("findRecords", `{"entity": "SALE", "sort": [{"field": "total", "descending": true}], "pagination": {"limit": 1, "includeTotal": true}}`).
		Want(t, "total", "1500", "records.0.rows.db.#", "12")
	h.Audit()
}
