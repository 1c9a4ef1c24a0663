package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/xuri/excelize/v2"

	"scrim/adapters/survey/check"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

// surveyFindings runs check, and requires its exit status and some of its findings.
func surveyFindings(t *testing.T, h *product.Home, exit int, flags []string, want ...string) (output string) {
	t.Helper()
	result := h.Run(append([]string{"check", "--json"}, flags...)...)
	var report check.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.Exit != exit {
		t.Fatalf("exit %d, want %d: %v\n%s%s", result.Exit, exit, err, result.Stdout, result.Stderr)
	}
	var lines strings.Builder
	for _, f := range report.Findings {
		fmt.Fprintf(&lines, "%s %s %s.%s\n", map[bool]string{true: "fault", false: "advice"}[f.Fault], f.Kind, f.Entity, f.Field)
	}
	for _, line := range want {
		surveyHas(t, lines.String(), line+"\n")
	}
	return result.Stdout
}

func TestSurveyJoinsOnlyTheSameSubjects(t *testing.T) {
	t.Parallel()
	h := surveyInit(t, map[string]string{
		"customers.csv": "id,name,email,status\n1,Aoife Byrne,aoife@example.com,active\n2,Ravi Patel,ravi@example.org,closed\n",
		"clients.tsv":   "Client No\tE-Mail\tFull Name\tStatus\n1\tAOIFE@example.com\tAoife Byrne\tactive\n2\travi@example.org\tR. Patel\topen\n",
		"customer.csv":  "id,name,email\n1,Tunde Okafor,tunde@example.net\n2,Maeve Kelly,maeve@example.net\n",
		"products.csv":  "id,name\n1,Desk Lamp\n",
		"sales.csv":     "sale_id,client_id,client_name,product_id,quantity\n1,2,Ravi Patel,77,3\n",
	}, "customers.csv", "clients.tsv", "customer.csv", "products.csv", "sales.csv")
	surveyHas(t, h.Read("scrim.yaml"), "as: email}", "as: name}", "Status: {class: PUBLIC, as: status}",
		"CUSTOMER_2:", "client_id: {ref: CUSTOMER}", "product_id: PUBLIC")
	customer := h.Stdio().Must("getRecordWithRelation", `{"entity": {"name": "CUSTOMER"}, "id": 2, "relations": ["sales"]}`)
	customer.Want(t, "sources.#", "3", "relations.sales.0.fields.quantity", "3", "relations.sales.0.fields.client_name", customer.Get("fields.name"))
}

func TestSurveyFindsRefsBeyondTheSample(t *testing.T) {
	t.Parallel()
	customers := []string{"id,status"}
	for id := range 1500 {
		customers = append(customers, fmt.Sprintf("%d,active", id))
	}
	h := surveyInit(t, map[string]string{
		"customers.csv": strings.Join(customers, "\n"),
		"visits.csv":    "customer_id,visit_date,c9\n1400,2024-01-02,x\n1400,2024-01-03,x\n1401,2024-01-03,x\n",
	}, "customers.csv", "visits.csv")
	surveyHas(t, h.Read("scrim.yaml"), "customer_id: {ref: CUSTOMER}", "each row is a record")
}

func TestSurveyWorkbook(t *testing.T) {
	t.Parallel()
	book := excelize.NewFile()
	for sheet, rows := range map[string][][]any{
		"Products":    {{"Product ID", "Name"}, {1, "Desk Lamp"}},
		"Order Lines": {{"Order ID", "Product ID", "Qty."}, {9, 1, 2}},
	} {
		_, err := book.NewSheet(sheet)
		must.OK(t, err)
		for i, row := range rows {
			must.OK(t, book.SetSheetRow(sheet, fmt.Sprint("A", i+1), &row))
		}
	}
	content, err := book.WriteToBuffer()
	must.OK(t, err)
	h := surveyInit(t, map[string]string{"shop.xlsx": content.String()}, "shop.xlsx")
	surveyHas(t, h.Stdio().Must("getRecordWithRelation", `{"entity": {"name": "PRODUCT"}, "id": 1, "relations": ["order_lines"]}`).Text, "Desk Lamp", `"Qty.":2`)
}

func TestSurveyDocuments(t *testing.T) {
	t.Parallel()
	const order = `{"id": %d, "customer": {"name": "Aoife Byrne", "phones": ["+353 87 555 0101"]}, "items": [{"name": "Desk Lamp", "qty": 2}], ` +
		`"billing": {"address": "14 Larkspur Road"}, "shipping": {"address": "9 Quince Lane"}, "seenBy": {"ravi@example.org": true}, "${odd}: #": %s}` + "\n"
	planted := []string{"Aoife", "0101", "Larkspur", "Quince", "ravi@", "Okafor"}
	h := surveyInit(t, map[string]string{"orders.jsonl": fmt.Sprintf(order, 1, "1")}, "orders.jsonl")
	answer := h.Stdio().Must("getRecord", `{"entity": {"name": "ORDER"}, "id": 1}`)
	answer.Want(t, "fields.items.0.name", "Desk Lamp", "fields.items.0.qty", "2", "fields.id", "1")
	surveyHas(t, answer.Get("fields.customer.phones.0"), "TOK-")
	report := surveyFindings(t, h, 0, nil, "advice UNCLASSIFIED ORDER.seenBy")

	h.Write("orders.jsonl", fmt.Sprintf(order, 1, `{"x": 1}, "Tunde Okafor": 1, "gift": {"wrap": true}`))
	h.Edit("undeclared: drop", "")
	report += surveyFindings(t, h, 1, nil, "fault UNCLASSIFIED ORDER.gift.wrap", "fault UNCLASSIFIED ORDER.(a key that looks like data)",
		"fault WRONG_SHAPE ORDER.${odd}: #")
	product.Absent(t, "the draft, answer and reports", h.Read("scrim.yaml")+answer.Text+report, planted...)
}

func TestSurveyCheckShowsWhoSeesWhat(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources:
  crm: {type: file, path: people.csv}
entities:
  PERSON:
    records:
      crm: {key: id, fields: {name: {class: PUBLIC, action: pass}, team: PUBLIC, pay: FINANCIAL}}
security-policy:
  purposes: [support]
  roles:
    narrow: {capabilities: [READ_RECORDS], entities: {PERSON: {hide: [pay], rows: [{field: team, value: Skunkworks}]}}}
    auditor: [VIEW_AUDIT]
`)
	surveyFindings(t, h, 1, nil, "fault SOURCE_DOWN .")
	h.Write("people.csv", "id,name,team,pay\n1,Aoife Byrne,Skunkworks,5\n2,Ravi Patel,Sales,6\n")
	surveyFindings(t, h, 0, nil, "advice LOOKS_PERSONAL PERSON.name")
	report := strings.Join(strings.Fields(h.Must("check")), " ")
	surveyHas(t, report, "only where: team EQ a fixed value", "as they are: name, team", "hidden: pay", "VIEW_AUDIT no records")
	product.Absent(t, "the report", report, "Skunkworks", "Aoife")

	h.Edit("people.csv", `"${SCRIM_NOT_SET}"`)
	surveyHas(t, surveyFindings(t, h, 1, nil, "fault SOURCE_DOWN ."), "SCRIM_NOT_SET is not set")
}
