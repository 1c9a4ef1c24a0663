package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"scrim/adapters/source/sourcetest"
	"scrim/audit/event"
	"scrim/test/testbed/product"
)

const surveyPatients = "Id,FIRST,LAST,BIRTHDATE\np1,Aoife,Byrne,1980-02-03\np2,Ravi,Patel,1975-06-07\n"

func TestSurveyNeverKeysByWhatIsAboutAPerson(t *testing.T) {
	t.Parallel()
	h := surveyInit(t, map[string]string{
		"patients.csv":    surveyPatients,
		"allergies.csv":   "START,PATIENT,CODE,DESCRIPTION\n2020-01-02,p1,1191,Aspirin\n2021-03-04,p2,7984,Penicillin V\n",
		"diagnoses.csv":   "code,patient\nE11,p1\nJ45,p2\n",
		"subscribers.csv": "email,status\naoife@example.com,active\nravi@example.org,closed\n",
		"members.csv":     "id,status\n078-05-1120,active\n219-09-9999,closed\n",
	}, "patients.csv", "allergies.csv", "diagnoses.csv", "subscribers.csv", "members.csv")
	draft := h.Read("scrim.yaml")
	if _, entities, _ := strings.Cut(draft, "\nentities:"); strings.Count(entities, " key: ") != 1 || strings.Contains(entities, "search:") {
		t.Errorf("only the patients have a key, and nothing is searched:\n%s", draft)
	}
	surveyHas(t, draft, "real ids", "PUBLIC fields")
	c := h.Stdio()
	c.Call("getRecord", `{"entity": {"name": "ALLERGY"}, "id": "1191"}`).Refused(t, event.NotFound)
	c.Call("findRecords", `{"entity": {"name": "SUBSCRIBER"}, "filter": {"field": "email", "operator": "EQ", "value": "aoife@example.com"}}`).
		Refused(t, event.FilterNotPermitted)
}

func TestSurveyKeepsEveryRowOfAKeylessTable(t *testing.T) {
	t.Parallel()
	var lines, tuples []string
	for i := range 1200 { // from the 1,101st on, each repeats an earlier code and date; the last two are identical
		n := min(i, 1198)
		patient := map[bool]string{true: "p1", false: "p2"}[n >= 1189]
		lines = append(lines, fmt.Sprintf("2020-01-02,%s,%d", patient, n%1100))
		tuples = append(tuples, fmt.Sprintf("('2020-01-02', '%s', %d)", patient, n%1100))
	}
	for _, kind := range []sourcetest.Kind{sourcetest.CSV, sourcetest.SQLite, sourcetest.Postgres, sourcetest.MySQL} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			files, from := map[string]string{"patients.csv": surveyPatients}, "immunizations.csv"
			if kind == sourcetest.CSV {
				files[from] = "date,patient,code\n" + strings.Join(lines, "\n")
			} else {
				settings, _ := sourcetest.Database(t, kind, "CREATE TABLE immunizations (date date, patient varchar(9), code int)",
					"INSERT INTO immunizations VALUES "+strings.Join(tuples, ", "))
				from = settings.DSN + settings.Path
			}
			h := surveyInit(t, files, "patients.csv", from)
			const related = `{"entity": {"name": "PATIENT"}, "id": "p1", "relations": ["immunizations"]}`
			c := h.Stdio()
			patient := c.Must("getRecordWithRelation", related)
			patient.Want(t, "relations.immunizations.#", "11")
			ids := strings.Split(strings.Trim(patient.Get("relations.immunizations.*.id"), "[]"), ",")
			if len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 11 {
				t.Errorf("rows share an id: %v", ids)
			}
			c.Must("findRecords", `{"entity": {"name": "IMMUNIZATION"}, "pagination": {"limit": 2, "includeTotal": true}}`).Want(t, "total", "1200")
			c.Must("getRecord", `{"entity": {"name": "IMMUNIZATION"}, "id": %s}`, ids[3]).Want(t, "fields.patient", patient.Get("id"))
			h.Stdio().Must("getRecordWithRelation", related).Want(t, "relations.immunizations.*.id", patient.Get("relations.immunizations.*.id"))
		})
	}
}

func TestSurveyReadsTheNewestRows(t *testing.T) {
	t.Parallel()
	const note = "signed by Siobhan Kelly 087 555 0142 at 12 Main Street"
	lines, tuples := []string{"order_id,status"}, []string(nil)
	for i := range 12_000 {
		status := []string{"open", "paid", "shipped", "closed", "returned"}[i%5]
		if i > 11_990 {
			status = note
		}
		lines, tuples = append(lines, fmt.Sprintf("%d,%s", i, status)), append(tuples, fmt.Sprintf("(%d, '%s')", i, status))
	}
	settings, _ := sourcetest.Database(t, sourcetest.SQLite, "CREATE TABLE orders (order_id int PRIMARY KEY, status text)",
		"INSERT INTO orders VALUES "+strings.Join(tuples, ", "))
	for _, from := range []string{"orders.csv", settings.Path} {
		h := surveyInit(t, map[string]string{"orders.csv": strings.Join(lines, "\n")}, from)
		product.Absent(t, "the answer", h.Stdio().Must("getRecord", `{"entity": {"name": "ORDER"}, "id": 11999}`).Text, "Kelly", "0142")
		h.Edit("status: CONFIDENTIAL", "status: PUBLIC")
		surveyFindings(t, h, 1, nil, "fault LOOKS_PERSONAL ORDER.status")
	}
}

func TestSurveyGuessesAKeyOnlyIfAllRowsDiffer(t *testing.T) {
	t.Parallel()
	lines := []string{"order_id,total"}
	for i := range 3001 {
		lines = append(lines, fmt.Sprintf("%d,5", i%3000))
	}
	h := surveyInit(t, map[string]string{"orders.csv": strings.Join(lines, "\n")}, "orders.csv")
	h.Stdio().Must("findRecords", `{"entity": {"name": "ORDER"}, "pagination": {"includeTotal": true}}`).Want(t, "total", "3001")
	h.Edit("        fields:", "        key: order_id\n        fields:")
	surveyFindings(t, h, 0, nil, "advice WEAK_KEY ORDER.order_id")
}

func TestSurveyReadsDayNumbersAsDates(t *testing.T) {
	t.Parallel()
	h := surveyInit(t, map[string]string{"orders.csv": "order_id,order_date,total\n1,45322,45322\n2,45400,45400\n"}, "orders.csv")
	const since = `{"entity": {"name": "ORDER"}, "filter": {"field": "order_date", "operator": "LT", "value": "2024-02-01"}}`
	h.Stdio().Must("findRecords", since).Want(t, "records.*.fields", `[{"order_id":1,"order_date":"2024-01-31","total":45322}]`)
	h.Edit(", type: date", "")
	surveyFindings(t, h, 1, nil, "fault DAY_NUMBERS ORDER.order_date")
	h.Stdio().Call("findRecords", since).Refused(t, event.InvalidArguments)
}

func TestSurveyPhoneTokensMeanOneNumber(t *testing.T) {
	t.Parallel()
	h := surveyInit(t, map[string]string{"customers.csv": `id,phone,country
1,+49 151 23456789,Germany
2,+49 5123 456789,Germany
3,+34 612 345 678,Spain
4,+33 6 12 34 56 78,France
5,0151 23456789,Germany
`}, "customers.csv")
	c := h.Stdio()
	all := c.Must("findRecords", `{"entity": {"name": "CUSTOMER"}}`)
	for i, want := range []string{"2", "1", "1", "1", "2"} {
		c.Must("findRecords", where, "CUSTOMER", "phone", "EQ", all.Get(fmt.Sprintf("records.%d.fields.phone", i))).Want(t, "records.#", want)
	}
}
