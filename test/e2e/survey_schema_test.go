package e2e

import (
	"regexp"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/product"
)

func TestSurveyChoosesTables(t *testing.T) {
	t.Parallel()
	settings, _ := sourcetest.Database(t, sourcetest.Postgres,
		`CREATE SCHEMA sales`, `CREATE TABLE products (id int PRIMARY KEY)`, `CREATE TABLE schema_migrations (version text)`,
		`CREATE TABLE books (isbn text) INHERITS (products)`,
		`CREATE TABLE sales.orders (id int, day date) PARTITION BY RANGE (day)`, `CREATE TABLE sales.orders_2024 PARTITION OF sales.orders DEFAULT`,
		`CREATE TABLE sales.payments (id int)`, `CREATE TABLE sales.payments_2024 () INHERITS (sales.payments)`,
		`CREATE TABLE sales."Order Notes" (id int)`, `CREATE VIEW sales.order_days AS SELECT day FROM sales.orders`)
	for flags, want := range map[string]string{
		"":                                     "BOOK PRODUCT ORDER_NOTE ORDER PAYMENT",
		"--schema SALES --exclude *notes":      "ORDER PAYMENT",
		"--tables order*,products":             "PRODUCT ORDER_NOTE ORDER",
		"--tables sales.order_days,public.b*":  "BOOK ORDER_DAY",
		"--views --exclude public.*,pay*,*tes": "ORDER_DAY ORDER",
		"--exclude payment":                    `matches "payment"`,
		"--schema sale":                        `matches "sale"`,
		"--tables order_d*":                    "only views",
		"--tables [":                           "not a name or a glob",
	} {
		h := product.NewHome(t, "")
		result := h.Run(append([]string{"init", settings.DSN}, strings.Fields(flags)...)...)
		if result.Exit != 0 {
			surveyHas(t, result.Stderr, want)
			continue
		}
		names := regexp.MustCompile(`(?m)^  [A-Z_]+:$`).FindAllString(h.Read("scrim.yaml"), -1)
		if got := strings.NewReplacer(":  ", " ", ":", "").Replace(strings.TrimSpace(strings.Join(names, ""))); got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
}

func TestSurveyFollowsAForeignKeyOfSeveralColumns(t *testing.T) {
	t.Parallel()
	for _, kind := range []sourcetest.Kind{sourcetest.SQLite, sourcetest.Postgres, sourcetest.MySQL} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			settings, _ := sourcetest.Database(t, kind,
				`CREATE TABLE order_lines (order_no varchar(9), line_no int, price int, PRIMARY KEY (order_no, line_no))`,
				`CREATE TABLE refunds (id int PRIMARY KEY, line_no int, order_no varchar(9), amount int,
					FOREIGN KEY (order_no, line_no) REFERENCES order_lines (order_no, line_no))`,
				`INSERT INTO order_lines VALUES ('A', 1, 10), ('A', 2, 20), ('B', 1, 30), ('B', 2, 40)`,
				`INSERT INTO refunds VALUES (1, 2, 'A', 5), (2, 1, 'B', 6), (3, 2, 'A', 7), (4, NULL, 'A', 8)`)
			c := surveyInit(t, nil, settings.DSN+settings.Path).Stdio()

			refund := c.Must("getRecordWithRelation", `{"entity": {"name": "REFUND"}, "id": 1, "relations": ["order_line.refunds"]}`)
			line := refund.Get("fields.order_line")
			refund.Want(t, "relations.order_line.0.id", line, "relations.order_line.0.fields.price", "20",
				"relations.order_line.0.relations.refunds.*.fields.amount", "[5,7]")
			c.Must("findRecords", where, "REFUND", "order_line", "EQ", line).Want(t, "records.*.fields.amount", "[5,7]")
			c.Must("findRecords", `{"entity": {"name": "REFUND"}, "filter": {"field": "order_line", "operator": "IS_NULL"}}`).
				Want(t, "records.*.fields.amount", "[8]")
		})
	}
}

func TestSurveyRanksDoubtsAndAddsColumns(t *testing.T) {
	t.Parallel()
	const header = "order_id,wibble,zork,blurp,notes"
	rows := []string{"1,,x7#,12,Leave it with Aoife Byrne", "2,,k2,40,Fragile", "3,,p9,7,Ring first", "4,,m4,19,"}
	h := surveyInit(t, map[string]string{"orders.csv": header + "\n" + strings.Join(rows, "\n")}, "orders.csv")
	order := func() string { return product.Answer{Text: h.Must("check", "--json")}.Get("review.*.field") }
	if got := order(); got != `["blurp","notes","zork","wibble"]` {
		t.Errorf("the order is %s", got)
	}
	surveyHas(t, h.Must("check", "--review"), "ORDER.notes", "free text", "75%", "FREE_TEXT")

	h.Edit("blurp: CONFIDENTIAL", "blurp: {class: CONFIDENTIAL, action: redact}")
	h.Write("orders.csv", header+",quantity,email\n"+strings.Join(rows, ",3,aoife@example.com\n")+",5,ravi@example.org\n")
	surveyHas(t, h.Must("check", "--add"), "quantity: CONFIDENTIAL", "email: {class: CONTACT", ": 2.")
	if got := order(); strings.Contains(got, "blurp") || !strings.HasPrefix(got, `["quantity"`) {
		t.Errorf("the order is %s", got)
	}
	h.Stdio().Must("getRecord", `{"entity": {"name": "ORDER"}, "id": 1}`).Want(t, "fields.quantity", "[REDACTED]")
	product.Absent(t, "the output", h.Must("check")+h.Log()+h.Read("scrim.yaml"), "Aoife", "aoife@", "x7#")
}
