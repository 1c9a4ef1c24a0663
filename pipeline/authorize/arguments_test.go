package authorize

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/pipeline"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/tool"
)

const document = `{"v": 1, "entities": {"E": {"records": {"s": {"key": ["k"], "fields": {
	"open": {"class": "PUBLIC"}, "list[].n": {"class": "PUBLIC"}, "partial": {"class": "PII", "search": "partial"},
	"closed": {"class": "PII"}, "up": {"ref": "E"}}}}}},
	"security-policy": {"purposes": ["p"], "roles": {"r": {"capabilities": ["FIND_RECORDS", "READ_RECORDS"]}}}}`

// Whatever is typed, none of it reaches the event or the hint, and no accepted
// filter or sort goes beyond its field's grant.
func FuzzFilter(f *testing.F) {
	const typed = "TYPED"
	for _, seed := range []string{
		`"filter": {"operator": "OR", "conditions": [{"field": "open", "operator": "GT", "value": "TYPED"}, {"conditions": [{"field": "k", "value": 1}]}]}`,
		`"filter": "[{\"field\": \"partial\", \"operator\": \"CONTAINS\", \"value\": \"e\u0301e\"}]"`,
		`"filter": {"field": "closed", "operator": "EQ", "value": "TOK-0000000000000000"}`,
		`"filter": {"field": "TYPED", "operator": "TYPED"}, "TYPED": 1`,
		`"sort": [{"field": "closed"}], "fields": ["list", "TYPED"], "pagination": {"limit": 1e3}`,
	} {
		f.Add(seed)
	}
	_, p, err := policy.ReadDocument([]byte(document))
	if err != nil {
		f.Fatal(err)
	}
	find, roles := tool.Named(string(tool.FindRecords)), []string{"r"}
	f.Fuzz(func(t *testing.T, members string) {
		r := reader{shared: &pipeline.Shared{Policy: p}, tool: find, access: find.Access(p, roles, "p"), facts: new(event.Request)}
		r.facts.Defect = string(r.read(&pipeline.Request{Method: tool.CallTool, Arguments: []byte(`{"entity": "E", ` + members + `}`)}))
		e := &event.Event{Roles: roles, Purpose: "p", Tool: string(find.Name), Entity: r.request.Entity, Request: r.facts}
		code, about := decide(p, e)
		if recorded, err := json.Marshal(e); err != nil || strings.Contains(string(recorded)+r.hint(about), typed) {
			t.Fatalf("%s %s %v", recorded, r.hint(about), err)
		}
		if code != "" {
			return
		}
		r.request.Filter.Leaves(func(test *query.Filter) {
			if test.Field == "closed" || test.Field == "partial" && (test.Operator.Negative() || test.Operator == query.Gt) {
				t.Errorf("%s on %s was accepted", test.Operator, test.Field)
			}
		})
		for _, by := range r.request.Sort {
			if by.Field != "open" {
				t.Errorf("a sort on %s was accepted", by.Field)
			}
		}
	})
}
