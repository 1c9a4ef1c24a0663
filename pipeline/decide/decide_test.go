package decide_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine/enginetest"
	"scrim/pipeline/model/policy"
	"scrim/test/testbed/must"
)

var finds = decide.Terms{Needs: []policy.Capability{policy.FindRecords}}

// from sets some members of a value, given as the audit log has them.
func from[T any](t *testing.T, value *T, members string) *T {
	t.Helper()
	must.OK(t, json.Unmarshal([]byte("{"+members+"}"), value, json.RejectUnknownMembers(true)))
	return value
}

func TestAuthorize(t *testing.T) {
	p := enginetest.Policy(`"id": {"class": "PUBLIC"}`, `"id": {"class": "GOVERNMENT_ID"}`,
		`"class": "FREE_TEXT"`, `"class": "FREE_TEXT", "search": "partial"`)
	condition := func(field, operator, more string) string {
		return fmt.Sprintf(`"request": {"conditions": [{"field": %q, "operator": %q%s}]}`, field, operator, more)
	}
	for _, test := range []struct {
		members string
		want    event.Code
	}{
		{``, ""},
		{`"roles": ["clerk"], "purpose": ""`, event.ToolNotPermitted},
		{`"purpose": "fun", "request": {"standing": {"paused": true}}`, event.PurposeNotPermitted},
		{`"purpose": "", "request": {"unknownPurpose": true}`, event.PurposeNotPermitted},
		{`"request": {"standing": {"notMember": true, "paused": true}}`, event.CaseNotPermitted},
		{`"request": {"standing": {"caseClosed": true}}`, event.CaseClosed},
		{`"request": {"standing": {"paused": true, "overRate": true}}`, event.Paused},
		{`"request": {"standing": {"overRate": true}, "defect": "syntax"}`, event.RateLimited},
		{`"request": {"standing": {"budgetSpent": true}}`, event.BudgetExhausted},
		{`"entity": "", "request": {"defect": "entity"}`, event.UnknownEntity},
		{`"request": {"defect": "syntax"}`, event.InvalidArguments},
		{`"request": {"view": "other"}`, event.InvalidArguments},
		{`"request": {"relations": ["orders"], "fields": ["home"], "sort": ["tier"]}`, ""},
		{`"request": {"relations": ["other"]}`, event.InvalidArguments},
		{`"request": {"fields": ["password"]}`, event.InvalidArguments},
		{`"request": {"sort": ["phone"]}`, event.FilterNotPermitted},
		{`"request": {"sort": ["cards[].brand"]}`, event.FilterNotPermitted},
		{`"request": {"realIds": ["CUSTOMER"]}`, ""},
		{`"request": {"realIds": ["ORDER"]}`, event.FilterNotPermitted},
		{condition("tier", "GT", ""), ""},
		{condition("tier", "GT", "") + `, "roles": ["regional"]`, event.InvalidArguments}, // as if there were no such field
		{condition("name", "IS_NULL", ""), event.FilterNotPermitted},
		{condition("phone", "EQ", ""), ""},
		{condition("phone", "NE", ""), event.FilterNotPermitted},
		{condition("phone", "CONTAINS", ""), event.FilterNotPermitted},
		{condition("note", "CONTAINS", ""), ""},
		{condition("note", "CONTAINS", `, "short": true`), event.FilterNotPermitted},
		{condition("email", "EQ", ""), event.FilterNotPermitted},
		{condition("email", "EQ", `, "token": true`), ""},
		{condition("name", "EQ", `, "token": true`), event.FilterNotPermitted},
	} {
		e := &event.Event{Roles: []string{"agent"}, Purpose: "support", Entity: "CUSTOMER", Request: &event.RequestFacts{View: "masters"}}
		if got, _ := decide.Authorize(p, finds, from(t, e, test.members)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.members, got, test.want)
		}
	}
}

func TestAToolsTermsBearOnAuthorize(t *testing.T) {
	e := from(t, new(event.Event), `"roles": ["agent"], "purpose": "support", "request": {"standing": {"budgetSpent": true}}`)
	if got, _ := decide.Authorize(enginetest.Policy(), decide.Terms{}, e); got != event.ToolNotPermitted {
		t.Errorf("a tool with no terms gets %q", got)
	}
	free := decide.Terms{Needs: []policy.Capability{policy.ReadTasks, policy.ReadMetadata}, ReadsNoRecord: true}
	if got, _ := decide.Authorize(enginetest.Policy(), free, e); got != "" {
		t.Errorf("a tool that spends no budget gets %q", got)
	}
}

func TestFetch(t *testing.T) {
	const down = `"sources": [{"status": "ANSWERED"}, {"status": "TIMED_OUT"}]`
	for members, want := range map[string]string{
		`"sources": [{"status": "NO_DATA"}]`:    "",
		down:                                    "partial",
		`"missing": true`:                       "NOT_FOUND",
		`"missing": true, ` + down:              "SOURCES_UNAVAILABLE",
		`"undecided": true`:                     "SOURCES_UNAVAILABLE",
		`"missing": true, "overBudget": true`:   "BUDGET_EXHAUSTED",
		`"deferred": true, "cancelled": true`:   "",
		`"deferred": true, "tooManyJobs": true`: "RATE_LIMITED",
		`"overGuessLimit": true`:                "TOO_MANY_GUESSES",
		`"expired": true, ` + down:              "TIMED_OUT",
		`"stale": true`:                         "TOOL_NOT_PERMITTED",
		`"tooLarge": true`:                      "RESULT_TOO_LARGE",
		`"sources": [{"status": "ANSWERED", "unclassified": 1}]`: "UNCLASSIFIED_FIELD",
	} {
		code, partial := decide.Fetch(from(t, new(event.Read), members))
		got := string(code)
		if partial {
			got += "partial"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestCorrelate(t *testing.T) {
	for members, want := range map[string][]event.Kind{
		`"lacking": 2`:                                            nil,
		`"groups": [["a"], ["a"]], "forms": 2`:                    nil, // two rows of one source
		`"groups": [["a"]], "forms": 1, "lacking": 1`:             {event.MissingInSomeSources},
		`"groups": [["a", "b"]], "forms": 1`:                      {event.Consistent},
		`"groups": [["a"], ["b"]], "forms": 1`:                    {event.FormattingOnly},
		`"groups": [["a"], ["b"]], "forms": 2, "shortened": true`: {event.Abbreviation},
		`"groups": [["a"], ["b"]], "forms": 2, "lacking": 1`:      {event.Inconsistent, event.MissingInSomeSources},
	} {
		if got := decide.Correlate(from(t, new(event.Comparison), members)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", members, got, want)
		}
	}
}

func TestScrubPlansEachGrantedEntityOnce(t *testing.T) {
	p := enginetest.Policy()
	access, entities := p.Access([]string{"clerk"}, "support", policy.ReadRecords), slices.Repeat(p.Entities, 2)
	const want = "[{ORDER PUBLIC pass [shop:id shop:total]} {ORDER REF pseudonymise [shop:customer]}]"
	if got := decide.Scrub(finds, access, entities); fmt.Sprint(got.Plan) != want || got.Profile != policy.DefaultProfile {
		t.Errorf("got %v", got)
	}
	if got := decide.Scrub(decide.Terms{ShowsNoField: true}, access, entities); got.Plan != nil {
		t.Errorf("a tool that shows no field gets %v", got.Plan)
	}
}

func TestValidate(t *testing.T) {
	for members, want := range map[string]event.Code{
		`"subjects": ["SUBJ-1"]`: "", `"tooLarge": true`: event.ResultTooLarge,
		`"tooLarge": true, "violations": {"wrongText": 1}`: event.ValidationFailed,
	} {
		if got := decide.Validate(from(t, new(event.Release), members)); got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}
