package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/product"
)

func TestASurveyAgreesWithAskingOfEachSubject(t *testing.T) {
	t.Parallel()
	h := product.Demo(t)
	client := h.Stdio()
	want, got := map[string]int{}, map[string]int{}
	for _, id := range client.Must("findRecords", `{"entity": "CUSTOMER", "pagination": {"limit": 1000}}`).List("records.*.id") {
		one := client.Must(contextTool, subject, id)
		for i, kind := range one.List("findings.*.kind") {
			if kind != string(event.SuspectedInstruction) {
				want[one.Get(fmt.Sprint("findings.", i, ".field"))+" "+kind]++
			}
		}
		if strings.Contains(one.Get("sources"), "NO_DATA") {
			want["id MISSING_IN_SOME_SOURCES"]++
		}
	}
	all := client.Must("findDisagreements", `{"entity": "CUSTOMER", "pagination": {"limit": 1000}}`)
	for i, field := range all.List("summary.*.field") {
		var n int
		_, _ = fmt.Sscan(all.Get(fmt.Sprint("summary.", i, ".subjects")), &n)
		got[field+" "+all.Get(fmt.Sprint("summary.", i, ".kind"))] += n
	}
	if len(want) < 4 || !maps.Equal(got, want) {
		t.Errorf("the survey counts %v, and the subjects have %v", got, want)
	}
	all.Want(t, "records.#", all.Get("total"))
	client.Must("findDisagreements", `{"entity": "CUSTOMER", "pagination": {"limit": 1, "offset": 2}}`).
		Want(t, "records", "["+all.Get("records.2")+"]", "summary", all.Get("summary"), "nextOffset", "3")
	h.Write("data/crm.csv", "")
	client.Call("findDisagreements", `{"entity": "CUSTOMER"}`).Refused(t, event.SourcesUnavailable)
	h.Audit()
}

func TestASurveyBlamesOnlySourcesThatReallyDiffer(t *testing.T) {
	t.Parallel()
	const fields = `{key: id, fields: {city: PUBLIC, pay: {class: FINANCIAL, action: generalise}, pin: CREDENTIAL}}`
	h := product.NewHome(t, `
sources: {a: {type: file, path: a.csv}, b: {type: file, path: b.csv}, c: {type: file, path: c.csv}}
entities: {E: {records: {a: `+fields+`, b: `+fields+`, c: `+fields+`}}}
`+everyRight)
	h.Write("a.csv", "id,city,pay,pin\n1,Cork,1200,x1\n2,Ayr,1200,x1\n3,Ayr,1200,x1\n")
	h.Write("b.csv", "id,city,pay,pin\n1,CORK,1300,x2\n2,Ayr,1300,x2\n")
	h.Write("c.csv", "id,city,pay,pin\n1,Sligo,1400,x3\n2,Ayr,1400,x3\n")
	client := h.Stdio()
	// The three sums of pay are released as one band, so their difference stays hidden.
	client.Must("findDisagreements", `{"entity": "E"}`).Want(t, "total", "2", "summary.*.field", `["city","id"]`,
		"summary.0.between.*.sources", `[["a","c"],["b","c"]]`, "records.0.findings.0.differing", `[["a","c"],["b","c"]]`)
	for arguments, total := range map[string]string{
		`"kinds": ["INCONSISTENT"]`: "1", `"kinds": "formatting_only"`: "0", `"fields": ["city"]`: "1", `"fields": ["id"]`: "1",
		`"filter": {"field": "city", "operator": "EQ", "value": "Ayr"}`: "1",
	} {
		client.Must("findDisagreements", `{"entity": "E", %s}`, arguments).Want(t, "total", total)
	}
	client.Call("findDisagreements", `{"entity": {"name": "E", "source": "a"}}`).Refused(t, event.InvalidArguments)
	client.Call("findDisagreements", `{"entity": "E", "kinds": ["WRONG"]}`).Refused(t, event.InvalidArguments)
	if printed := h.Must("quality", "E"); !strings.Contains(printed, "a and c: 1") || strings.Contains(printed, "a and b") {
		t.Errorf("scrim quality prints:\n%s", printed)
	}
	h.Audit()
	h.NoLeaks("Sligo", "Cork")

	h.Edit("COMPARE_ENTITY_SOURCES, ", "")
	if result := h.Run("quality", "E"); !strings.Contains(result.Stderr, string(event.ToolNotPermitted)) {
		t.Errorf("without the right to compare: %+v", result)
	}
}

func TestTheDuplicatesCommandPrintsTheSurestGroups(t *testing.T) {
	t.Parallel()
	printed := product.Demo(t).Must("duplicates", "CUSTOMER", "--limit", "2")
	if strings.Count(printed, "SUBJ-") != 4 || !strings.Contains(printed, "customerName") || !strings.Contains(printed, "Groups: 2 of 3.") {
		t.Errorf("scrim duplicates prints:\n%s", printed)
	}
}
