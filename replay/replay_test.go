package replay

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"scrim/audit/event"
	"scrim/pipeline/engine/enginetest"
	"scrim/test/testbed/must"
)

// found is a findRecords call that was released, without the members that every line has.
var found = []string{
	`"stage":"authorize","outcome":"ok","rules":1,"roles":["agent"],"purpose":"support","tool":"findRecords","entity":"ORDER","policy":"P",` +
		`"request":{"view":"masters","conditions":[{"field":"total","operator":"GT"}]}`,
	`"stage":"fetch","outcome":"ok","rules":1,"read":{"sources":[{"source":"shop","status":"ANSWERED"}],"subjects":1}`,
	`"stage":"correlate","outcome":"ok","rules":1,"agreement":{"comparisons":[{"name":"total","groups":[["a","b"]],"kinds":["CONSISTENT"]}]}`,
	`"stage":"scrub","outcome":"ok","rules":1,"treatment":{"profile":"DEFAULT","plan":[` + plan + `]}`,
	`"stage":"validate","outcome":"ok","rules":1,"release":{"subjects":["SUBJ-1"]}`,
}

const plan = `{"entity":"ORDER","class":"PUBLIC","action":"pass","fields":["shop:id","shop:total"]},` +
	`{"entity":"ORDER","class":"REF","action":"pseudonymise","fields":["shop:customer"]}`

// A log holds lines, and the policy P.
type log [][]byte

// with adds the events of a call, after replacing pairs of texts in them.
func (l log) with(call string, events []string, replacements ...string) log {
	for _, members := range events {
		l = append(l, fmt.Appendf(nil, `{"v":1,"call":%q,%s}`, call, strings.NewReplacer(replacements...).Replace(members)))
	}
	return l
}

func (l log) Batches(context.Context) iter.Seq2[event.Batch, error] {
	return func(yield func(event.Batch, error) bool) { yield(event.Batch{Lines: l}, nil) }
}

func (log) Policy(_ context.Context, digest string) ([]byte, error) {
	if digest != "P" {
		return nil, event.ErrNoPolicy
	}
	return []byte(enginetest.Document), nil
}

func run(t *testing.T, l log, proposed []byte) (report Report, groups []string) {
	t.Helper()
	r := must.Get(New(l, proposed))
	must.OK(t, r.Run(t.Context()))
	for _, g := range r.Report().Groups {
		groups = append(groups, strings.Join(strings.Fields(fmt.Sprint(g.Change, ": ", g.Stage, " ", g.Field, " ", g.Recorded, " > ", g.Derived)), " "))
	}
	return r.Report(), groups
}

func TestRightDecisionsAreCountedAndNoneDiffers(t *testing.T) {
	l := log{}.with("CUT", found[3:]).with("A", found).with("B", found[:1], `"agent"`, `"clerk"`, `"ok"`, `"refused","code":"TOOL_NOT_PERMITTED"`)
	if report, groups := run(t, l, nil); report.Calls != 2 || report.Decisions != 6 || report.Skipped != 2 || report.Differences != 0 {
		t.Errorf("%+v: %q", report, groups)
	}
}

func TestEachStagesWrongDecisionIsFound(t *testing.T) {
	for _, test := range [][3]string{
		{`"field":"total"`, `"field":"customer"`, "wrong decision: authorize ok > FILTER_NOT_PERMITTED"},
		{`"subjects":1`, `"subjects":1,"overBudget":true`, "wrong decision: fetch ok > BUDGET_EXHAUSTED"},
		{`"ANSWERED"`, `"FAILED"`, "wrong decision: fetch partial false > true"},
		{`["a","b"]`, `["a"],["b"]`, "wrong decision: correlate total [CONSISTENT] > [INCONSISTENT]"},
		{`"pseudonymise"`, `"pass"`, "wrong decision: scrub ORDER shop:customer REF pass > REF pseudonymise"},
		{plan, ``, "wrong decision: scrub ORDER shop:customer > REF pseudonymise"},
		{`"release":{`, `"release":{"violations":{"wrongText":1},`, "wrong decision: validate ok > VALIDATION_FAILED"},
		{`"release":{`, `"release":{"fields":{"ORDER":["total","cost"]},`, "wrong decision: validate ORDER cost released > hide"},
		{`,"release":{"subjects":["SUBJ-1"]}`, ``, "wrong decision: validate ok > no facts to decide by"},
		{`"rules":1,"release":{`, `"rules":99,"release":{"tooLarge":true,`, "other version of the rules: validate ok > RESULT_TOO_LARGE"},
	} {
		report, groups := run(t, log{}.with("A", found).with("B", found, test[0], test[1]), nil)
		if report.Differences != 1 || groups[0] != test[2] || report.Groups[0].First != "B" {
			t.Errorf("with %s: %d differ, %q", test[1], report.Differences, groups)
		}
	}
}

func TestAStageThatRanAgainAfterItsCallEndedIsReplayedToo(t *testing.T) {
	report, groups := run(t, log{}.with("A", found).with("A", found[3:4], `"pseudonymise"`, `"pass"`), nil)
	if report.Calls != 1 || report.Decisions != 6 || report.Differences != 1 || report.Skipped != 0 {
		t.Errorf("%+v: %q", report, groups)
	}
}

func TestALogThatCannotBeReadIsAnError(t *testing.T) {
	for want, l := range map[error]log{event.ErrNoPolicy: log{}.with("A", found, `"P"`, `"Q"`), event.ErrMalformed: {[]byte("{")}} {
		if err := must.Get(New(l, nil)).Run(t.Context()); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestWhatAnotherPolicyWouldHaveChanged(t *testing.T) {
	for _, test := range []struct {
		from, to string
		want     []string
	}{
		{`"class": "FREE_TEXT"`, `"class": "PII"`, nil}, // of an entity that the call did not release
		{`"FIND_RECORDS", "READ_METADATA"`, `"READ_METADATA"`, []string{"newly refused: authorize ok > TOOL_NOT_PERMITTED"}},
		{`"id": {"class": "PUBLIC"}`, `"id": {"class": "CONFIDENTIAL"}`, []string{"newly hidden: scrub ORDER shop:id pass > redact"}},
		{`, "EXPOSE_SOURCE_NAMES"`, ``, []string{"newly hidden: scrub source names > EXPOSE_SOURCE_NAMES"}},
		{`"purpose": "support"`, `"entities": {"ORDER": {"rows": [{"field": "total", "value": "1"}]}}`,
			[]string{"unknown: authorize > the row rules of ORDER differ"}},
		{`"v": 1`, `"v": 1, "limits": {"calls-per-minute": 1}`, []string{"unknown: authorize > the limits differ"}},
	} {
		proposed := strings.Replace(enginetest.Document, test.from, test.to, 1)
		if _, groups := run(t, log{}.with("A", found), []byte(proposed)); proposed == enginetest.Document || !slices.Equal(groups, test.want) {
			t.Errorf("with %s for %s: %q", test.to, test.from, groups)
		}
	}
}
