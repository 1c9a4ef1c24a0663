package tools

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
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
	find, roles := Named("findRecords"), []string{"r"}
	f.Fuzz(func(t *testing.T, members string) {
		r := arguments.New(&engine.Call{Setting: engine.Setting{Policy: p, Access: find.Terms.Access(p, roles, "p")}}, new(event.RequestFacts))
		r.Open([]byte(`{"entity": "E", `+members+`}`), find.Required, find.Optional)
		r.Reference("entity")
		filter, sort := r.Filter("filter"), r.Sort("sort")
		r.Fields("fields")
		r.Pagination("pagination")
		code, about := decide.Authorize(p, find.Terms, &event.Event{Roles: roles, Purpose: "p", Entity: r.Target.Entity, Request: r.Facts})
		if recorded, err := json.Marshal(r.Facts); err != nil || strings.Contains(string(recorded)+r.Hint(about), typed) {
			t.Fatalf("%s %s %v", recorded, r.Hint(about), err)
		}
		if code != "" {
			return
		}
		filter.Leaves(func(test *query.Filter) {
			if test.Field == "closed" || test.Field == "partial" && (test.Operator.Negative() || test.Operator == query.Gt) {
				t.Errorf("%s on %s was accepted", test.Operator, test.Field)
			}
		})
		for _, by := range sort {
			if by.Field != "open" {
				t.Errorf("a sort on %s was accepted", by.Field)
			}
		}
	})
}
