package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"scrim/adapters/source/sourcetest"
	"scrim/audit/event"
	"scrim/test/testbed/product"
)

// Billing has keys of its own, which a cross-reference table gives; the shop's
// are in a field of the CRM.
func joined(t *testing.T) *product.Home {
	crm, _ := sourcetest.Database(t, sourcetest.SQLite,
		`CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, tier TEXT, region TEXT, shop_key TEXT, changed TEXT, boss INTEGER)`,
		`INSERT INTO customer VALUES (1, 'Ann Byrne', 'gold', 'west', 'S-77', '2026-01-01', 2), `+
			`(2, 'Bob Nolan', NULL, 'east', NULL, '2026-01-01', 1), (3, 'Cy Doyle', 'tin', 'west', 'S-99', NULL, NULL)`,
		`CREATE TABLE xref (customer INTEGER, account TEXT)`,
		`INSERT INTO xref VALUES (1, 'B-2'), (2, 'B-1'), (4, 'B-4')`)
	billing, _ := sourcetest.Database(t, sourcetest.Postgres,
		`CREATE TABLE account (account text PRIMARY KEY, holder text, tier text, balance numeric, changed timestamp)`,
		`INSERT INTO account VALUES ('B-1', 'Robert Nolan', 'silver', 5, '2025-01-01'), ('B-2', 'A. Byrne', 'silver', 7, '2026-06-01'), `+
			`('B-4', 'Di Quigley', 'tin', 0, NULL), ('B-9', 'Nobody Known', 'tin', 0, NULL)`,
		`CREATE TABLE invoice (id int PRIMARY KEY, account text, total numeric)`,
		`INSERT INTO invoice VALUES (10, 'B-2', 1.50), (9, 'B-2', 2.25), (11, 'B-1', 3), (12, 'B-9', 4), (13, NULL, 5)`,
		`CREATE TABLE line (id int PRIMARY KEY, invoice int, n int)`,
		`INSERT INTO line SELECT g, 9 + g % 2, g FROM generate_series(1, 400) g`)
	shop := sourcetest.File(t, "shop.csv", []byte("key,tier\nS-77,silver\nS-99,platinum\n"))
	return product.NewHome(t, fmt.Sprintf(`
sources:
  crm: {type: sqlite, path: %q, timeout: 1m}
  billing: {type: postgres, dsn: %q, timeout: 1m}
  shop: {type: file, path: %q, timeout: 1m}
entities:
  CUSTOMER:
    records:
      crm:
        table: customer
        key: id
        updated: changed
        fields: {name: {class: PII, namespace: PERSON_NAME}, tier: PUBLIC, region: PUBLIC, boss: {ref: CUSTOMER}}
      billing:
        table: account
        key: account
        updated: changed
        join: {source: crm, table: xref, id: customer, field: account}
        fields: {holder: {class: PII, namespace: PERSON_NAME}, tier: PUBLIC, balance: {class: PUBLIC, namespace: BALANCE}}
      shop:
        key: key
        join: {source: crm, field: shop_key}
        fields: {tier: PUBLIC}
    relations:
      invoices: {to: INVOICE, by: customer}
    views:
      recent: {attributes: {tier: most-recent}}
      usual: {attributes: {tier: most-frequent}}
      long: {attributes: {tier: longest}}
      shop-first: {attributes: {tier: {sources: [shop, crm]}}}
  INVOICE:
    records:
      billing: {table: invoice, key: id, fields: {account: {ref: CUSTOMER, keyed-by: billing, as: customer}, total: PUBLIC}}
    relations:
      lines: {to: LINE, by: invoice}
  LINE:
    records:
      billing: {table: line, key: id, fields: {invoice: {ref: INVOICE}, n: PUBLIC}}
`, crm.Path, billing.DSN, shop.Path)+everyRight+`
    regional:
      capabilities: [GET_ENTITY_CONTEXT, COMPARE_ENTITY_SOURCES, READ_METADATA, READ_RECORDS, FIND_RECORDS, EXPOSE_SOURCE_NAMES]
      entities:
        CUSTOMER: {hide: [balance], rows: [{field: region, claim: region}]}
        INVOICE: {rows: [{inherit: customer}]}
    accountant:
      capabilities: [READ_RECORDS]
      entities:
        CUSTOMER: {rows: [{field: balance, operator: GT, value: 4}]}
`)
}

const related = `{"entity": "CUSTOMER", "id": %q, "relations": [%q]}`

func TestJoinedSourcesGiveOneSubject(t *testing.T) {
	t.Parallel()
	h := joined(t)
	client := h.Stdio()
	ann := client.Must("getRecord", `{"entity": "CUSTOMER", "id": 1, "provenance": true}`)
	ann.Want(t, "fields.holder", ann.Get("fields.name"), "fields.balance", "7", "provenance.tier", "crm", "provenance.balance", "billing",
		"sources", `{"crm":"ANSWERED","billing":"ANSWERED","shop":"ANSWERED"}`)
	client.Must("getRecord", `{"entity": {"name": "CUSTOMER", "source": "shop"}, "id": 1}`).Want(t, "id", ann.Get("id"), "fields", `{"tier":"silver"}`)
	client.Must("getRecord", byID, "INVOICE", "10").Want(t, "fields", `{"customer":"`+ann.Get("id")+`","total":1.50}`)
	client.Call("getRecord", byID, "CUSTOMER", "B-2").Refused(t, event.NotFound)
	client.Call("getRecord", byID, "CUSTOMER", client.Must("getRecord", byID, "INVOICE", "12").Get("fields.customer")).Refused(t, event.NotFound)

	client.Must("findRecords", `{"entity": "CUSTOMER", "pagination": {"includeTotal": true}}`).
		Want(t, "total", "4", "records.*.fields.tier", `["gold","silver","tin","tin"]`)
	client.Must("findRecords", where, "CUSTOMER", "balance", "GT", "6").Want(t, "records.*.id", `["`+ann.Get("id")+`"]`)
	client.Must("findRecords", where, "INVOICE", "customer", "EQ", ann.Get("id")).Want(t, "records.*.fields.total", `[2.25,1.50]`)
	// Ann is silver in two sources, but her golden value is gold.
	client.Must("findRecords", where, "CUSTOMER", "tier", "EQ", "silver").Want(t, "records.*.fields.region", `["east"]`)

	for view, want := range map[string]string{
		"recent": `["silver","silver","tin","tin"]`, "usual": `["silver","silver","tin","tin"]`,
		"long": `["silver","silver","platinum","tin"]`, "shop-first": `["silver",null,"platinum",null]`,
	} {
		client.Must("findRecords", `{"entity": {"name": "CUSTOMER", "view": %q}}`, view).Want(t, "records.*.fields.tier", want)
	}
	client.Must("getRecord", `{"entity": {"name": "CUSTOMER", "view": "recent"}, "id": 1, "provenance": true}`).
		Want(t, "fields", `{"tier":"silver"}`, "provenance", `{"tier":"billing"}`)
	h.Audit()
	h.NoLeaks("Byrne", "S-77", "B-2\"")
}

func TestRelations(t *testing.T) {
	t.Parallel()
	h := joined(t)
	client := h.Stdio()
	tree := client.Must("getRecordWithRelation", related, "1", "invoices.lines")
	tree.Want(t, "relations.invoices.*.fields.total", `[2.25,1.50]`, "relations.invoices.*.relations.lines.#", `[200,200]`,
		"relations.invoices.1.relations.lines.2.fields.n", "5", "relations.invoices.0.relations.lines.0.relations", "{}")
	client.Must("getRecordWithRelation", related, "1", "boss.boss.boss").Want(t,
		"relations.boss.0.fields.region", "east", "relations.boss.0.relations.boss.0.id", tree.Get("id"))
	client.Must("getRecordWithRelation", related, "3", "boss").Want(t, "relations", `{"boss":[]}`)
	client.Call("getRecordWithRelation", `{"entity": "CUSTOMER", "id": 1,
		"relations": [{"path": "invoices.lines", "limit": 200}, {"path": "invoices.lines.invoice.lines", "limit": 200}]}`).Refused(t, event.ResultTooLarge)

	const selected = `{"entity": "CUSTOMER", "id": 1, "relations": ["invoices"], "jsonPath": %q}`
	for path, want := range map[string]string{
		`$..total`: `[2.25,1.50]`,
		`$.relations.invoices[?@.fields.total < 2].fields.total`: `[1.50]`,
		`$.relations.invoices[1,0].fields.total`:                 `[1.50,2.25]`,
		`$[?@.name == "Ann Byrne"]`:                              `[]`,
		`$.fields[?@ == "gold" || @ == "west" || @ == 7]`:        `["gold","west",7]`,
	} {
		client.Must("getRecordWithRelation", selected, path).Want(t, "matches", want)
	}

	events := h.Events()
	release := events[slices.IndexFunc(events, func(e *event.Event) bool { return e.Call == tree.Call && e.Release != nil })].Release
	if got := len(release.Subjects); got != 1+1+2+400 {
		t.Errorf("%d subjects are recorded for a customer, her boss, 2 invoices and 400 lines", got)
	}
	h.Audit()
}

func TestRelationsAreReadInBatches(t *testing.T) {
	t.Parallel()
	source, db := sourcetest.Database(t, sourcetest.Postgres,
		`CREATE TABLE parent AS SELECT g AS id, 1 AS root FROM generate_series(1, 300) g`,
		`CREATE TABLE child AS SELECT g AS id, 1 + g % 300 AS parent FROM generate_series(1, 900) g`,
		// The counter cannot be a table, since Scrim's connections only read.
		`CREATE FUNCTION counted() RETURNS boolean STABLE LANGUAGE sql AS 'SELECT pg_try_advisory_lock((random() * 1e15)::bigint)'`,
		`CREATE VIEW children AS SELECT * FROM child WHERE (SELECT counted())`)
	client := product.NewHome(t, fmt.Sprintf(`
sources: {db: {type: postgres, dsn: %q, timeout: 1m}}
entities:
  CUSTOMER:
    records: {db: {table: parent, key: id, fields: {root: {ref: CUSTOMER}}}}
    relations: {all: {to: CUSTOMER, by: root}, children: {to: CHILD, by: parent}}
  CHILD:
    records: {db: {table: children, key: id, fields: {parent: {ref: CUSTOMER}}}}
`, source.DSN)+everyRight).Stdio()
	client.Must("getRecordWithRelation", `{"entity": "CUSTOMER", "id": 1,
		"relations": [{"path": "all", "limit": 300}, {"path": "all.children", "limit": 3}]}`).
		Want(t, "relations.all.#", "300", "relations.all.299.relations.children.#", "3")
	var queries int
	err := db.QueryRow(`SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database ` +
		`WHERE locktype = 'advisory' AND datname = current_database()`).Scan(&queries)
	if err != nil || queries == 0 || queries > 4 {
		t.Errorf("900 children of 300 parents took %d queries: %v", queries, err)
	}
}

func TestHiddenRowsAndFieldsLookAbsent(t *testing.T) {
	t.Parallel()
	h := joined(t)
	server := h.Serve()
	as := func(role string, more ...string) *product.Client {
		return server.Client(h.Token("ann", role, "work", "CASE-1", more...))
	}
	west := as("regional", "--claim", "region=west")
	alike := func(tool, arguments, hidden, absent string) {
		t.Helper()
		a, b := west.Call(tool, arguments, hidden), west.Call(tool, arguments, absent)
		words := func(hint string) []string { // a hint puts the names nearest to what was typed first
			return slices.Sorted(strings.FieldsFuncSeq(hint, func(r rune) bool { return !unicode.IsLetter(r) }))
		}
		if a.Text != b.Text || a.Code != b.Code || !slices.Equal(words(a.Hint), words(b.Hint)) {
			t.Errorf("%s tells %s from %s:\n%+v\n%+v", tool, hidden, absent, a, b)
		}
		product.Absent(t, "the answer", a.Text+a.Hint, "balance", "LINE")
	}
	alike(contextTool, subject, "2", "99")
	alike("getRecord", `{"entity": {"name": "CUSTOMER", "source": "billing"}, "id": %q}`, "2", "99")
	alike("getRecord", `{"entity": "INVOICE", "id": %q}`, "11", "99")
	alike("getRecord", `{"entity": %q, "id": 1}`, "LINE", "NOTHING")
	alike("getRecordWithRelation", `{"entity": "CUSTOMER", "id": 1, "relations": [%q], "jsonPath": "$["}`, "invoices.lines", "invoices.nothing")
	alike("findRecords", `{"entity": "CUSTOMER", "filter": {"field": %q, "operator": "LIKE"}}`, "balance", "nothing")
	alike("findRecords", `{"entity": "CUSTOMER", "sort": [{"field": %q}], "fields": 5}`, "balance", "nothing")
	alike("findRecords", `{"entity": "CUSTOMER", "fields": [%q]}`, "balance", "nothing")
	alike("findRecords", `{"entity": "CUSTOMER", "filter": {"field": "region", "operator": "EQ", "value": %q}, "pagination": {"includeTotal": true}}`,
		"east", "north")
	alike("search_entity_data", `{"entityType": "CUSTOMER", "query": %q}`, "east", "north")

	for _, answer := range []product.Answer{
		west.Must(compareTool, subject, "1"), west.Must(contextTool, subject, "1"), west.Must("describe_entity_model", `{}`),
		west.Must("getEntity", `{"entity": "INVOICE"}`), west.Must("getRecord", `{"entity": "CUSTOMER", "id": 1, "provenance": true}`),
	} {
		product.Absent(t, "a reply", answer.Text, "balance", "LINE")
	}
	west.Must("getRecordWithRelation", related, "1", "boss").Want(t, "relations.boss", "[]")
	const count = `{"entity": %q, "pagination": {"includeTotal": true}}`
	west.Must("findRecords", count, "INVOICE").Want(t, "total", "2", "records.*.fields.total", `[2.25,1.50]`)
	as("regional", "--claim", "region=west", "--claim", "region=east").Must("findRecords", count, "CUSTOMER").Want(t, "total", "3")
	as("regional").Must("findRecords", count, "CUSTOMER").Want(t, "total", "0")

	// One role's rows are never shown with another's fields, nor by another's tool.
	both := as("regional", "--claim", "region=west", "--role", "accountant")
	both.Must("getRecord", byID, "CUSTOMER", "2").Want(t, "fields.balance", "")
	both.Call(contextTool, subject, "2").Refused(t, event.NotFound)
	as("regional", "--role", "agent").Must("getRecord", byID, "CUSTOMER", "2").Want(t, "fields.balance", "5")
	h.Audit()
}

func TestARowRuleNeedsItsSource(t *testing.T) {
	t.Parallel()
	a := newAPI(t, "/second/1", `{"id": 1, "status": "ACTIVE"}`, "/first/2", `{"id": 2, "status": "ACTIVE"}`)
	a.hang("/first/1")
	a.hang("/second/2")
	client := a.home(t, `
sources:
  first: {type: rest, url: "API", timeout: 2s}
  second: {type: rest, url: "API", timeout: 2s}
entities:
  CUSTOMER:
    records:
      first: {path: "/first/{id}", key: id, fields: {status: PUBLIC}}
      second: {path: "/second/{id}", key: id, fields: {status: PUBLIC}}
local-caller: {roles: [support], purpose: work}
security-policy:
  purposes: [work]
  roles:
    support: {capabilities: [READ_RECORDS, EXPOSE_SOURCE_NAMES], entities: {CUSTOMER: {rows: [{field: status, value: ACTIVE}]}}}
`).Stdio()
	client.Call("getRecord", `{"entity": {"name": "CUSTOMER", "source": "second"}, "id": 1}`).Refused(t, event.SourcesUnavailable)
	client.Must("getRecord", byID, "CUSTOMER", "2").Want(t, "partial", "true")
}
