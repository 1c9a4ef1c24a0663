package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/audit/event"
	"scrim/pipeline/model/query"
	"scrim/test/testbed/product"
)

// Two worlds differ only in what a role may not see: hidden rows, protected and hidden fields, and
// the parts of PUBLIC text that are replaced. No call may tell them apart.
//
// What Scrim is there to show is kept equal in both: whether sources agree (findings), which
// protected values are equal (tokens), and which real ids exist among the visible rows.

var worldColumns = []column{
	{"team", query.TypeString, []any{"red", "green", "blue"}},
	{"status", query.TypeString, []any{"open", "Closed", "refund to CARD", "MAIL wrote", "NAME called twice", "credit card", "CARD"}},
	{"amount", query.TypeInteger, []any{0.0, 7.0, 250.0, 5e15, "CARD"}},
	{"day", query.TypeDate, []any{"2024-02-29", "2024-03-01"}},
	{"phone", query.TypeString, []any{"+353 87 555 0101", "+353 87 555 0102"}},
	{"boss", query.TypeInteger, []any{1.0, 2.0, 3.0, 4.0, 5.0, 6.0}},
	{"note", query.TypeString, []any{"Ring NAME today.", "Paid with CARD in full."}},
	{"name", query.TypeString, []any{"NAME"}},
	{"salary", query.TypeInteger, []any{"SUM"}},
	{"grade", query.TypeInteger, []any{"SUM"}},
}

var (
	cards = []float64{4539148803436467, 4111111111111111, 5555555555554444, 378282246310005}
	names = []string{"Aoife Brennan", "Patrick Murphy", "Zofia Kowalska"}
	mails = []string{"aoife@mail.example", "zed.k@post.example"}
)

// world fills in the secrets of a table's rows, and makes up the hidden rows afresh.
func (d dice) world(visible table) table {
	w := d.table(0.5, worldColumns...)
	for key, r := range w.rows {
		if r["team"] = "red"; visible.rows[key]["team"] == "green" || visible.rows[key]["team"] == "blue" {
			delete(w.rows, key)
		}
	}
	for key, r := range visible.rows {
		if r["team"] == "green" || r["team"] == "blue" {
			w.rows[key] = maps.Clone(r)
		}
	}
	for key := 1; key <= subjects; key++ {
		r, card := w.rows[key], roll(d, cards)
		if r == nil {
			continue
		}
		secrets := strings.NewReplacer("CARD", fmt.Sprintf("%.0f", card), "NAME", roll(d, names), "MAIL", roll(d, mails))
		r["name"] = "NAME"
		for _, c := range worldColumns {
			switch text, isText := r[c.name].(string); {
			case text == "SUM":
				r[c.name] = float64(1 + d.IntN(900))
			case isText && c.kind == query.TypeInteger:
				r[c.name] = card
			case isText:
				r[c.name] = secrets.Replace(text)
			}
		}
	}
	return w
}

func worldConfiguration(t *testing.T, w table, kind sourcetest.Kind) string {
	source, record := w.serve(t, kind, map[string]map[string]any{
		"phone": {"class": "CONTACT", "namespace": "PHONE", "action": "tokenise"}, "boss": {"ref": "STAFF"}, "note": {"class": "FREE_TEXT"},
		"name": {"class": "PII", "namespace": "PERSON_NAME"}, "salary": {"class": "FINANCIAL"},
	})
	return fmt.Sprintf(`
sources: {hr: %s}
entities: {STAFF: {records: {hr: %s}, relations: {reports: {to: STAFF, by: boss}}}}
local-caller: {roles: [limited], purpose: work, case: CASE-1}
security-policy:
  purposes: [work]
  roles:
    limited:
      capabilities: [GET_ENTITY_CONTEXT, COMPARE_ENTITY_SOURCES, READ_METADATA, READ_RECORDS, FIND_RECORDS]
      entities: {STAFF: {hide: [grade], rows: [{field: team, operator: NE, value: red}]}}
`, source, record)
}

// probes are the columns with the values that someone who wanted the secrets would try.
func probes() []column {
	texts := []any{"open", "credit card", "[CARD]", "refund to [CARD]", "[EMAIL] wrote", "refund to 45", "refund to 5", "called twice", "B", "Q"}
	texts = append(texts, "Brenan", "Murhpy caled", "Kowalski", "refnud", "aoife wrtoe")
	for _, secret := range append(names, mails...) {
		texts = append(texts, secret, secret+" wrote", secret+" called twice")
	}
	numbers := []any{0.0, 7.0, 4e15, 4.2e15, 5e15}
	for _, card := range cards {
		numbers, texts = append(numbers, card), append(texts, fmt.Sprintf("%.0f", card), fmt.Sprintf("refund to %.0f", card))
	}
	status, amount := column{"status", query.TypeString, texts}, column{"amount", query.TypeInteger, numbers}
	return []column{status, status, status, status, status, amount, amount, amount, worldColumns[0], worldColumns[3]}
}

func (d dice) probe(t *testing.T) (tool, arguments string) {
	over := probes()
	if d.IntN(12) == 0 {
		over = append(over[:1], worldColumns[4:]...)
	}
	for _, prefix := range []string{"boss.", "reports."}[:d.IntN(3)] {
		c := roll(d, over)
		over = append(over, column{prefix + c.name, c.kind, c.values})
	}
	switch id := 1 + d.IntN(subjects); d.IntN(17) {
	case 4, 5, 6, 7, 8:
		groups := []string{roll(d, append(over, worldColumns[4], worldColumns[5], worldColumns[7])).name}
		of := roll(d, over)
		op := roll(d, []string{"count", "countDistinct", "min", "max", "max", "sum"})
		return "aggregateRecords", fmt.Sprintf(`{"entity": "STAFF", "filter": %s, "groupBy": %s, "measures": [{"op": %q, "of": %q, "filter": %s}]}`,
			encode(t, d.filter(over, 0)), encode(t, groups[:d.IntN(2)]), op, of.name, encode(t, d.filter(over, 0)))
	case 0:
		return roll(d, []string{contextTool, compareTool}), fmt.Sprintf(`{"entityType": "STAFF", "subjectId": %d}`, id)
	case 1:
		return "getRecordWithRelation", fmt.Sprintf(`{"entity": "STAFF", "id": %d, "relations": ["boss.reports", "reports"]}`, 1+id%6)
	case 2, 3:
		return "search_entity_data", fmt.Sprintf(`{"entityType": "STAFF", "query": %s}`, encode(t, roll(d, roll(d, over).values)))
	}
	sort := []order{}
	for range d.IntN(3) {
		sort = append(sort, order{roll(d, over).name, d.IntN(2) == 0})
	}
	return "findRecords", fmt.Sprintf(`{"entity": "STAFF", "filter": %s, "sort": %s, "pagination": {"offset": %d, "limit": %d, "includeTotal": %t}}`,
		encode(t, d.filter(over, 0)), encode(t, sort), d.IntN(4), 1+d.IntN(8), d.IntN(2) == 0)
}

func TestWhatIsHiddenCannotBeToldApart(t *testing.T) {
	t.Parallel()
	for i, kind := range sourcetest.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			skipMostKindsIfShort(t, kind)
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(8, uint64(i)))}
			visible := d.table(0.8, worldColumns...)
			h := product.NewHome(t, worldConfiguration(t, d.world(visible), kind))
			h.Write("other.yaml", worldConfiguration(t, d.world(visible), kind))
			one, other := h.Stdio(), h.Stdio("--config", "other.yaml") // with one state folder, so one case
			shown := 0
			for range 160 {
				tool, arguments := d.probe(t)
				a, b := one.Call(tool, arguments), other.Call(tool, arguments)
				if a.Text != b.Text || a.Code != b.Code || a.Hint != b.Hint {
					t.Fatalf("%s %s tells the worlds apart:\n%+v\n%+v", tool, arguments, a, b)
				}
				shown += min(1, strings.Count(a.Text, "[CARD]"))
			}
			if shown < 25 {
				t.Errorf("only %d replies showed a replaced card", shown)
			}
			h.Audit()
		})
	}
}

func TestFiltersSeeTheReleasedText(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources: {shop: {type: file, path: orders.csv}}
entities:
  ORDER: {records: {shop: {key: id, fields: {status: PUBLIC, name: {class: PII, namespace: PERSON_NAME}}}}}
  OPENED: {records: {shop: {key: id, fields: {status: {class: PUBLIC, search: any}}}}}
  KEYED: {records: {shop: {key: status, fields: {status: PUBLIC}}}}
`+everyRight)
	h.Write("orders.csv", "id,status,name\n1,refund to 4539148803436467,\n2,sent,\n3,Ann Byrne called,Ann Byrne\n4,Widget (AB123456),\n")
	c := h.Stdio()
	found := func(entity, operator, value string) string {
		return c.Must("findRecords", `{"entity": %q, "filter": {"field": "status", "operator": %q, "value": %q}, "pagination": {"includeTotal": true}}`,
			entity, operator, value).Get("total")
	}
	called := c.Must("getRecord", byID, "ORDER", "3").Get("fields.status")
	for _, test := range [][4]string{
		{"ORDER", "EQ", "refund to [CARD]", "1"}, {"ORDER", "EQ", "refund to 4539148803436467", "0"},
		{"ORDER", "CONTAINS", "card", "1"}, {"ORDER", "CONTAINS", "4539", "0"}, {"ORDER", "NOT_CONTAINS", "4539", "4"},
		{"ORDER", "GE", "refund to 46", "2"}, {"ORDER", "EQ", called, "1"}, {"ORDER", "CONTAINS", "Byrne", "0"},
		{"ORDER", "CONTAINS", regexp.MustCompile(`\(.*\)`).FindString(called), "1"}, {"OPENED", "CONTAINS", "4539", "1"},
		{"KEYED", "GE", "refund to 45", "1"}, {"KEYED", "GE", "refund to 46", "1"}, {"KEYED", "GE", "refund", "2"},
	} {
		if got := found(test[0], test[1], test[2]); got != test[3] {
			t.Errorf("%q finds %s", test, got)
		}
	}
	const search = `{"entityType": "ORDER", "query": %q}`
	c.Must("search_entity_data", search, "4539148803436467").Want(t, "total", "0", "searched", `["status"]`, "notSearched", `["name"]`)
	if hint := c.Must("search_entity_data", search, "Ann Byrne").Get("hint"); !strings.Contains(hint, "ask your user") {
		t.Errorf("a search that passed over the names says %q", hint)
	}
	c.Must("search_entity_data", search, "[CARD]").Want(t, "total", "1")
	c.Must("search_entity_data", search, "Widget (AB123456)").Want(t, "total", "1")
}

func TestAProtectedKeyIsFoundOnlyByItsPseudonym(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources: {clinic: {type: file, path: allergies.csv}}
entities:
  ALLERGY: {records: {clinic: {key: code, fields: {code: SPECIAL_CATEGORY, rank: PUBLIC}}}}
  SEARCHED: {records: {clinic: {key: code, fields: {code: {class: CONFIDENTIAL, search: exact}}}}}
  NOTE: {records: {clinic: {key: rank, fields: {code: {ref: ALLERGY}}}}}
limits: {wrong-guesses-per-hour: 2}
`+everyRight)
	var rows strings.Builder
	for rank := range 20 {
		fmt.Fprintf(&rows, "%d,%d\n", 1190+rank, rank)
	}
	h.Write("allergies.csv", "code,rank\n"+rows.String())
	c := h.Stdio()
	const filter = `{"entity": %q, "filter": {"field": %q, "operator": "EQ", "value": %q}}`
	c.Call("getRecord", byID, "ALLERGY", "1191").Refused(t, event.FilterNotPermitted)
	c.Call(contextTool, `{"entityType": "ALLERGY", "subjectId": 7}`).Refused(t, event.FilterNotPermitted)
	c.Call("findRecords", filter, "ALLERGY", "id", "1191").Refused(t, event.FilterNotPermitted)
	c.Call("findRecords", filter, "NOTE", "code", "1191").Refused(t, event.FilterNotPermitted)
	c.Must("search_entity_data", `{"entityType": "ALLERGY", "query": "1191"}`).Want(t, "total", "0")

	all := c.Must("findRecords", `{"entity": "ALLERGY"}`).List("records.*.id")
	if !slices.IsSorted(all) || len(all) != 20 {
		t.Errorf("the page is not in the order of its pseudonyms: %v", all)
	}
	c.Must("getRecord", byID, "ALLERGY", all[0]).Want(t, "id", all[0])
	c.Must("findRecords", filter, "NOTE", "code", all[0]).Want(t, "records.#", "1")

	for range 3 {
		c.Must("getRecord", byID, "SEARCHED", "1191")
	}
	c.Call("getRecord", byID, "SEARCHED", "1").Refused(t, event.NotFound)
	c.Call("getRecord", byID, "SEARCHED", "2").Refused(t, event.NotFound)
	c.Call("getRecord", byID, "SEARCHED", "1191").Refused(t, event.TooManyGuesses)
	h.Audit()
}

func TestEachGuessCosts(t *testing.T) {
	t.Parallel()
	guess := func(c *product.Client, join, operator string, n int) product.Answer {
		tests := []string{fmt.Sprintf(`{"field": "email", "operator": %q, "value": "ann@mail.example"}`, operator)}
		for i := 1; i < n; i++ {
			tests = append(tests, fmt.Sprintf(`{"field": "email", "operator": %q, "value": "%d@mail.example"}`, operator, i))
		}
		return c.Call("findRecords", `{"entity": "CUSTOMER", "filter": {"operator": %q, "conditions": [%s]}}`, join, strings.Join(tests, ","))
	}
	start := func(limits string) (*product.Home, *product.Client) {
		h := product.NewHome(t, `
sources: {crm: {type: file, path: crm.csv}}
entities: {CUSTOMER: {records: {crm: {key: id, fields: {email: {class: CONTACT, namespace: EMAIL, search: any}}}}}}
limits: `+limits+everyRight)
		h.Write("crm.csv", "id,email\n1,ann@mail.example\n2,bob@mail.example\n")
		return h, h.Stdio()
	}
	h, c := start("{}")
	guess(c, "AND", "NE", 990).Want(t, "records.#", "1")
	guess(c, "OR", "EQ", 990).Refused(t, event.TooManyGuesses)
	for range 20 {
		guess(c, "OR", "EQ", 1).Want(t, "records.#", "1")
	}
	h.Audit()

	h, c = start("{records-per-case: 10}")
	guess(c, "OR", "EQ", 990).Refused(t, event.BudgetExhausted)
	guess(c, "OR", "EQ", 9).Want(t, "records.#", "1")
	guess(c, "OR", "EQ", 1).Refused(t, event.BudgetExhausted)
	h.Audit()
}

func TestRowsThatShareAKeyStayInRelationsAndTotals(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources: {people: {type: file, path: people.csv}, shots: {type: file, path: shots.csv}}
entities:
  PATIENT: {records: {people: {key: id, fields: {ward: PUBLIC}}}, relations: {shots: {to: SHOT, by: patient}}}
  SHOT: {records: {shots: {key: [code, day], fields: {code: PUBLIC, day: PUBLIC, patient: {ref: PATIENT}}}}}
`+everyRight)
	h.Write("people.csv", "id,ward\n1,a\n2,b\n")
	h.Write("shots.csv", "code,day,patient\n8,2024-01-01,1\n8,2024-01-01,2\n9,2024-01-01,2\n")
	c := h.Stdio()
	c.Must("getRecordWithRelation", `{"entity": "PATIENT", "id": 2, "relations": ["shots"]}`).
		Want(t, "relations.shots.#", "2", "relations.shots.0.rows.shots.#", "2")
	const total = `{"entity": "SHOT", "filter": [%s], "pagination": {"limit": 1, "offset": 1, "includeTotal": true}}`
	for _, filter := range []string{"", `{"field": "patient", "operator": "EQ", "value": 2}`} {
		c.Must("findRecords", total, filter).Want(t, "total", "2", "findings.*.kind", `["SHARED_KEY"]`)
	}
}

func TestOneSourcesRecordHidesANameThatAnotherHolds(t *testing.T) {
	t.Parallel()
	h := product.NewHome(t, `
sources: {crm: {type: file, path: crm.csv}, shop: {type: file, path: shop.csv}}
entities:
  E: {records: {crm: {key: id, fields: {name: {class: PII, namespace: PERSON_NAME}}}, shop: {key: id, fields: {status: PUBLIC}}}}
`+everyRight)
	h.Write("crm.csv", "id,name\n1,Ann Byrne\n")
	h.Write("shop.csv", "id,status\n1,held for Ann Byrne\n")
	c := h.Stdio()
	const instance = `{"entity": {"name": "E", "source": "shop"}, %s}`
	c.Must("getRecord", instance, `"id": 1`).Want(t, "fields.status", c.Must("getRecord", byID, "E", "1").Get("fields.status"))
	c.Must("findRecords", instance, `"filter": {"field": "status", "operator": "CONTAINS", "value": "Byrne"}`).Want(t, "records", "[]")
	product.Absent(t, "the total", c.Must("aggregateRecords", instance, `"groupBy": ["status"]`).Text, "Byrne")
}
