package e2e

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// Each question is put to the demo's database in SQL, and to Scrim in one call.
func TestQuestionsOnTheDemoEqualSQL(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	client, db := h.Stdio(), must.Get(sql.Open("sqlite", h.Path("data/accounts.db")))
	defer db.Close()
	const ranked = `"sort": [{"field": "x", "descending": true}], "pagination": {"limit": 5}`
	for _, q := range []struct{ column, sql, call string }{
		{"1", `SELECT round(sum(total), 2) x FROM invoice GROUP BY customer_id ORDER BY x DESC LIMIT 5`,
			`"INVOICE", "groupBy": ["customer"], "measures": [{"op": "sum", "of": "total", "as": "x"}], ` + ranked},
		{"1", `SELECT count(*) FROM invoice GROUP BY substr(issued, 1, 7) ORDER BY substr(issued, 1, 7) LIMIT 30`,
			`"INVOICE", "groupBy": [{"field": "issued", "by": "month"}]`},
		{"0", `SELECT s.name FROM invoice_line JOIN product p USING (product_id) JOIN supplier s USING (supplier_id)
			GROUP BY 1 ORDER BY sum(quantity * price) DESC LIMIT 5`,
			`"INVOICE_LINE", "groupBy": ["product.supplier_id.name"], "measures": [{"op": "sum", "of": "quantity * product.price", "as": "x"}], ` + ranked},
		{"0", `SELECT count(*) FROM account WHERE customer_id IN (SELECT customer_id FROM invoice WHERE NOT paid AND total > 100)`,
			`"CUSTOMER", "filter": {"relation": "invoices", "operator": "ANY", "filter": [
				{"field": "paid", "operator": "EQ", "value": "false"}, {"field": "total", "operator": "GT", "value": "100"}]}`},
		{"2", `SELECT round(sum(total) / 4, 4) FROM invoice`,
			`"INVOICE", "measures": [{"op": "sum", "of": "total", "as": "all"}, {"op": "count"}, {"of": "all / 4"}]`},
		// A filter on a measure's own relation chooses among those records, and no invoice counts twice for its lines.
		{"0", `SELECT round(sum(total), 2) FROM invoice WHERE NOT paid`,
			`"CUSTOMER", "measures": [{"op": "sum", "of": "invoices.total", "filter": {"field": "invoices.paid", "operator": "EQ", "value": false}},
				{"op": "sum", "of": "invoices.lines.quantity"}]`},
		{"1", `SELECT round(sum(total), 2) FROM invoice GROUP BY substr(issued, 1, 4) ORDER BY substr(issued, 1, 4)`,
			`"CUSTOMER", "filter": {"relation": "invoices", "operator": "ANY"}, "groupBy": [{"field": "invoices.issued", "by": "year"}],
				"measures": [{"op": "sum", "of": "invoices.total"}]`},
		{"1", `SELECT count(DISTINCT invoice_id) FROM invoice_line JOIN product USING (product_id) GROUP BY product_type ORDER BY product_type`,
			`"INVOICE", "groupBy": ["products.product_type"], "having": {"field": "products.product_type", "operator": "IS_NOT_NULL"}`},
		{"0", `SELECT count(*) FROM product WHERE julianday(valid_to) - julianday(valid_from) > 365`,
			`"PRODUCT", "filter": {"field": "days(valid_from, valid_to)", "operator": "GT", "value": 365}`},
	} {
		var want []string
		rows := must.Get(db.Query(q.sql))
		for rows.Next() {
			var v string
			must.OK(t, rows.Scan(&v))
			want = append(want, v)
		}
		must.OK(t, rows.Err())
		got := client.Must("aggregateRecords", `{"entity": %s}`, q.call).List("table.rows.*." + q.column)
		if len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s gives %v, and SQL %v", q.call, got, want)
		}
	}
	h.Audit()
}

func TestTotalsAreOfReleasedValues(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	client := h.Stdio()
	person := client.Must("getRecord", byID, "CUSTOMER", "7")
	const one = `{"entity": "CUSTOMER", "filter": {"field": "id", "operator": "IN", "value": [%q]}, %s}`
	client.Must("aggregateRecords", one, person.Get("id"), `"groupBy": ["id", "phone", "born", "customerName"]`).Want(t,
		"table.rows.0", fmt.Sprintf("[%q,%q,%q,%q,1]", person.Get("id"), person.Get("fields.phone"), person.Get("fields.born"), person.Get("fields.customerName")))
	for _, refused := range []string{
		`"groupBy": ["balance"]`, `"groupBy": ["note"]`, `"groupBy": [{"field": "born", "by": "month"}]`, `"measures": [{"op": "sum", "of": "balance"}]`,
		`"measures": [{"op": "max", "of": "phone"}]`, `"measures": [{"op": "countDistinct", "of": "email"}]`, `"measures": [{"op": "count", "of": "balance * 1"}]`,
		`"measures": [{"op": "count", "filter": {"field": "balance - 1", "operator": "GT", "value": 0}}]`,
	} {
		client.Call("aggregateRecords", one, "123", refused).Refused(t, event.FilterNotPermitted)
	}
	client.Call("aggregateRecords", one, "123", `"measures": [{"op": "sum", "of": "status"}]`).Refused(t, event.InvalidArguments)

	all := client.Must("aggregateRecords", `{"entity": "CUSTOMER"}`).Get("table.rows.0.0")
	others := client.Must("aggregateRecords", `{"entity": "CUSTOMER", "measures": [{"op": "count", "as": "a"},
		{"op": "count", "as": "b", "filter": {"field": "id", "operator": "NOT_IN", "value": [%q]}}, {"of": "a - b"}]}`, person.Get("id"))
	if counted := client.Must("findRecords", `{"entity": "INVOICE", "pagination": {"limit": 0}}`); strings.Contains(others.Text+counted.Text, "NO_DATA") {
		t.Errorf("a source that was totalled is said to have no data: %s %s", others.Text, counted.Text)
	}
	others.Want(t, "table.rows.0.0", all, "table.rows.0.2", "1")

	h.Write("data/crm.csv", "")
	client.Call("aggregateRecords", `{"entity": "INVOICE", "groupBy": ["customer.status"]}`).Refused(t, event.SourcesUnavailable)
	h.Audit()
}

func TestRepliesFitAModel(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources: {file: {type: file, path: t.csv}}
entities: {E: {records: {file: {key: id, fields: {n: PUBLIC, up: {ref: E}, text: PUBLIC}}}, relations: {downs: {to: E, by: up}}}}
`+everyRight)
	var rows strings.Builder
	for id := 1; id <= 12_000; id++ {
		fmt.Fprintf(&rows, "%d,%d,%d,%s\n", id, id, 1+min(1, 40/id), strings.Repeat("é é ", 1000*min(1, 40/id)))
	}
	h.Write("t.csv", "id,n,up,text\n"+rows.String())
	client := h.Stdio()
	fits := func(a product.Answer) product.Answer {
		t.Helper()
		if length := utf8.RuneCountInString(a.Text); length > 40_000 || length < 30_000 || a.Get("shortened") == "" {
			t.Errorf("a reply has %d characters, and says %q", length, a.Get("shortened"))
		}
		return a
	}
	page := fits(client.Must("findRecords", `{"entity": "E", "pagination": {"offset": 2}}`))
	page.Want(t, "nextOffset", fmt.Sprint(2+len(page.List("records.*.id"))))
	fits(client.Must("aggregateRecords", `{"entity": "E", "groupBy": ["n", "text"]}`)).Want(t, "total", "12000")
	fits(client.Must("getRecordWithRelation", `{"entity": "E", "id": 1, "relations": ["downs"]}`)).Want(t, "truncated.downs", "11960")
	client.Must("findRecords", `{"entity": "E", "pagination": {"limit": 30}}`).Want(t, "records.#", "30", "shortened", "")
	client.Must("getRecordWithRelation", `{"entity": "E", "id": 1, "relations": [{"path": "downs", "limit": 2000}]}`).Want(t, "relations.downs.#", "2000")
	client.Must("getRecordWithRelation", `{"entity": "E", "id": 1, "relations": [{"path": "downs", "fields": ["n", "up.n"], "limit": 2,
		"filter": {"field": "n", "operator": "LE", "value": 50}, "sort": [{"field": "n", "descending": true}]}]}`).
		Want(t, "relations.downs.*.fields", `[{"n":50,"up.n":1},{"n":49,"up.n":1}]`, "truncated.downs", "10", "shortened", "")
	h.Audit()
}

func TestCallsWorkTheFirstTime(t *testing.T) {
	t.Parallel()
	client := product.Demo(t).Stdio()
	client.Must("findRecords", `{"entity": {"name": "SUPPLIER", "type": "", "view": "", "source": ""}, "fields": [], "sort": [], "format": "",
		"filter": {"operator": "", "conditions": [], "field": "", "value": "", "filter": {}}, "pagination": {"limit": "", "offset": ""},
		"execution": {"mode": ""}, "provenance": ""}`).Want(t, "records.0.fields.name", "Lough Gill Seeds")
	client.Must("findTasks", `{"entity": {"name": ""}, "id": "", "pagination": {}}`).Want(t, "tasks", "[]")
	client.Must("getRecordWithRelation", `{"entity": "SUPPLIER", "id": 1, "relations": "", "jsonPath": {}}`)
	client.Must("aggregateRecords", `{"entity": "INVOICE", "groupBy": [{"field": "paid", "by": "", "as": ""}], "having": {},
		"measures": [{"op": "count", "of": "", "filter": {}, "as": ""}]}`).Want(t, "table.columns", `["paid","count"]`)
	for arguments, want := range map[string]string{
		`{"entity": "INVOICE", "fields": ["customer.stauts"]}`:                     "CUSTOMER has the fields: status,",
		`{"entity": "INVOICE", "sort": [{"field": "totl * 2"}]}`:                   "INVOICE has the fields: total,",
		`{"entity": "INVOICE", "filter": {"relation": "line", "operator": "ANY"}}`: "has the relations: lines,",
		`{"entity": "INVOICES"}`: "You may use: INVOICE,",
		`{"entity": {"name": "CUSTOMER", "type": "master", "source": "crm"}}`:                         "ORGANISATION_IDENTITY-",
		`{"entity": "INVOICE", "filter": {"field": "lines.quantity * 2", "operator": "IS_NOT_NULL"}}`: "ANY",
	} {
		if hint := client.Call("findRecords", "%s", arguments).Hint; !strings.Contains(hint, want) || len(hint) > 600 {
			t.Errorf("%s gets the hint %q", arguments, hint)
		}
	}
}

func TestATotalLeavesNoValueBehind(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources: {file: {type: file, path: t.csv}}
entities: {E: {records: {file: {key: id, fields: {name: {class: PII, namespace: PERSON_NAME}, town: PUBLIC, due: PUBLIC, up: {ref: E}}}}}}
`+everyRight)
	h.Write("t.csv", "id,name,town,due,up\nkey-7731,Orla Quigley,Ballyvaughan,918273.25,key-7731\n")
	total := h.Stdio().Must("aggregateRecords", `{"entity": "E", "filter": {"field": "up.town", "operator": "IN", "value": ["Ballyvaughan"]},
		"groupBy": ["name", "up.town"], "measures": [{"op": "sum", "of": "due + 546372.5", "as": "Kilfenora"}]}`)
	total.Want(t, "table.rows.0.1", "Ballyvaughan", "table.rows.0.2", "1464645.75")
	product.Absent(t, "the total", total.Text, "Quigley", "key-7731")
	h.Audit()
	h.NoLeaks("Quigley", "key-7731", "Ballyvaughan", "918273.25", "546372.5", "1464645.75", "Kilfenora")
}
